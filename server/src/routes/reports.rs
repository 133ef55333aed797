//! Takes nodes' reports.

use super::caller::Caller;
use super::enrolment::{self, VerifiedTicket};
use super::{Refusal, Shared};
use crate::app::App;
use crate::limits;
use crate::machines::{Machine, Machines};
use crate::records::{Answer, Arrival, Brief, Change, NAME_TAKEN, Right};
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use pilotlight_protocol::fleet::{JOIN_HEADER, Submission, is_node_name, is_same_host};
use pilotlight_protocol::report::{Report, Verdict};
use pilotlight_protocol::versioned::{FormatError, Versioned};
use pilotlight_system::digest::sha256;
use tokio::sync::SemaphorePermit;
use tracing::warn;

/// A Kubernetes node has an address for each pod, and its own come first.
const OTHER_ADDRESSES: usize = 8;
const NOT_ENROLLED: &str = "this node is not enrolled, and has no valid join token or ticket";
const MALFORMED: Refusal = Refusal(StatusCode::BAD_REQUEST, "this is no report");

/// Store a node's report
#[utoipa::path(
    post,
    path = "/api/v1/reports",
    request_body = Submission,
    security(("node" = []), ("node" = [], "join" = [])),
    responses(
        (status = 204, description = "It is on disk, or a newer one is"),
        (status = 400, description = "Malformed, or of a newer version"),
        (status = 401, description = "Not enrolled, and no right to enrol"),
        (status = 403, description = "Another node key has spent its ticket"),
        (status = 408, description = "The body was too slow"),
        (status = 409, description = "Another installation owns this name"),
        (status = 411, description = "No Content-Length"),
        (status = 413, description = "Over 4 MiB"),
        (status = 429, description = "Too many requests"),
        (status = 503, description = "The database is unavailable"),
    ),
)]
pub async fn submit(State(app): Shared, caller: Caller, body: Body) -> Result<StatusCode, Refusal> {
    let result = receive(&caller, body, &app).await;
    app.metrics.count_report(match result {
        Ok(Answer::Stored) => "stored",
        Ok(_) => "superseded",
        Err(_) => "refused",
    });
    result.map(|_| StatusCode::NO_CONTENT)
}

async fn receive(caller: &Caller, body: Body, app: &App) -> Result<Answer, Refusal> {
    let key_hash = caller.node_key_hash(app)?;
    let (json, _room) = read(caller, body, app).await?;
    let machines = app.inventory.soon().await;
    let arrival = arrival(parse(&json)?, key_hash, caller, &machines, app)?;
    drop((json, machines));

    let (node, address) = (arrival.name().to_owned(), caller.address);
    let store = app.store.as_ref().ok_or(Refusal::NOT_FOUND)?;
    let refusal = match store.apply(Change::Report(Box::new(arrival))).await? {
        Answer::NotEnrolled => caller.turn_away(NOT_ENROLLED, app),
        Answer::NameTaken => Refusal(StatusCode::CONFLICT, NAME_TAKEN),
        Answer::TicketSpent => enrolment::SPENT,
        answer => return Ok(answer),
    };
    if refusal.0 != StatusCode::TOO_MANY_REQUESTS {
        warn!(event = "report_refused", node, %address, "{node} at {address}: {refusal}");
    }
    Err(refusal)
}

/// The body, and its share of the memory for reports that are being stored.
async fn read<'a>(
    caller: &Caller,
    body: Body,
    app: &'a App,
) -> Result<(Vec<u8>, SemaphorePermit<'a>), Refusal> {
    let length: u32 = caller
        .header("content-length")
        .and_then(|length| length.parse().ok())
        .filter(|_| caller.header("transfer-encoding").is_none())
        .ok_or(Refusal(StatusCode::LENGTH_REQUIRED, "this needs a Content-Length"))?;
    if length as usize > Submission::BYTES {
        return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, "a report has at most 4 MiB"));
    }
    let upload = app.uploads.begin();
    let read = async {
        let json = upload.read(body).await?;
        Some((json, app.bytes_being_stored.acquire_many(length).await.ok()?))
    };
    let read = tokio::time::timeout(limits::BODY_TIME, upload.dropped.run_until_cancelled(read));
    let read = read.await.ok().flatten().flatten();
    read.ok_or(Refusal(StatusCode::REQUEST_TIMEOUT, "the report did not arrive in time"))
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
        Ok(Submission { boot: Some(boot), .. }) if boot.id.len() > 64 => Err(MALFORMED),
        Ok(submission) if submission.report.version <= Report::VERSION => Ok(submission),
        Ok(_) | Err(FormatError::Newer { .. }) => {
            refuse("this report is newer than the server; upgrade the server")
        }
        Err(FormatError::Damaged { .. }) => Err(MALFORMED),
    }
}

