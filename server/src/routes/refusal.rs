//! The answer to a request that is not carried out.

use crate::store::Cause;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

/// A status, and one line of plain text that quotes nothing of the request.
#[derive(Debug, thiserror::Error)]
#[error("{1}")]
pub struct Refusal(pub StatusCode, pub &'static str);

impl Refusal {
    pub const NOT_FOUND: Self = Self(StatusCode::NOT_FOUND, "not found");
    pub const TOO_FAST: Self =
        Self(StatusCode::TOO_MANY_REQUESTS, "too many requests; wait ten seconds");
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, format!("{self}\n")).into_response()
    }
}

impl From<Cause> for Refusal {
    fn from(cause: Cause) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, cause.sentence())
    }
}
