//! The routes. Each handler's attributes and types describe it in `/openapi.json`.

mod caller;
mod datasource;
mod fleet;
mod health;
mod node;
mod openapi;
mod page;
mod public;
mod refusal;
mod reports;

pub use caller::Peer;

use crate::app::App;
use axum::Router;
use axum::extract::State;
use axum::routing::get;
use refusal::Refusal;
use std::sync::Arc;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

type Shared = State<Arc<App>>;

pub fn router(app: Arc<App>) -> Router {
    let mut routes = OpenApiRouter::with_openapi(openapi::base())
        .routes(routes!(datasource::user_data))
        .routes(routes!(datasource::meta_data))
        .routes(routes!(datasource::vendor_data))
        .routes(routes!(datasource::network_config))
        // OpenAPI cannot spell a parameter that has slashes, so `openapi::base` describes this one.
        .route("/public/{*path}", get(public::file))
        .routes(routes!(health::metrics))
        .routes(routes!(health::alive))
        .routes(routes!(health::ready));
    if app.store.is_some() {
        routes = routes
            .routes(routes!(reports::submit))
            .routes(routes!(fleet::reports))
            .routes(routes!(fleet::summaries))
            .routes(routes!(fleet::overview))
            .routes(routes!(fleet::fleet_history))
            .routes(routes!(node::report, node::forget))
            .routes(routes!(node::details))
            .routes(routes!(node::logs))
            .routes(routes!(node::history))
            .merge(page::routes().into());
    }
    let (router, description) = routes.split_for_parts();
    let description = Arc::new(description);
    router.route("/openapi.json", get(move || openapi::show(description))).with_state(app)
}
