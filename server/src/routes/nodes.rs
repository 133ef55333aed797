//! What people and CI read. All of it needs the admin token.

use super::caller::Caller;
use super::{Refusal, Shared};
use crate::app::App;
use crate::store::Store;
use crate::{Error, fleet};
use axum::Json;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use pilotlight_protocol::fleet::{Fleet, History, HistoryEntry, Summary};
use pilotlight_protocol::report::Report;

fn store<'a>(caller: &Caller, app: &'a App) -> Result<&'a Store, Refusal> {
    caller.require_admin(app)?;
    app.store.as_ref().ok_or(Refusal::NOT_FOUND)
}

async fn all(store: &Store, app: &App) -> Result<Vec<Summary>, Error> {
    fleet::summaries(store, &app.inventory.current(), app.options.silent_after).await
}

pub async fn summaries(
    State(app): Shared,
    caller: Caller,
) -> Result<Json<Fleet<Summary>>, Refusal> {
    Ok(Json(Fleet { nodes: all(store(&caller, &app)?, &app).await? }))
}

/// Only one Report is unpacked at a time.
pub async fn list(State(app): Shared, caller: Caller) -> Result<impl IntoResponse, Refusal> {
    let store = store(&caller, &app)?;
    let mut json = b"{\"nodes\":[".to_vec();
    for (index, summary) in all(store, &app).await?.iter().enumerate() {
        json.extend((index > 0).then_some(b','));
        serde_json::to_writer(&mut json, &fleet::report(summary, store).await?)
            .map_err(Error::from)?;
    }
    json.extend(b"]}");
    Ok(([(header::CONTENT_TYPE, "application/json")], json))
}

pub async fn one(
    State(app): Shared,
    Path(name): Path<String>,
    caller: Caller,
) -> Result<Json<Report>, Refusal> {
    let store = store(&caller, &app)?;
    let summary = all(store, &app)
        .await?
        .into_iter()
        .find(|summary| summary.node == name)
        .ok_or(Refusal::NOT_FOUND)?;
    Ok(Json(fleet::report(&summary, store).await?))
}

pub async fn history(
    State(app): Shared,
    Path(name): Path<String>,
    caller: Caller,
) -> Result<Json<History>, Refusal> {
    let mut history = Vec::new();
    for (reported_at, report) in store(&caller, &app)?.history(&name).await? {
        let report = serde_json::from_str(&report).map_err(Error::from)?;
        history.push(HistoryEntry { reported_at, report });
    }
    Ok(Json(History { history }))
}

pub async fn forget(
    State(app): Shared,
    Path(name): Path<String>,
    caller: Caller,
) -> Result<StatusCode, Refusal> {
    store(&caller, &app)?
        .forget(&name)
        .await?
        .then_some(StatusCode::NO_CONTENT)
        .ok_or(Refusal::NOT_FOUND)
}
