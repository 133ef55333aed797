//! The events that change the records, and their answers.

use super::{Brief, Newcomer, TicketUse};
use pilotlight_protocol::fleet::Boot;
use serde::{Deserialize, Serialize};

pub enum Change {
    Report(Box<Arrival>),
    /// `name` is what the inventory calls the address.
    Fetch {
        address: String,
        name: Option<String>,
        fetch: Fetch,
    },
    /// A node asks for the key to its secrets.
    Enrol(TicketUse),
    /// The operator wants this name's machine to be installed again.
    Reinstall(String),
    CancelReinstall(String),
    /// An installer says that it has written this name's disk.
    Installed(String),
    Newcomer(Box<Newcomer>),
    /// A node's name, or the address of a machine that has only been seen.
    Forget(String),
    /// These names have entered the inventory.
    List(Vec<String>),
    /// These have left it.
    Unlist(Vec<String>),
    /// Time has passed, so these may have fallen silent.
    Review(Vec<String>),
}

/// A report, as it has come in.
pub struct Arrival {
    pub key_hash: String,
    pub sequence: u32,
    pub boot: Option<Boot>,
    pub address: String,
    /// Those of its links. It may have fetched its seed from one of them.
    pub other_addresses: Vec<String>,
    /// The profile that it says it has booted from, if the server has no snippets to give for that.
    pub unknown_profile: Option<String>,
    pub has_repairs: bool,
    /// Without its ticket.
    pub right: Right,
    pub ticket: Option<TicketUse>,
    pub brief: Brief,
    /// Of the sequence number and the Report, to know a repeat by.
    pub digest: String,
    /// As JSON.
    pub report: String,
    /// As JSON. `None` keeps those that are stored.
    pub logs: Option<String>,
}

impl Arrival {
    /// `None` from an agent that does not say.
    pub fn profile(&self) -> Option<&str> {
        self.boot.as_ref()?.profile.as_deref()
    }

    pub fn name(&self) -> &str {
        &self.brief.summary.node
    }
}

/// What a caller may do, beyond writing the record that its key already owns.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    Nothing,
    /// Take a free name.
    Enrol,
    /// Take the name from its earlier installation.
    Replace,
}

/// A machine has asked for its seed, so it is due to report.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Fetch {
    pub at: i64,
    /// False for a fetch of user-data alone, which may be a person checking it.
    pub is_boot: bool,
    /// The profile that it asked for, if its snippets could not be had.
    pub unknown_profile: Option<String>,
    pub stage: Stage,
}

/// What was fetched.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// That of a profile.
    Seed,
    /// A script that boots from the network.
    Script,
    Kernel,
    /// The machine's own.
    Config,
    /// A script that boots from the disk.
    Disk,
    /// The same, for this reason, although the machine was to boot from the network.
    HeldBack(String),
}

impl Fetch {
    pub fn boot(at: i64, stage: Stage) -> Self {
        Self { at, is_boot: true, unknown_profile: None, stage }
    }

    /// For a machine that has sent no report since.
    pub fn detail(&self) -> String {
        let what = match &self.stage {
            Stage::Seed => "fetched its seed",
            Stage::Script => "fetched its boot script",
            Stage::Kernel => "fetched its kernel",
            Stage::Config => "fetched its config",
            Stage::Disk => "was told to boot from its disk",
            Stage::HeldBack(reason) => {
                return format!("was not booted from the network, since {reason}");
            }
        };
        format!("{what}, and has not reported since")
    }

    /// The first boot keeps its time, so that a machine that reboots in a loop still falls silent.
    pub fn after(&self, earlier: Option<&Self>) -> Self {
        let Some(earlier) = earlier else { return self.clone() };
        if self.is_boot {
            let at = if earlier.is_boot { earlier.at } else { self.at };
            return Self { at, ..self.clone() };
        }
        let unknown_profile = self.unknown_profile.clone().or(earlier.unknown_profile.clone());
        Self { unknown_profile, stage: self.stage.clone(), ..earlier.clone() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Stored,
    /// A repeat or a late arrival. The record is as new or newer.
    Superseded,
    NotEnrolled,
    /// The report is on record as a twin's.
    NameTaken,
    /// Another node key has used the ticket.
    TicketSpent,
    UnknownNode,
}
