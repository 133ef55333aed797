//! What `build --all-servers` wrote.

use crate::versioned::Versioned;
use serde::{Deserialize, Serialize};

pub const INDEX_NAME: &str = "index.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Index {
    pub version: u32,
    pub machines: Vec<IndexEntry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct IndexEntry {
    pub name: String,
    pub target: String,
    pub revision: String,
    /// Relative to the index.
    pub files: Vec<String>,
    /// Of each of those files. They let a server tell a whole build from one that is still being copied.
    #[serde(default)]
    pub sha256: Vec<String>,
    /// What anyone could read in them, such as "the join token".
    #[serde(default)]
    pub clear_secrets: Vec<String>,
    /// Which seal key a server needs for it, if it is sealed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seal_key_id: Option<String>,
    /// Where its agent has been told to report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report_url: Option<String>,
}

impl Versioned for Index {
    const NAME: &'static str = "index";
    const VERSION: u32 = 1;
}
