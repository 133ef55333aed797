use crate::api::ApiError;
use crate::sops::SopsError;
use pilotlight_system::http::HttpError;
use std::path::PathBuf;

/// What stops a whole command. One VM's failure is reported, and stops no other.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unwritten(#[from] pilotlight_system::stdout::Unwritten),
    #[error("{0}")]
    Refused(String),
    #[error("{0}: {1}")]
    Secrets(PathBuf, SopsError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Setting(#[from] HttpError),
}
