//! Reconciles Proxmox VMs with ProxOps manifests.
//!
//! `manifest` loads what is desired, `survey` reads what is live, and `diff` turns the two into
//! actions as a pure function. This crate is internal to the workspace.
#![doc(hidden)]

mod adopt;
mod api;
mod apply;
mod console;
mod desired;
mod diff;
mod error;
mod limits;
mod live;
mod manifest;
mod options;
mod parallel;
mod plan;
mod seed;
mod sops;
mod survey;
mod wire;

pub use error::Error;
pub use options::Command;
pub use sops::fuzz;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Fine,
    /// Only if the caller asked to be told.
    Drift,
    /// The reasons have been printed.
    Failed,
}

pub fn run(command: &Command) -> Result<Outcome, Error> {
    match command {
        Command::Plan(options) => plan::run(options),
        Command::Apply(options) => apply::run(options),
        Command::Adopt(options) => adopt::run(options),
    }
}
