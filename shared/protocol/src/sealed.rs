//! What a sealed build keeps from everyone but its own node.

use crate::check::Check;
use crate::file::{Mode, NodePath, Owner};
use crate::versioned::{FormatError, Versioned};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The encrypted `Contents`.
pub const SEALED_PATH: &str = "/var/lib/pilotlight/sealed.bin";
pub const STEP_NAME: &str = "unseal";

/// The part of a Plan that the node has only once it is unsealed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanPart {
    pub environment: BTreeMap<String, String>,
    pub checks: Vec<Check>,
}

/// A line of JSON, and then each file's bytes in turn.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contents {
    pub version: u32,
    pub plan: PlanPart,
    /// cloud-init writes through a symlink, and Ignition replaces it. A sealed file does as its engine would.
    pub follows_links: bool,
    /// No two have the same path.
    pub files: Vec<SealedFile>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SealedFile {
    pub path: NodePath,
    pub mode: Mode,
    pub owner: Owner,
    pub append: bool,
    pub bytes: usize,
    #[serde(skip)]
    pub content: Vec<u8>,
}

impl Versioned for Contents {
    const NAME: &'static str = "sealed data";
    const VERSION: u32 = 1;
}

impl Contents {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(self).unwrap_or_default();
        bytes.push(b'\n');
        for file in &self.files {
            bytes.extend(&file.content);
        }
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
        let mut contents = Self::from_json(parts.next().unwrap_or_default())?;
        let mut rest = parts.next().unwrap_or_default();
        for file in &mut contents.files {
            let cut_short = FormatError::Damaged { name: Self::NAME, line: 2, column: 1 };
            file.content = rest.split_off(..file.bytes).ok_or(cut_short)?.to_vec();
        }
        Ok(contents)
    }
}
