//! What has become known about this instance, besides its steps. Nothing in it is lost at a reboot,
//! and only a repair takes a failure out of the verdict.

use crate::cloud_init::messages::{self, MOST_MESSAGES};
use crate::error::Error;
use crate::identity;
use crate::store::{Store, Stored};
use pilotlight_protocol::report::{CheckReport, StepReport};
use pilotlight_protocol::versioned::Versioned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub version: u32,
    pub instance_id: String,
    /// With the boot, this tells the instance once cloud-init's own note of it is gone.
    pub machine_id: String,
    pub boot_id: String,
    pub cloud_init: CloudInitRecord,
    pub checks: CheckRecord,
    /// What had failed before a repair, for people.
    pub repaired: Vec<String>,
    /// The names of the steps among that.
    pub repaired_steps: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CloudInitRecord {
    /// If so, it may be switched off without harm.
    pub has_run: bool,
    pub errors: Vec<Message>,
    pub warnings: Vec<Message>,
    /// Warnings that are part of an error.
    pub explained: Vec<String>,
    /// The modules that have been run again with success, each with the boot in which that was.
    pub repaired: Vec<Message>,
    /// The first run of `bootcmd` that failed, or else the latest.
    pub bootcmd: Option<StepReport>,
    pub bootcmd_boot_id: String,
    /// The first line of the last boot in cloud-init's log that `apply --afresh` has forgotten.
    pub forgotten_until: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub text: String,
    /// Empty for a boot that only cloud-init's log tells of.
    pub boot_id: String,
}

impl Message {
    /// As the Report shows it in the boot `boot_id`.
    pub fn told(&self, boot_id: &str) -> String {
        if self.boot_id == boot_id {
            self.text.clone()
        } else {
            format!("in an earlier boot: {}", self.text)
        }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckRecord {
    /// `None` until they have been made. One that the steps may yet put right is pending.
    pub before_steps: Option<Vec<CheckReport>>,
    pub after_steps: Vec<CheckReport>,
    /// The last boot in which those were made.
    pub boot_id: String,
    pub warnings: Vec<String>,
    pub other_failed_units: Vec<String>,
    /// The units that were last seen failed, or running and not yet watched, which is pending.
    pub unsettled: Vec<CheckReport>,
}

impl Versioned for Record {
    const NAME: &'static str = "record of the instance";
    const VERSION: u32 = 1;
}

impl Stored for Record {
    const FILE: &'static str = "record.json";
}

impl Record {
    /// An empty one if what is stored is another instance's.
    pub fn load(store: &Store) -> Result<Self, Error> {
        let instance_id = instance_id(store);
        let stored = store.load::<Self>()?.filter(|record| record.instance_id == instance_id);
        Ok(stored.unwrap_or(Self { version: Self::VERSION, instance_id, ..Self::default() }))
    }

    /// What was checked belongs to the Plan before this one.
    pub fn start_plan(&mut self) {
        self.checks = CheckRecord::default();
    }

    /// If the step fails again, the Report shows that failure, and leaves this one out.
    pub fn note_retry(&mut self, name: &str, failure: String) {
        // Until the checks have been made again, there is no verdict.
        self.checks.boot_id.clear();
        self.repaired.push(failure);
        self.repaired_steps.push(name.to_owned());
    }

    /// The daemon and `apply` may both be at it, so each change is made under a lock.
    pub fn update(store: &Store, change: impl FnOnce(&mut Self)) -> Result<(), Error> {
        let _lock = store.lock_named("record.lock")?;
        let before = Self::load(store)?;
        let mut record = Self {
            machine_id: identity::machine_id(),
            boot_id: identity::boot_id(),
            ..before.clone()
        };
        change(&mut record);
        if record == before { Ok(()) } else { store.save(&record) }
    }
}

/// cloud-init's id where there is one, so that both start afresh together. `cloud-init clean` removes
/// that, and the node is still the same as long as its boot or its machine id is.
pub fn instance_id(store: &Store) -> String {
    let remembered = || {
        let record = store.load::<Record>().ok()??;
        let is_same =
            record.boot_id == identity::boot_id() || record.machine_id == identity::machine_id();
        is_same.then_some(record.instance_id)
    };
    identity::cloud_instance_id().or_else(remembered).unwrap_or_else(identity::machine_id)
}

/// Adds what is not there yet. A module fails once, in whichever words that is told.
pub fn remember(list: &mut Vec<Message>, texts: impl IntoIterator<Item = String>, boot_id: &str) {
    for text in texts {
        if list.len() < MOST_MESSAGES
            && !list.iter().any(|known| messages::is_same(&known.text, &text))
        {
            list.push(Message { text, boot_id: boot_id.to_owned() });
        }
    }
}
