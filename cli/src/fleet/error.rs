//! Why `status` or `forget` cannot go on.

use pilotlight_protocol::versioned::FormatError;
use pilotlight_system::http::HttpError;
use pilotlight_system::stdout::Unwritten;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the server knows no node `{0}`")]
    UnknownNode(String),
    #[error(transparent)]
    Report(#[from] FormatError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error(transparent)]
    Unwritten(#[from] Unwritten),
}
