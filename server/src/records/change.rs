//! The events that change the records, and their answers.

use super::{Brief, Fetch, Newcomer, TicketUse};
use pilotlight_protocol::fleet::Boot;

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
    /// What its join token or its address allows. The ticket may allow more.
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
