//! The routes. Each handler's attributes and types describe it in `/openapi.json`.

mod boot;
mod caller;
mod datasource;
mod enrolment;
mod fleet;
mod health;
mod machine;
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

/// What a machine needs until it can report. None of it takes a token.
fn for_booting() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::with_openapi(openapi::base())
        .routes(routes!(boot::first_script))
        .route("/boot.ipxe.0", get(boot::first_script))
        .routes(routes!(boot::script))
        .routes(routes!(machine::file))
        .routes(routes!(machine::installed))
        .routes(routes!(datasource::user_data))
        .routes(routes!(datasource::meta_data))
        .routes(routes!(datasource::vendor_data))
        .routes(routes!(datasource::network_config))
        // OpenAPI cannot spell a parameter that has slashes, so `openapi::base` describes this one.
        .route("/public/{*path}", get(public::file))
}

pub fn boot_router(app: Arc<App>) -> Router {
    Router::from(for_booting()).with_state(app)
}

pub fn router(app: Arc<App>) -> Router {
    let mut routes = for_booting()
        .routes(routes!(health::metrics))
        .routes(routes!(health::alive))
        .routes(routes!(health::ready));
    if app.store.is_some() {
        routes = routes
            .routes(routes!(reports::submit))
            .routes(routes!(enrolment::enrol))
            .routes(routes!(boot::newcomers))
            .routes(routes!(fleet::reports))
            .routes(routes!(fleet::summaries))
            .routes(routes!(fleet::overview))
            .routes(routes!(fleet::fleet_history))
            .routes(routes!(node::report, node::forget))
            .routes(routes!(node::reinstall, node::cancel_reinstall))
            .routes(routes!(node::details))
            .routes(routes!(node::logs))
            .routes(routes!(node::history))
            .merge(page::routes().into());
    }
    let (router, description) = routes.split_for_parts();
    let description = Arc::new(description);
    router.route("/openapi.json", get(move || openapi::show(description))).with_state(app)
}
