//! `pilotlight-agent`: runs a node's first-boot steps, and says truthfully how they went.
//!
//! This library is internal to the workspace. The command line is in `bin/pilotlight-agent`.
#![doc(hidden)]

mod absorb;
mod accounts;
mod apply;
mod attempt;
mod bootcmd;
mod checks;
mod cloud_init;
mod console;
mod daemon;
mod disks;
mod enrolment;
mod entries;
mod error;
mod facts;
pub mod fuzz;
mod identity;
mod kept_log;
mod logs;
mod network;
mod reboot;
mod record;
mod repair;
mod report;
mod reporter;
mod secrets;
mod settings;
mod sigterm;
mod standing;
mod state;
mod status;
mod steps;
mod store;
mod systemd;
mod unseal;
mod upload;
mod verdict;
mod verify;
mod wait;

pub use accounts::avoid_nss_modules;
pub use apply::Scope;
pub use console::say;
pub use daemon::Mode;
pub use error::Error;

use std::path::PathBuf;
use std::time::Duration;
use store::Store;

/// A timeout of `None` is taken from the node's settings.
pub enum Command {
    Apply(Scope),
    Wait { timeout: Option<Duration> },
    Run { mode: Mode, timeout: Option<Duration> },
    Status { json: bool },
    Verify,
    Retry { step: Option<String> },
    Check,
    Logs { step: Option<String> },
}

/// Returns whether all is well with the node, as far as the command can tell.
pub fn run(command: Command, state_directory: Option<PathBuf>) -> Result<bool, Error> {
    let store = Store::new(state_directory);
    match command {
        Command::Apply(scope) => apply::apply(scope, &store),
        Command::Wait { timeout } => wait::command(timeout, &store),
        Command::Run { mode, timeout } => daemon::run(mode, timeout, &store),
        Command::Status { json } => status::show(&store, json),
        Command::Retry { step } => repair::retry(step.as_deref(), &store),
        Command::Check => repair::check(&store),
        Command::Logs { step } => logs::show(step.as_deref(), &store),
        Command::Verify => verify::verify(&store),
    }
}
