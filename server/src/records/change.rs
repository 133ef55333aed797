//! The events that change the records, and their answers.

use super::Brief;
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
    pub right: Right,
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
}

impl Fetch {
    /// The first boot keeps its time, so that a machine that reboots in a loop still falls silent.
    pub fn after(&self, earlier: Option<&Self>) -> Self {
        let Some(earlier) = earlier else { return self.clone() };
        if self.is_boot {
            let at = if earlier.is_boot { earlier.at } else { self.at };
            return Self { at, ..self.clone() };
        }
        let unknown_profile = self.unknown_profile.clone().or(earlier.unknown_profile.clone());
        Self { unknown_profile, ..earlier.clone() }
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
    NothingToForget,
}
