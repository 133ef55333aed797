//! `pilotlight-agent`: runs a node's first-boot steps, and says truthfully how they went.

mod accounts;
mod apply;
mod attempt;
mod cloud_init;
mod console;
mod disks;
mod error;
mod identity;
mod report;
mod state;
mod steps;
mod table;

use apply::Scope;
use clap::{Parser, Subcommand};
use error::Error;
use pilotlight_shared::plan::PLAN_PATH;
use pilotlight_shared::report::Verdict;
use state::Store;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

/// Runs a node's first-boot steps, and says truthfully how they went.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Where progress is kept
    #[arg(long, global = true, value_name = "DIR", default_value = "/var/lib/pilotlight")]
    state_dir: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    /// Run the Plan's steps that have not run on this instance; exit 1 if any has failed
    Apply {
        /// The Plan that `pilotlight build` shipped
        #[arg(long, value_name = "FILE", default_value = PLAN_PATH)]
        plan: PathBuf,
        /// Stop after the steps that precede the node's services
        #[arg(long)]
        early: bool,
    },
    /// Show the Report; exit 1 if the node failed or timed out
    Status {
        /// Print it as JSON
        #[arg(long)]
        json: bool,
    },
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let store = Store::new(arguments.state_dir);
    let succeeded = match arguments.command {
        Command::Apply { plan, early } => {
            apply::apply(&plan, if early { Scope::Early } else { Scope::All }, &store)
        }
        Command::Status { json } => status(&store, json),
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
    let text =
        if json { serde_json::to_string_pretty(&report)? + "\n" } else { table::render(&report) };
    // A reader that has left, such as `head`, changes nothing about the node.
    let _ = io::stdout().write_all(text.as_bytes());
    Ok(!matches!(report.verdict, Verdict::Failed | Verdict::TimedOut))
}
