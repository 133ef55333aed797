//! How a node, or `diff`, recognises a secret without being given it a second time.

use crate::versioned::Versioned;
use serde::{Deserialize, Serialize};

/// Beside the Plan and not in it, so that an agent from before there were secrets still runs the Plan.
pub const SECRETS_PATH: &str = "/var/lib/pilotlight/secrets.json";

/// Whoever can read this can read the secrets themselves, so it need not be hard to reverse.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SecretList {
    pub version: u32,
    pub secrets: Vec<Secret>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Secret {
    pub name: String,
    /// Of each line, in each way that it may be spelt.
    pub fingerprints: Vec<Fingerprint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub bytes: usize,
    pub hash: u64,
}

impl Versioned for SecretList {
    const NAME: &'static str = "list of secrets";
    const VERSION: u32 = 1;
}
