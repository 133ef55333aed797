//! Takes nodes' reports.

use super::caller::Caller;
use super::{Refusal, Shared};
use crate::app::App;
use crate::limits;
use crate::store::{Filing, Right, Stored};
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use pilotlight_shared::digest::sha256;
use pilotlight_shared::fleet::{JOIN_HEADER, Submission, Summary, is_node_name};
use pilotlight_shared::report::{Report, Verdict};
use pilotlight_shared::versioned::{FormatError, Versioned};

const SHORTEST_KEY: usize = 32;

pub async fn submit(State(app): Shared, caller: Caller, body: Body) -> Result<StatusCode, Refusal> {
    let result = receive(&caller, body, &app).await;
    app.metrics.count_report(match result {
        Ok(Stored::Yes) => "stored",
        Ok(Stored::Superseded) => "superseded",
        _ => "refused",
    });
    match result? {
        Stored::Yes | Stored::Superseded => Ok(StatusCode::NO_CONTENT),
        Stored::NotEnrolled => {
            Err(caller.turn_away("this node is not enrolled, and has no valid join token", &app))
        }
        Stored::NameTaken => Err(Refusal(
            StatusCode::CONFLICT,
            "another node has this name; after a reinstall, run `pilotlight forget NAME`",
        )),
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
    let read = async {
        Some((
            app.body_budget.acquire_many(length).await.ok()?,
            axum::body::to_bytes(body, limits::REPORT_BYTES).await.ok()?,
        ))
    };
    let read = tokio::time::timeout(limits::BODY_TIME, read).await.ok().flatten();
    let (_budget, json) =
        read.ok_or(Refusal(StatusCode::REQUEST_TIMEOUT, "the report did not arrive in time"))?;

    let Submission { sequence, report, .. } = parse(&json)?;
    let malformed = |_| Refusal(StatusCode::BAD_REQUEST, "this is no report");
    let filing = Filing {
        right: right(caller, &report.node, app),
        key_hash,
        sequence: sequence.into(),
        address: caller.address.to_string(),
        summary: serde_json::to_string(&Summary::of(&report)).map_err(malformed)?,
        report: serde_json::to_string(&report).map_err(malformed)?,
        is_final: report.verdict != Verdict::Running,
        name: report.node,
    };
    app.store.as_ref().ok_or(Refusal::NOT_FOUND)?.file(filing).await.ok_or(Refusal::DATABASE)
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
fn right(caller: &Caller, name: &str, app: &App) -> Right {
    let machines = app.inventory.current();
    let by_address = match machines
        .at(caller.address)
        .filter(|_| app.options.trust_inventory)
        .map(|machine| machine.hostname.as_deref())
    {
        Some(Some(hostname)) if hostname == name || hostname.split('.').next() == Some(name) => {
            Right::Replace
        }
        Some(None) if !machines.expected.contains_key(name) => Right::Enrol,
        _ => Right::Nothing,
    };
    let by_token = match &app.join_token {
        Some(token) if token.matches(caller.header(JOIN_HEADER)) => Right::Enrol,
        None if !app.options.trust_inventory && caller.is_local() => Right::Replace,
        _ => Right::Nothing,
    };
    by_address.max(by_token)
}
