//! The agent's command line.
//!
//! `cli` includes this file by its path, for the man pages and for the manual's tests. So it may
//! use only crates that `cli` has too, and nothing else of the agent.

use clap::{Parser, Subcommand, ValueEnum};
use pilotlight_system::duration;
use std::path::PathBuf;
use std::time::Duration;

/// Runs a node's first-boot steps, and says truthfully how they went.
#[derive(Parser)]
#[command(name = "pilotlight-agent", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Where the Plan and the progress are kept [default: /var/lib/pilotlight]
    #[arg(long, global = true, value_name = "DIR")]
    pub state_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the Plan's steps that have not run on this instance; exit 1 if any has failed
    #[command(after_help = "Example:\n  pilotlight-agent apply --afresh")]
    Apply {
        /// Stop after the steps that precede the node's services
        #[arg(long)]
        early: bool,
        /// Forget all progress and earlier failures, and run every step again
        #[arg(long, conflicts_with = "early")]
        afresh: bool,
    },
    /// Wait until cloud-init or Ignition's units, and then the checks, have finished; exit 1 on a timeout or a failure
    #[command(after_help = "Example:\n  pilotlight-agent wait --timeout 20m")]
    Wait {
        /// Such as 600, 90s or 10m [default: $PILOTLIGHT_WAIT_TIMEOUT, else 600]
        #[arg(long, value_parser = duration::parse)]
        timeout: Option<Duration>,
    },
    /// The daemon: wait, finish the Plan, make the checks, and record the verdict
    #[command(after_help = "Example:\n  pilotlight-agent run --mode standalone")]
    Run {
        #[arg(long, value_enum, default_value_t)]
        mode: Mode,
        /// As for wait
        #[arg(long, value_parser = duration::parse)]
        timeout: Option<Duration>,
    },
    /// Show the Report; exit 1 if the node failed or timed out
    #[command(after_help = "Example:\n  pilotlight-agent status --json")]
    Status {
        /// Print it as JSON
        #[arg(long)]
        json: bool,
    },
    /// Run the failed steps again, then the checks, and report; exit 1 if the node has still failed
    #[command(after_help = "Example:\n  pilotlight-agent retry /opt/20-join.sh")]
    Retry {
        /// Only this step, or this module of cloud-init
        step: Option<String>,
    },
    /// Make the checks again, and report; exit 1 if the node has still failed
    #[command(after_help = "Example:\n  pilotlight-agent check")]
    Check,
    /// Print all that is kept of the steps' output, with secrets masked
    #[command(after_help = "Example:\n  pilotlight-agent logs runcmd")]
    Logs {
        /// Only this step or check
        step: Option<String>,
    },
    /// List the managed files that have changed since the Plan finished; exit 1 if there are any
    #[command(after_help = "Example:\n  pilotlight-agent verify")]
    Verify,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Mode {
    /// Wait for cloud-init, or for Ignition's units, first
    #[default]
    Service,
    /// Do not wait
    Standalone,
}
