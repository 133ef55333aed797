//! What the description of the API has besides the routes' own parts.

use super::public;
use axum::Json;
use axum::response::{IntoResponse, Response};
use std::sync::Arc;
use utoipa::OpenApi as _;
use utoipa::openapi::OpenApi;
use utoipa::openapi::security::{ApiKey, ApiKeyValue, HttpAuthScheme, HttpBuilder, SecurityScheme};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "pilotlight", version = "1", description = "Times are milliseconds since 1970."),
    paths(public::file, show)
)]
struct Base;

pub fn base() -> OpenApi {
    let bearer = |description: &str| {
        let scheme = HttpBuilder::new().scheme(HttpAuthScheme::Bearer);
        SecurityScheme::Http(scheme.description(Some(description)).build())
    };
    let mut base = Base::openapi();
    let components = base.components.get_or_insert_default();
    components.add_security_scheme("admin", bearer("PILOTLIGHT_ADMIN_TOKEN"));
    let node_key = "A random key of 32 characters or more, which the node makes";
    components.add_security_scheme("node", bearer(node_key));
    let join = ApiKey::Header(ApiKeyValue::new("Pilotlight-Join-Token"));
    components.add_security_scheme("join", SecurityScheme::ApiKey(join));
    base
}

/// This description
#[utoipa::path(get, path = "/openapi.json", responses((status = 200, description = "OpenAPI 3.1")))]
pub async fn show(description: Arc<OpenApi>) -> Response {
    Json(description.as_ref()).into_response()
}
