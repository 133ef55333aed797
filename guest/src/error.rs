use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unwritten(#[from] pilotlight_system::stdout::Unwritten),
    /// What this machine lacks, and the fix.
    #[error("{0}")]
    Missing(String),
    #[error("{0}")]
    Failed(String),
    #[error(
        "the guest reached its limit of {limit}\n  fix: look for a step that runs away, or raise {setting}"
    )]
    LimitReached { limit: String, setting: &'static str },
    #[error("cannot {0}: {1}")]
    Io(String, io::Error),
    #[error("interrupted; the guest is removed")]
    Interrupted,
}

impl Error {
    pub(crate) fn doing(what: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Io(what.into(), error)
    }
}
