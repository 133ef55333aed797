//! Why `status`, `logs`, `forget` or `reinstall` cannot go on.

use pilotlight_protocol::versioned::FormatError;
use pilotlight_system::http::HttpError;
use pilotlight_system::stdout::Unwritten;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the server knows no node `{0}`")]
    UnknownNode(String),
    #[error("there is no step or check `{name}`; there are: {}", known.join(", "))]
    UnknownStep { name: String, known: Vec<String> },
    #[error("cannot read the index {}: {reason}", path.display())]
    Index { path: PathBuf, reason: String },
    #[error("{0}")]
    Incomplete(String),
    #[error("no machine in the index matches `{0}`")]
    NotInIndex(String),
    #[error("--instance-id is for one node; name it with --expect")]
    NotOneNode,
    #[error(transparent)]
    Report(#[from] FormatError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error(transparent)]
    Unwritten(#[from] Unwritten),
}

impl Error {
    /// Whether waiting alone may help.
    pub fn is_temporary(&self) -> bool {
        match self {
            Self::Http(error) => error.is_temporary(),
            Self::Incomplete(_) => true,
            _ => false,
        }
    }
}
