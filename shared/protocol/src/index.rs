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
}

impl Versioned for Index {
    const NAME: &'static str = "index";
    const VERSION: u32 = 1;
}