fn arrival(
    Submission { sequence, mut report, boot, logs, .. }: Submission,
    key_hash: String,
    caller: &Caller,
    machines: &Machines,
    app: &App,
) -> Result<Arrival, Refusal> {
    let machine = machines.at(caller.address);
    // A name gives no right, so the node keeps its ticket's name after the seal key has been retired.
    let by_ticket = enrolment::offered_ticket(caller).and_then(|ticket| ticket.name);
    if let Some(name) = by_ticket.or_else(|| listed_name(&report, machine, machines)) {
        report.node = name;
    }
    let ticket = VerifiedTicket::of(caller, app)
        .map(|verified| verified.used_by(&report.node, &key_hash, caller));
    let mut right = if ticket.is_some() { Right::Nothing } else { right_by_token(caller, app) };
    if let Some(trusted) = machine.filter(|_| app.options.trust_inventory) {
        right = right.max(right_by_address(trusted, &report.node, machines));
    }
    let json = serde_json::to_string(&report).map_err(|_| MALFORMED)?;
    let logs = logs.as_ref().map(serde_json::to_string);
    let profile = boot.as_ref().and_then(|boot| boot.profile.as_deref());
    let unknown_profile =
        profile.filter(|profile| app.profiles.is_unknown(profile)).map(str::to_owned);
    let boot_id = boot.as_ref().map_or("", |boot| &boot.id);
    Ok(Arrival {
        digest: format!("{:.16}", sha256(format!("{sequence} {boot_id} {json}").as_bytes())),
        key_hash,
        sequence,
        boot,
        address: caller.address.to_string(),
        other_addresses: other_addresses(&report),
        unknown_profile,
        has_repairs: !report.repaired.is_empty(),
        right,
        ticket,
        brief: Brief::of(&report, json.len()),
        report: json,
        logs: logs.transpose().map_err(|_| MALFORMED)?,
    })
}

fn other_addresses(report: &Report) -> Vec<String> {
    let prefixes = report.facts.links.iter().flat_map(|link| &link.addresses);
    prefixes.take(OTHER_ADDRESSES).map(|prefix| prefix.addr().to_string()).collect()
}

/// A machine in the inventory goes by its name there, whether or not its host name has the domain.
fn listed_name(
    report: &Report,
    at_address: Option<&Machine>,
    machines: &Machines,
) -> Option<String> {
    let fqdn = report.facts.fqdn.as_deref().filter(|fqdn| is_same_host(fqdn, &report.node));
    if let Some(fqdn) = fqdn.filter(|fqdn| machines.named(fqdn).is_some()) {
        return Some(fqdn.to_owned());
    }
    let listed = at_address?.hostname.as_deref()?;
    is_same_host(listed, fqdn.unwrap_or(&report.node)).then(|| listed.to_owned())
}

/// A discovery image forgets its key at each boot, so a machine that is trusted by its address may
/// replace its own record. If the inventory gives it no host name, it can only take a free one.
fn right_by_address(trusted: &Machine, name: &str, machines: &Machines) -> Right {
    match trusted.hostname.as_deref() {
        Some(hostname) if hostname == name => Right::Replace,
        None if machines.named(name).is_none() => Right::Enrol,
        _ => Right::Nothing,
    }
}

fn right_by_token(caller: &Caller, app: &App) -> Right {
    match &app.join_token {
        Some(token) if token.matches(caller.header(JOIN_HEADER)) => Right::Enrol,
        None if !app.is_exposed && !app.options.trust_inventory && caller.is_local() => {
            Right::Replace
        }
        _ => Right::Nothing,
    }
}
