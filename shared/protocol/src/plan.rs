//! The Plan: the ordered steps that run on a node.

use crate::check::Check;
use crate::disk::{Formatting, Partitioning};
use crate::file::{Mode, NodePath, Owner};
use crate::versioned::Versioned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const PLAN_PATH: &str = "/var/lib/pilotlight/plan.json";
/// What `pilotlight build` tells the agent, such as where to report.
pub const SETTINGS_PATH: &str = "/var/lib/pilotlight/agent.conf";
/// The authority that the control plane's certificate has to come from.
pub const CA_PATH: &str = "/var/lib/pilotlight/report-ca.pem";
/// Exists, and says why, if the bare-metal post-install did not finish.
pub const INSTALL_FAILURE_PATH: &str = "/var/lib/pilotlight/install-failed";
/// Runs the Plan on a node that Ignition provisioned.
pub const MAIN_UNIT: &str = "pilotlight-main.service";
/// The timer and service with which `power_state` acts on such a node.
pub const POWER_UNIT: &str = "pilotlight-power";
/// A reboot that is due within this time is waited for, and the verdict comes after it.
pub const PROMPT_REBOOT_MINUTES: u32 = 5;
/// Exists once `POWER_UNIT` has been set up for such a reboot.
pub const REBOOT_PLANNED_PATH: &str = "/run/pilotlight-reboot-planned";
/// Exists once the agent has nothing left to do but wait for it, so `try` need not sit it out.
pub const AWAITING_REBOOT_PATH: &str = "/run/pilotlight-awaits-reboot";
/// The search path of every step, whatever started it.
pub const STEP_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin";
pub const RETRY_PAUSE_SECONDS: u64 = 2;

/// Unknown fields are refused: an agent must not skip what a newer compiler asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub version: u32,
    #[serde(default)]
    pub fail_fast: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    pub steps: Vec<Step>,
    /// The files that `verify` watches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<NodePath>,
    /// Since version 2.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    /// Since version 2. Further names for variables of `environment`, so that a secret stands there once.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub aliases: BTreeMap<String, String>,
}

impl Plan {
    /// The oldest version that can hold it, so that a Plan that uses nothing newer suits every agent.
    pub fn with_oldest_version(self) -> Self {
        let is_plain = self.checks.is_empty() && self.aliases.is_empty() && self.sealed().is_none();
        Self { version: if is_plain { 1 } else { 2 }, ..self }
    }

    /// The digest of the sealed data, if a step opens any.
    pub fn sealed(&self) -> Option<&str> {
        self.steps.iter().find_map(|step| match &step.action {
            Action::Unseal { sha256 } => Some(sha256.as_str()),
            _ => None,
        })
    }

    /// Gives `environment` each variable under its further names too.
    pub fn with_aliases_resolved(mut self) -> Self {
        for (alias, name) in &self.aliases {
            if let Some(value) = self.environment.get(name).cloned() {
                self.environment.insert(alias.clone(), value);
            }
        }
        self
    }
}

impl Versioned for Plan {
    const NAME: &'static str = "plan";
    const VERSION: u32 = 2;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub name: String,
    /// Where the step was written, relative to the config.
    pub source: String,
    pub timeout_seconds: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub retries: u32,
    /// Runs before the node's services have started. These steps come first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub early: bool,
    /// Runs at each boot, and not once for each instance.
    #[serde(default, skip_serializing_if = "is_default")]
    pub every_boot: bool,
    /// If it fails, the later steps are skipped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    Run(Invocation),
    Generate(Generator),
    /// Tries these netplan files, and keeps them only if the network is sound with them.
    Network(Vec<NetworkFile>),
    Partition(Partitioning),
    Format(Formatting),
    /// Since version 2. Gets the key to the sealed data with this digest, and puts its secrets in place.
    Unseal {
        sha256: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Invocation {
    pub program: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<String>,
}

impl Invocation {
    pub fn new<'a>(program: &str, arguments: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            program: program.to_owned(),
            arguments: arguments.into_iter().map(str::to_owned).collect(),
        }
    }
}

/// A staged script whose output becomes `target`. The script is removed once that has worked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Generator {
    pub run: Invocation,
    pub staged: NodePath,
    pub target: NodePath,
    pub mode: Mode,
    pub owner: Owner,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkFile {
    /// It waits here, with its final mode and owner.
    pub staged: NodePath,
    pub path: NodePath,
    #[serde(default, skip_serializing_if = "is_default")]
    pub append: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
