//! Reconciles Proxmox VMs with ProxOps manifests.
//!
//! `manifest` loads what is desired, `survey` reads what is live, and `diff` turns the two into
//! actions as a pure function. This crate is internal to the workspace.
#![doc(hidden)]

mod adopt;
mod api;
mod apply;
mod compiler;
mod console;
mod desired;
mod diff;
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
mod wire;

pub use environment::{API_TOKEN, Environment};
pub use error::Error;
pub use fingerprint::Fingerprint;

use options::Command;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Fine,
    /// Only if the caller asked to be told.
    Drift,
    /// The reasons have been printed.
    Failed,
}

pub fn run(command: &Command, environment: &Environment) -> Result<Outcome, Error> {
    match command {
        Command::Plan(options) => plan::run(options, environment),
        Command::Apply(options) => apply::run(options, environment),
        Command::Adopt(options) => adopt::run(options, environment),
    }
}
