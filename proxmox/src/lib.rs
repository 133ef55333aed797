//! Reconciles Proxmox VMs with ProxOps manifests.
//!
//! `manifest` loads what is desired, `survey` reads what is live, and `diff` turns the two into
//! actions as a pure function. This crate is internal to the workspace.
#![doc(hidden)]

mod adopt;
mod api;
mod apply;
mod backoff;
mod cluster;
mod compiler;
mod connection;
mod console;
mod desired;
mod diff;
mod download;
mod environment;
mod error;
mod fingerprint;
mod limits;
mod live;
mod manifest;
pub mod options;
mod parallel;
mod plan;
mod secrets;
mod seed;
mod seed_name;
mod survey;
mod waiting;
mod wire;

pub use environment::{API_TOKEN, Environment};
pub use error::Error;
pub use fingerprint::Fingerprint;
pub use waiting::{Awaited, Waiter};

use options::Command;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Fine,
    /// Only if the caller asked to be told.
    Drift,
    /// The reasons have been printed.
    Failed,
}

/// With a `waiter`, apply waits for the VMs that it starts.
pub fn run(
    command: &Command,
    environment: &Environment,
    waiter: Option<&mut dyn Waiter>,
) -> Result<Outcome, Error> {
    match command {
        Command::Plan(options) => plan::run(options, environment),
        Command::Apply(options) => apply::run(options, environment, waiter),
        Command::Adopt(options) => adopt::run(options, environment),
    }
}
