//! How the script for `runcmd` or `bootcmd` tells the agent about its entries.
//!
//! The script lists its entries in comments at its top. As it runs, it appends events to a file, and
//! prints a line at the start of each entry, by which its output is divided. It also judges those
//! events itself, so its exit status is right with an older agent, or with none.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Where cloud-init's `bootcmd` leaves its script, since it runs before any file is written.
pub const BOOTCMD_SCRIPT: &str = "/run/pilotlight/bootcmd.sh";
/// Where the output of that script goes, among all else that cloud-init prints.
pub const CLOUD_INIT_OUTPUT: &str = "/var/log/cloud-init-output.log";
/// Holds the size that file had when the script began.
pub const BOOTCMD_OFFSET: &str = "/run/pilotlight/bootcmd.offset";
/// Starts each comment that holds an `Entry`, as JSON.
pub const HEADER_START: &str = "# entry ";

/// `key` is `runcmd` or `bootcmd`.
pub fn events_path(key: &str) -> String {
    format!("/run/pilotlight/{key}.events")
}

/// The entry's number follows this, or `end`.
pub fn marker(key: &str) -> String {
    format!("pilotlight: {key} entry ")
}

/// One entry, or several that make up one command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Its place in the list, from 1.
    pub number: usize,
    pub source: String,
    /// Its first line, masked and cut short.
    pub command: String,
    /// For each line of it that can be named in an event, its line in the file of `source`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub lines: BTreeMap<usize, usize>,
}

/// A download in another user's shell cannot write to the events, so it prints this and its status.
pub const DOWNLOAD_FAILED: &str = "pilotlight: download failed with status";
