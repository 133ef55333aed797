//! What the agent remembers from one boot to the next.

use crate::identity;
use crate::store::Stored;
use pilotlight_protocol::report::{CloudInit, StepReport};
use pilotlight_protocol::versioned::Versioned;
use serde::{Deserialize, Serialize};

/// Progress through the Plan.
#[derive(Default, Serialize, Deserialize)]
pub struct State {
    pub version: u32,
    pub instance_id: String,
    pub boot_id: String,
    /// SHA-256 of the Plan that `steps` belong to.
    pub plan: String,
    /// A Plan names its scripts by their paths, so it can stay the same while they change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    pub steps: Vec<StepReport>,
    /// The boot in which the Plan began, and what cloud-init had failed at by then. Only an agent from
    /// before there was a `Record` fills in the second.
    pub first_boot_id: String,
    pub failures_before: Vec<String>,
}

impl Versioned for State {
    const NAME: &'static str = "agent state";
    const VERSION: u32 = 1;
}

impl Stored for State {
    const FILE: &'static str = "state.json";
}

/// The daemon's wait. It has a file of its own, since it times out while a step may be running.
#[derive(Default, Serialize, Deserialize)]
pub struct Waited {
    pub version: u32,
    pub instance_id: String,
    pub boot_id: String,
    /// `None` until the wait ends or times out.
    pub result: Option<WaitResult>,
    /// From the first boot of this instance that failed. cloud-init itself says `done` after a reboot.
    pub earlier_errors: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WaitResult {
    /// `None` where there is no cloud-init to wait for.
    pub cloud_init: Option<CloudInit>,
    pub timed_out: bool,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl Versioned for Waited {
    const NAME: &'static str = "record of the wait";
    const VERSION: u32 = 1;
}

impl Stored for Waited {
    const FILE: &'static str = "wait.json";
}

impl Waited {
    /// The record as it stands in this boot.
    pub fn in_this_boot(self) -> Self {
        let boot_id = identity::boot_id();
        if self.boot_id == boot_id {
            return self;
        }
        let lasting = match self.result {
            _ if !self.earlier_errors.is_empty() => self.earlier_errors,
            Some(WaitResult { timed_out: true, .. }) => {
                vec!["provisioning timed out, and never finished".to_owned()]
            }
            Some(WaitResult { cloud_init: Some(CloudInit::Failed), errors, .. }) => errors,
            _ => Vec::new(),
        };
        Self {
            version: Self::VERSION,
            instance_id: self.instance_id,
            boot_id,
            result: None,
            earlier_errors: lasting,
        }
    }

    /// Early in a clone's first boot the old id is still on disk, so this is asked as late as possible.
    pub fn on_instance(self, instance_id: &str) -> Self {
        let earlier_errors =
            if self.instance_id == instance_id { self.earlier_errors } else { Vec::new() };
        Self { instance_id: instance_id.to_owned(), earlier_errors, ..self }
    }
}
