//! What monitoring asks. None of it needs a token.

use super::{Refusal, Shared};
use crate::metrics::StoreState;
use crate::store::Store;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use std::time::Duration;
use tokio::time::timeout;

/// For each question to the database. Prometheus gives a whole scrape ten seconds.
const SCRAPE_TIME: Duration = Duration::from_secs(4);

/// Whether the server runs
#[utoipa::path(get, path = "/healthz", responses((status = 200, description = "It does")))]
pub async fn alive() -> &'static str {
    "ok\n"
}

/// Whether a report could be stored
#[utoipa::path(get, path = "/readyz", responses(
    (status = 200, description = "It could"),
    (status = 503, description = "The database is unavailable, and the body says how"),
))]
pub async fn ready(State(app): Shared) -> Result<&'static str, Refusal> {
    if let Some(store) = &app.store {
        store.probe().await?;
    }
    Ok("ok\n")
}

/// Figures for Prometheus
#[utoipa::path(get, path = "/metrics", responses((status = 200, description = "OpenMetrics text")))]
pub async fn metrics(State(app): Shared) -> impl IntoResponse {
    let mut state = None;
    if let Some(store) = &app.store {
        state = Some(store_state(store).await);
    }
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(header::CONTENT_TYPE, kind)], app.metrics.render(state))
}

async fn store_state(store: &Store) -> StoreState {
    let (probe, nodes, notifications) = tokio::join!(
        timeout(SCRAPE_TIME, store.probe()),
        timeout(SCRAPE_TIME, store.counts()),
        timeout(SCRAPE_TIME, store.count_notifications()),
    );
    StoreState {
        is_ready: probe == Ok(Ok(())),
        failures: store.failures(),
        nodes: nodes.ok().and_then(Result::ok),
        notifications: notifications.ok().and_then(Result::ok),
    }
}
