//! What the control plane knows, and how each event changes it. Nothing here reads a clock or a database.
//!
//! - An [`Installation`] is one system on one machine, from its first report on.
//! - A [`Node`] is a name. Its verdict follows from the installations that live under it.
//! - An [`Address`] counts the boots that nobody has answered for yet.
//! - A [`MachineRecord`] says whether a name's machine is installed.
//! - A [`SpentTicket`] says which node key has used a build's ticket.
//!
//! The store loads the records that some [`Change`]s touch into a [`Ledger`], applies them, and saves
//! what differs.

mod address;
mod boots;
mod brief;
mod change;
mod fetch;
mod installation;
mod ledger;
mod machine;
mod newcomer;
mod node;
mod notification;
mod reporting;
mod tickets;

pub use address::Address;
pub use brief::Brief;
pub use change::{Answer, Arrival, Change, Right};
pub use fetch::{Fetch, Stage};
pub use installation::{Installation, Standing};
pub use ledger::{Ledger, Rules};
pub use machine::{MachineRecord, NextBoot, Progress};
pub use newcomer::Newcomer;
pub use node::{Line, NAME_TAKEN, Node, as_served};
pub use tickets::{SpentTicket, TicketUse};
