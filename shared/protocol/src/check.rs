//! What has to be true of a node for it to count as working.

use crate::versioned::Versioned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// Beside the Plan and not in it, so that an agent from before there were checks still runs the Plan.
pub const IMPLIED_PATH: &str = "/var/lib/pilotlight/implied.json";

/// A check that the author declared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub source: String,
    /// It is tried again and again for this long.
    pub within_seconds: u64,
    pub probe: Probe,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Probe {
    /// The unit is active.
    Unit(String),
    /// Something listens on the port, at any address.
    Port {
        number: u16,
        is_udp: bool,
    },
    /// A GET request has a status below 400.
    Http(String),
    File {
        path: String,
        contains: Option<String>,
    },
    /// A line of shell exits 0.
    Run(String),
}

/// The check's name.
impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit(name) => write!(f, "unit {name}"),
            Self::Port { number, is_udp: false } => write!(f, "port {number}"),
            Self::Port { number, is_udp: true } => write!(f, "port {number}/udp"),
            Self::Http(url) => write!(f, "http {url}"),
            Self::File { path, .. } => write!(f, "file {path}"),
            Self::Run(shell) => write!(f, "run {}", shell.lines().next().unwrap_or_default()),
        }
    }
}

/// Names, each with the place in the config that it comes from.
pub type Sourced = BTreeMap<String, String>;

/// The checks that a config implies. Nobody asked for them, so an agent passes over a kind that it
/// does not know.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Implied {
    pub version: u32,
    /// Of the build, for the Report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The node's name with its domain, for the Report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fqdn: Option<String>,
    /// Each exists, and is not empty.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: Sourced,
    /// Each exists.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub empty_files: Sourced,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub users: BTreeMap<String, User>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub packages: Sourced,
    /// By mount point.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub mounts: Sourced,
    /// A name may have a `*`, for the instances of a template.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub units: Sourced,
    /// The files of sshd's and sudo's configuration that the config writes or has written.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub settings_files: Sourced,
    /// What the author has opted out of. `SSHD` and `SUDOERS` are made on every node unless they are here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    /// The config turns the node off, so the checks cannot wait for provisioning to end.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub powers_off: bool,
    /// The config may reboot the node by itself, and so end a service that it has started.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_reboot: bool,
}

/// Whether this is cloud-init's unit or ours. Those fail when a module or a step does, which is told already.
pub fn is_provisioner(unit: &str) -> bool {
    let starts = ["cloud-config.", "cloud-final.", "cloud-init", "pilotlight-"];
    starts.iter().any(|start| unit.starts_with(start))
}

pub const SSHD: &str = "sshd";
pub const SUDOERS: &str = "sudoers";
/// Stands for the image's own user, whose name the config does not know.
pub const DEFAULT_USER: &str = "default";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct User {
    pub source: String,
    /// Of each key's base64, enough of the end to tell it from any other.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
}

impl Versioned for Implied {
    const NAME: &'static str = "list of implied checks";
    const VERSION: u32 = 1;
}
