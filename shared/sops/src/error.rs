//! Why a SOPS file cannot be read or added to.

/// No message quotes a value, and it is left to the caller to name the file.
#[derive(Debug, thiserror::Error)]
pub enum SopsError {
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    Key(String),
    #[error("the file was changed without sops: {0}. Restore it")]
    Tampered(String),
    #[error("cannot add keys, and the file is unchanged: {0}")]
    NotAdded(String),
}
