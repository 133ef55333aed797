//! `pilotlight-agent`: runs a node's first-boot steps, and says truthfully how they went.
//!
//! It is a library only so that the man pages and the fuzzers can reach it.
#![doc(hidden)]

mod accounts;
mod apply;
mod attempt;
mod cloud_init;
mod console;
mod daemon;
mod disks;
mod error;
mod facts;
pub mod fuzz;
mod identity;
mod network;
mod report;
mod reporter;
mod settings;
mod state;
mod steps;
mod store;
mod systemd;
mod verify;
mod wait;

use apply::Scope;
use clap::{Parser, Subcommand};
use daemon::Mode;
use error::Error;
use pilotlight_protocol::report::Verdict;
use pilotlight_protocol::table;
use pilotlight_system::duration;
use pilotlight_system::stdout::print;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use store::Store;

/// Runs a node's first-boot steps, and says truthfully how they went.
#[derive(Parser)]
#[command(version)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Where the Plan and the progress are kept [default: /var/lib/pilotlight]
    #[arg(long, global = true, value_name = "DIR")]
    state_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the Plan's steps that have not run on this instance; exit 1 if any has failed
    Apply {
        /// Stop after the steps that precede the node's services
        #[arg(long)]
        early: bool,
        /// Forget all progress and earlier failures, and run every step again
        #[arg(long, conflicts_with = "early")]
        afresh: bool,
    },
    /// Wait until cloud-init, or Ignition's units, have finished; exit 1 on a timeout or a failure
    Wait {
        /// Such as 600, 90s or 10m [default: $PILOTLIGHT_WAIT_TIMEOUT, else 600]
        #[arg(long, value_parser = duration::parse)]
        timeout: Option<Duration>,
    },
    /// The daemon: wait, finish the Plan, and record the verdict
    Run {
        #[arg(long, value_enum, default_value_t)]
        mode: Mode,
        /// As for wait
        #[arg(long, value_parser = duration::parse)]
        timeout: Option<Duration>,
    },
    /// Show the Report; exit 1 if the node failed or timed out
    Status {
        /// Print it as JSON
        #[arg(long)]
        json: bool,
    },
    /// List the managed files that have changed since the Plan finished; exit 1 if there are any
    Verify,
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    accounts::avoid_nss_modules();
    let store = Store::new(arguments.state_dir);
    let succeeded = match arguments.command {
        Command::Apply { early: true, .. } => apply::apply(Scope::Early, &store),
        Command::Apply { afresh: true, .. } => apply::apply(Scope::Afresh, &store),
        Command::Apply { .. } => apply::apply(Scope::All, &store),
        Command::Wait { timeout } => wait::command(timeout, &store),
        Command::Run { mode, timeout } => daemon::run(mode, timeout, &store),
        Command::Status { json } => status(&store, json),
        Command::Verify => verify::verify(&store),
    };
    match succeeded {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            console::say(format_args!("{error}"));
            ExitCode::FAILURE
        }
    }
}

fn status(store: &Store, json: bool) -> Result<bool, Error> {
    let report = report::current(store)?;
    print(&if json {
        serde_json::to_string_pretty(&report)? + "\n"
    } else {
        table::render(&report)
    })?;
    Ok(!matches!(report.verdict, Verdict::Failed | Verdict::TimedOut))
}
