//! Takes nodes' reports.

use super::caller::Caller;
use super::{Refusal, Shared};
use crate::app::App;
use crate::inventory::Machines;
use crate::store::{Filing, Right, Stored};
use crate::{fleet, limits, log};
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use pilotlight_protocol::fleet::{JOIN_HEADER, Submission, Summary, is_node_name, is_same_host};
use pilotlight_protocol::report::{Outcome, Report, Verdict};
use pilotlight_protocol::versioned::{FormatError, Versioned};
use pilotlight_source::inventory::Machine;
use pilotlight_system::digest::sha256;

const SHORTEST_KEY: usize = 32;

pub async fn submit(State(app): Shared, caller: Caller, body: Body) -> Result<StatusCode, Refusal> {
    let result = receive(&caller, body, &app).await;
    app.metrics.count_report(match result {
        Ok(Stored::Yes) => "stored",
        Ok(Stored::Superseded) => "superseded",
        _ => "refused",
    });
    match refusal(result?) {
        None => Ok(StatusCode::NO_CONTENT),
        Some(Refusal(StatusCode::UNAUTHORIZED, reason)) => Err(caller.turn_away(reason, &app)),
        Some(refusal) => Err(refusal),
    }
}

fn refusal(stored: Stored) -> Option<Refusal> {
    match stored {
        Stored::Yes | Stored::Superseded => None,
        Stored::NotEnrolled => Some(Refusal(
            StatusCode::UNAUTHORIZED,
            "this node is not enrolled, and has no valid join token",
        )),
        Stored::NameTaken => Some(Refusal(StatusCode::CONFLICT, fleet::NAME_TAKEN)),
    }
}

async fn receive(caller: &Caller, body: Body, app: &App) -> Result<Stored, Refusal> {
    caller.check_rate(app)?;
    let key = caller.bearer().filter(|key| key.len() >= SHORTEST_KEY);
    let key_hash = sha256(
        key.ok_or_else(|| {
            caller.turn_away("this needs the node's key, of 32 characters or more", app)
        })?
        .as_bytes(),
    );
    if app.reports.add(&key_hash, 1) > limits::REPORTS_FROM_ONE_NODE {
        return Err(Refusal::TOO_FAST);
    }
    let length: u32 = caller
        .header("content-length")
        .and_then(|length| length.parse().ok())
        .ok_or(Refusal(StatusCode::LENGTH_REQUIRED, "this needs a Content-Length"))?;
    if length as usize > limits::REPORT_BYTES {
        return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, "a report has at most 4 MiB"));
    }
    let machines = app.inventory.current();
    let machine = machines.at(caller.address);
    let by_token = right_by_token(caller, app);
    let trusted = machine.filter(|_| app.options.trust_inventory);
    // A key is checked only with the body, so strangers' slow uploads must not crowd out the fleet.
    let is_stranger = by_token == Right::Nothing && trusted.is_none();
    let budget = if is_stranger { &app.strangers_budget } else { &app.body_budget };
    let read = async {
        Some((
            budget.acquire_many(length).await.ok()?,
            axum::body::to_bytes(body, limits::REPORT_BYTES).await.ok()?,
        ))
    };
    let read = tokio::time::timeout(limits::BODY_TIME, read).await.ok().flatten();
    let (_budget, json) =
        read.ok_or(Refusal(StatusCode::REQUEST_TIMEOUT, "the report did not arrive in time"))?;

    let Submission { sequence, mut report, .. } = parse(&json)?;
    let listed = machine.and_then(|machine| machine.hostname.as_ref());
    if let Some(listed) = listed.filter(|listed| is_same_host(listed, &report.node)) {
        report.node.clone_from(listed);
    }
    let malformed = |_| Refusal(StatusCode::BAD_REQUEST, "this is no report");
    let filing = Filing {
        right: by_token.max(right_by_address(trusted, &report.node, &machines)),
        key_hash,
        sequence: sequence.into(),
        address: caller.address.to_string(),
        summary: serde_json::to_string(&Summary::of(&report)).map_err(malformed)?,
        report: serde_json::to_string(&report).map_err(malformed)?,
        belongs_in_history: belongs_in_history(&report),
        name: report.node,
    };
    let (name, store) = (filing.name.clone(), app.store.as_ref().ok_or(Refusal::NOT_FOUND)?);
    let stored = store.file(filing).await.ok_or(Refusal::DATABASE)?;
    if let Some(Refusal(_, reason)) = refusal(stored) {
        log::event("report_refused", format_args!("{name} at {}: {reason}", caller.address));
    }
    Ok(stored)
}

fn parse(json: &[u8]) -> Result<Submission, Refusal> {
    let refuse = |reason| Err(Refusal(StatusCode::BAD_REQUEST, reason));
    match Submission::from_json(json) {
        Ok(Submission { report, .. }) if !is_node_name(&report.node) => {
            refuse("a node's name has letters, digits, `.`, `_` and `-`")
        }
        Ok(Submission { report, .. }) if report.verdict == Verdict::Silent => {
            refuse("only the server can call a node silent")
        }
        Ok(submission) if submission.report.version <= Report::VERSION => Ok(submission),
        Ok(_) | Err(FormatError::Newer { .. }) => {
            refuse("this report is newer than the server; upgrade the server")
        }
        Err(FormatError::Damaged { .. }) => refuse("this is no report"),
    }
}

/// A discovery image forgets its key at each boot, so a machine that is trusted by its address may
/// replace its own record. If the inventory gives it no host name, it can only take a free one.
fn right_by_address(trusted: Option<&Machine>, name: &str, machines: &Machines) -> Right {
    match trusted.map(|machine| machine.hostname.as_deref()) {
        Some(Some(hostname)) if hostname == name => Right::Replace,
        Some(None) if !machines.expected.contains_key(name) => Right::Enrol,
        _ => Right::Nothing,
    }
}

fn right_by_token(caller: &Caller, app: &App) -> Right {
    match &app.join_token {
        Some(token) if token.matches(caller.header(JOIN_HEADER)) => Right::Enrol,
        None if !app.options.trust_inventory && caller.is_local() => Right::Replace,
        _ => Right::Nothing,
    }
}

/// A node that has failed goes on reporting its later steps. The last of those reports says it all.
fn belongs_in_history(report: &Report) -> bool {
    match report.verdict {
        Verdict::Running => false,
        Verdict::Failed => report.steps.iter().all(|step| step.outcome != Outcome::Running),
        _ => true,
    }
}
