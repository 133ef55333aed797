//! One node. All of this needs the admin token.

use super::caller::Caller;
use super::{Refusal, Shared};
use crate::records::{Answer, Change};
use crate::store::{Details, Store};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use pilotlight_protocol::fleet::{History, Logs};
use pilotlight_protocol::report::Report;
use serde::Deserialize;
use tracing::info;
use utoipa::IntoParams;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Which {
    /// An id from the node's details. Without it, the installation behind the node's verdict.
    installation: Option<i64>,
}

/// One node's Report
#[utoipa::path(
    get,
    path = "/api/v1/nodes/{name}",
    params(("name" = String, Path), Which),
    security(("admin" = [])),
    responses(
        (status = 200, description = "The Report", body = Report),
        (status = 401, description = "No valid admin token"),
        (status = 404, description = "No such node"),
    ),
)]
pub async fn report(
    State(app): Shared,
    Path(name): Path<String>,
    caller: Caller,
    Query(which): Query<Which>,
) -> Result<Json<Report>, Refusal> {
    let report = caller.fleet_for_admin(&app).await?.report(&name, which.installation).await?;
    report.map(Json).ok_or(Refusal::NOT_FOUND)
}

/// The whole logs of a node's failed steps and checks
#[utoipa::path(
    get,
    path = "/api/v1/nodes/{name}/logs",
    params(("name" = String, Path), Which),
    security(("admin" = [])),
    responses(
        (status = 200, description = "None from an agent of the first release", body = Logs),
        (status = 401, description = "No valid admin token"),
        (status = 404, description = "No such node"),
    ),
)]
pub async fn logs(
    State(app): Shared,
    Path(name): Path<String>,
    caller: Caller,
    Query(which): Query<Which>,
) -> Result<Json<Logs>, Refusal> {
    let logs = caller.fleet_for_admin(&app).await?.logs(&name, which.installation).await?;
    logs.map(Json).ok_or(Refusal::NOT_FOUND)
}

/// A node's summary and its installations, also once it is forgotten
#[utoipa::path(
    get,
    path = "/api/v1/nodes/{name}/details",
    params(("name" = String, Path)),
    security(("admin" = [])),
    responses(
        (status = 200, description = "The details", body = Details),
        (status = 401, description = "No valid admin token"),
        (status = 404, description = "No such node"),
    ),
)]
pub async fn details(
    State(app): Shared,
    Path(name): Path<String>,
    caller: Caller,
) -> Result<Json<Details>, Refusal> {
    let details = caller.fleet_for_admin(&app).await?.details(&name).await?;
    details.map(Json).ok_or(Refusal::NOT_FOUND)
}

/// A node's last 100 verdicts
#[utoipa::path(
    get,
    path = "/api/v1/nodes/{name}/history",
    params(("name" = String, Path)),
    security(("admin" = [])),
    responses(
        (status = 200, description = "Newest first", body = History),
        (status = 401, description = "No valid admin token"),
    ),
)]
pub async fn history(
    State(app): Shared,
    Path(name): Path<String>,
    caller: Caller,
) -> Result<Json<History>, Refusal> {
    Ok(Json(caller.store_for_admin(&app)?.history(Some(&name)).await?))
}

/// Forget a node, so that its name can enrol again
#[utoipa::path(
    delete,
    path = "/api/v1/nodes/{name}",
    params(("name" = String, Path)),
    security(("admin" = [])),
    responses(
        (status = 204, description = "Forgotten. Its history stays"),
        (status = 401, description = "No valid admin token"),
        (status = 404, description = "No such node"),
    ),
)]
pub async fn forget(
    State(app): Shared,
    Path(node): Path<String>,
    caller: Caller,
) -> Result<StatusCode, Refusal> {
    let store = caller.store_for_admin(&app)?;
    carry_out(Change::Forget(node.clone()), "forgotten", &node, &caller, store).await
}

/// Install a node's machine again at its next network boot, and let the new installation enrol
// Any web page can make a browser POST to a server on loopback, which needs no token. It cannot PUT.
#[utoipa::path(
    put,
    path = "/api/v1/nodes/{name}/reinstall",
    params(("name" = String, Path)),
    security(("admin" = [])),
    responses(
        (status = 204, description = "This holds for 24 hours"),
        (status = 401, description = "No valid admin token"),
        (status = 404, description = "No such node"),
    ),
)]
pub async fn reinstall(
    State(app): Shared,
    Path(node): Path<String>,
    caller: Caller,
) -> Result<StatusCode, Refusal> {
    let store = caller.fleet_for_admin(&app).await?;
    carry_out(Change::Reinstall(node.clone()), "reinstall_asked", &node, &caller, store).await
}

/// Take that back
#[utoipa::path(
    delete,
    path = "/api/v1/nodes/{name}/reinstall",
    params(("name" = String, Path)),
    security(("admin" = [])),
    responses(
        (status = 204, description = "No reinstall is due"),
        (status = 401, description = "No valid admin token"),
        (status = 404, description = "No such node"),
    ),
)]
pub async fn cancel_reinstall(
    State(app): Shared,
    Path(node): Path<String>,
    caller: Caller,
) -> Result<StatusCode, Refusal> {
    let store = caller.fleet_for_admin(&app).await?;
    carry_out(Change::CancelReinstall(node.clone()), "reinstall_cancelled", &node, &caller, store)
        .await
}

async fn carry_out(
    change: Change,
    event: &str,
    node: &str,
    caller: &Caller,
    store: &Store,
) -> Result<StatusCode, Refusal> {
    if store.apply(change).await? != Answer::Stored {
        return Err(Refusal::NOT_FOUND);
    }
    info!(event, node, address = %caller.address, "{node}, by {}", caller.address);
    Ok(StatusCode::NO_CONTENT)
}
