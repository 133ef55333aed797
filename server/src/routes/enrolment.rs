//! Trades a ticket for the key to its build's secrets.

use super::caller::Caller;
use super::{Refusal, Shared};
use crate::app::App;
use crate::limits;
use crate::records::{Answer, Change, TicketUse};
use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::http::StatusCode;
use pilotlight_protocol::fleet::{JOIN_HEADER, KeyAnswer, KeyRequest, is_node_name};
use pilotlight_system::seal::Ticket;
use tracing::{info, warn};

const REQUEST_BYTES: usize = 4096;
pub const SPENT: Refusal = Refusal(
    StatusCode::FORBIDDEN,
    "another installation has spent this ticket; after a reinstall, use `pilotlight reinstall`",
);

/// A ticket that one of the server's seal keys has signed.
pub struct VerifiedTicket {
    ticket: Ticket,
    /// The key to the secrets of the ticket's build.
    key: String,
}

pub fn offered_ticket(caller: &Caller) -> Option<Ticket> {
    Ticket::parse(caller.header(JOIN_HEADER)?)
        .filter(|ticket| ticket.name.as_deref().is_none_or(is_node_name))
}

impl VerifiedTicket {
    pub fn of(caller: &Caller, app: &App) -> Option<Self> {
        let ticket = offered_ticket(caller)?;
        Some(Self { key: app.seal_keys.as_ref()?.key_for(&ticket)?, ticket })
    }

    pub fn used_by(&self, node: &str, key_hash: &str, caller: &Caller) -> TicketUse {
        TicketUse {
            build_id: self.ticket.build_id.clone(),
            name: self.ticket.name.as_deref().unwrap_or(node).to_owned(),
            is_named: self.ticket.name.is_some(),
            key_hash: key_hash.to_owned(),
            address: caller.address.to_string(),
        }
    }
}

/// Spend a ticket, and get the key to the secrets of its build
#[utoipa::path(
    post,
    path = "/api/v1/enrol",
    request_body = KeyRequest,
    security(("node" = [], "join" = [])),
    responses(
        (status = 200, description = "The ticket is now this node key's, which may ask again", body = KeyAnswer),
        (status = 400, description = "Malformed, or not over TLS"),
        (status = 401, description = "None of the server's seal keys has signed the ticket"),
        (status = 403, description = "Another node key has spent it"),
        (status = 429, description = "Too many requests"),
        (status = 503, description = "The database is unavailable"),
    ),
)]
pub async fn enrol(
    State(app): Shared,
    caller: Caller,
    body: Body,
) -> Result<Json<KeyAnswer>, Refusal> {
    let result = hand_out_key(&caller, body, &app).await;
    if let Some(refusal) =
        result.as_ref().err().filter(|refusal| refusal.0 != StatusCode::TOO_MANY_REQUESTS)
    {
        let node = offered_ticket(&caller).and_then(|ticket| ticket.name);
        let (node, address) = (node.as_deref().unwrap_or("a node"), caller.address);
        warn!(event = "key_refused", node, %address, "{node} at {address}: {refusal}");
    }
    result.map(Json)
}

async fn hand_out_key(caller: &Caller, body: Body, app: &App) -> Result<KeyAnswer, Refusal> {
    let key_hash = caller.node_key_hash(app)?;
    if !caller.is_https && !caller.address.is_loopback() {
        return Err(Refusal(StatusCode::BAD_REQUEST, "keys are handed out only over TLS"));
    }
    if app.seal_keys.is_none() {
        return Err(caller.turn_away("the server has no PILOTLIGHT_SEAL_KEY", app));
    }
    let Some(verified) = VerifiedTicket::of(caller, app) else {
        return Err(
            caller.turn_away("this ticket was not made with the server's PILOTLIGHT_SEAL_KEY", app)
        );
    };
    let json = tokio::time::timeout(limits::BODY_TIME, to_bytes(body, REQUEST_BYTES)).await;
    let json = json
        .map_err(|_| Refusal(StatusCode::REQUEST_TIMEOUT, "the request did not arrive in time"))?;
    let request: Option<KeyRequest> = json.ok().and_then(|json| serde_json::from_slice(&json).ok());
    let used = verified.used_by(
        &request.map(|request| request.node).unwrap_or_default(),
        &key_hash,
        caller,
    );
    if !is_node_name(&used.name) {
        return Err(Refusal(
            StatusCode::BAD_REQUEST,
            "neither the ticket nor the request names a node",
        ));
    }
    let (node, address) = (used.name.clone(), caller.address);
    // The key leaves only once the ticket is on disk as spent.
    if app.store.as_ref().ok_or(Refusal::NOT_FOUND)?.apply(Change::Enrol(used)).await?
        != Answer::Stored
    {
        return Err(SPENT);
    }
    info!(event = "key_handed_out", node, %address, "{node} at {address}");
    Ok(KeyAnswer { key: verified.key })
}
