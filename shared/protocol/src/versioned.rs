//! JSON documents that carry their format's version.

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub trait Versioned: DeserializeOwned {
    const NAME: &'static str;
    const VERSION: u32;

    /// Reads the version first, so that a newer document is named as such and not as damaged.
    fn from_json(json: &[u8]) -> Result<Self, FormatError> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        // serde's own message may quote a value, and values may be secret.
        let damaged = |error: serde_json::Error| FormatError::Damaged {
            name: Self::NAME,
            line: error.line(),
            column: error.column(),
        };
        let Header { version } = serde_json::from_slice(json).map_err(damaged)?;
        if version > u64::from(Self::VERSION) {
            return Err(FormatError::Newer { name: Self::NAME, version, known: Self::VERSION });
        }
        serde_json::from_slice(json).map_err(damaged)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("the {name} has version {version}, and this program knows up to {known}; upgrade it")]
    Newer { name: &'static str, version: u64, known: u32 },
    #[error("the {name} is damaged at line {line}, column {column}")]
    Damaged { name: &'static str, line: usize, column: usize },
}
