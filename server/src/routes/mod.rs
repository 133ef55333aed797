//! The routes. `openapi.json` describes them for users.

mod caller;
mod datasource;
mod nodes;
mod public;
mod reports;

pub use caller::Peer;

use crate::app::App;
use crate::{Error, log};
use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use std::sync::Arc;

type Shared = State<Arc<App>>;

pub fn router(app: Arc<App>) -> Router {
    let mut router = Router::new()
        .route("/api/v0/cloud-init/{profile}/user-data", get(datasource::user_data))
        .route("/api/v0/cloud-init/{profile}/meta-data", get(datasource::meta_data))
        // A 404 would cost each boot ten seconds of retries.
        .route("/api/v0/cloud-init/{profile}/vendor-data", get(""))
        .route("/api/v0/cloud-init/{profile}/network-config", get(""))
        .route("/public/{*path}", get(public::file))
        .route("/metrics", get(metrics))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/openapi.json", asset("application/json", include_str!("../web/openapi.json")));
    if app.store.is_some() {
        router = router
            .route("/api/v1/reports", post(reports::submit))
            .route("/api/v1/nodes", get(nodes::list))
            .route("/api/v1/summaries", get(nodes::summaries))
            .route("/api/v1/nodes/{name}", get(nodes::one).delete(nodes::forget))
            .route("/api/v1/nodes/{name}/history", get(nodes::history))
            .route("/", asset("text/html; charset=utf-8", include_str!("../web/index.html")))
            .route(
                "/page.js",
                asset("text/javascript; charset=utf-8", include_str!("../web/page.js")),
            )
            .route("/page.css", asset("text/css; charset=utf-8", include_str!("../web/page.css")));
    }
    router.with_state(app)
}

fn asset(kind: &'static str, content: &'static str) -> MethodRouter<Arc<App>> {
    let policy = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
    get((
        [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, policy),
            (header::CACHE_CONTROL, "no-cache"),
        ],
        content,
    ))
}

async fn metrics(State(app): Shared) -> impl IntoResponse {
    (
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        app.metrics.render(),
    )
}

async fn ready(State(app): Shared) -> Result<&'static str, Refusal> {
    match &app.store {
        Some(store) if !store.is_reachable().await => Err(Refusal::DATABASE),
        _ => Ok("ok\n"),
    }
}

/// A status, and one line of plain text that quotes nothing of the request.
pub struct Refusal(StatusCode, &'static str);

impl Refusal {
    const NOT_FOUND: Self = Self(StatusCode::NOT_FOUND, "not found");
    const DATABASE: Self = Self(StatusCode::SERVICE_UNAVAILABLE, "the database is unavailable");
    const TOO_FAST: Self =
        Self(StatusCode::TOO_MANY_REQUESTS, "too many requests; wait ten seconds");
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, format!("{}\n", self.1)).into_response()
    }
}

/// The cause goes to the log, and not to the client.
impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        log::event("database_error", error);
        Self::DATABASE
    }
}
