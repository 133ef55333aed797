//! How sure we are that something is a secret.

use pilotlight_system::secret_forms;
use std::fmt;

const HASH_STARTS: [&str; 5] = ["$1$", "$2", "$5$", "$6$", "$y$"];

/// The kind of a secret. It never holds the value, so a message may show it.
#[derive(Clone)]
pub enum Secret {
    /// With what it is, such as "the secret `k3s.token`".
    Certain(String),
    /// It looks like a password or a token, or matches a known secret in a way that may be chance.
    Likely,
    PasswordHash,
    /// Only the file's mode says so.
    PrivateFile,
}

impl Secret {
    pub fn by_form(text: &str) -> Option<Self> {
        let mut secret = None;
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            for value in secret_forms::find(line).into_iter().filter_map(|range| line.get(range)) {
                if HASH_STARTS.iter().any(|start| value.starts_with(start)) {
                    secret = Some(Self::PasswordHash);
                } else if !["R", "RANDOM"].contains(&value) && !value.starts_with(['!', '*']) {
                    return Some(Self::Likely);
                }
            }
        }
        secret
    }

    /// Whether a server should keep it from strangers.
    pub fn is_dangerous(&self) -> bool {
        matches!(self, Self::Certain(_) | Self::Likely)
    }
}

impl fmt::Display for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Certain(what) => what,
            Self::Likely => "what looks like a password or a token",
            Self::PasswordHash => "a password's hash",
            Self::PrivateFile => "a private file",
        })
    }
}
