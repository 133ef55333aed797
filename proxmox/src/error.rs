use crate::api::{ApiError, SetupError};
use crate::secrets::SecretsError;

/// What stops a whole command. One VM's failure is reported, and stops no other.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unwritten(#[from] pilotlight_system::stdout::Unwritten),
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Secrets(#[from] SecretsError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Setup(#[from] SetupError),
}
