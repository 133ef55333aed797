//! What can go wrong in the agent itself.

use pilotlight_protocol::versioned::FormatError;
use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unwritten(#[from] pilotlight_system::stdout::Unwritten),
    #[error("cannot {action} {path}: {source}")]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{path}: {source}; nothing runs until it is repaired, or `apply --afresh` starts over")]
    Format { path: PathBuf, source: FormatError },
    #[error("there is no {kind} `{name}` on this node")]
    UnknownAccount { kind: &'static str, name: String },
    #[error("{0}")]
    Ended(pilotlight_system::process::Ending),
    #[error("{0}")]
    Refused(String),
    #[error("no Plan has run on this node")]
    NothingApplied,
    #[error(transparent)]
    Http(#[from] pilotlight_system::http::HttpError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

pub trait IoContext<T> {
    /// Names the action and the path, which an `io::Error` lacks.
    fn context(self, action: &'static str, path: impl AsRef<Path>) -> Result<T, Error>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn context(self, action: &'static str, path: impl AsRef<Path>) -> Result<T, Error> {
        self.map_err(|source| Error::Io { action, path: path.as_ref().to_owned(), source })
    }
}
