//! The command line.

mod choices;
mod node;
mod pve;
mod review;
mod serve;
mod trial;

pub use node::{Build, Transpile};
pub use pve::Pve;
pub use review::{Check, Diff, Explain, Try};
pub use serve::Serve;

use clap::{Args, Parser, Subcommand};
use std::path::PathBuf;
use std::time::Duration;

/// Describe a node once, boot it anywhere, know how it went.
#[derive(Parser)]
#[command(name = "pilotlight", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a small project to start from: an inventory, a role and a check
    Init {
        #[arg(value_name = "DIR")]
        directory: PathBuf,
    },
    /// Turn user-data into a config directory
    Import {
        /// A cloud-config, a script or a MIME message, or - for stdin
        file: PathBuf,
        /// A directory that is new or empty
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
    },
    /// Compile a node to a first-boot format
    Build(Box<Build>),
    /// Convert cloud-config to Butane for Flatcar
    Transpile(Box<Transpile>),
    /// Find the mistakes in a config, without running any of it
    Check(Box<Check>),
    /// Show the final node: where each part came from, what it costs and when it runs
    Explain(Box<Explain>),
    /// Compare two inputs or built artefacts by meaning
    Diff(Box<Diff>),
    /// Boot a config in a throwaway local guest, and print its Report
    Try(Box<Try>),
    /// Run the control plane: a NoCloud datasource, nodes' reports, and the fleet page
    Serve(Box<Serve>),
    /// Show the fleet or one node, or wait for nodes as a gate in CI
    Status(Status),
    /// Drop a node's record, so that it can enrol again after a reinstall
    Forget {
        node: String,
        #[command(flatten)]
        server: Server,
    },
    /// Plan, apply or adopt Proxmox VMs and their cloud-init
    #[command(subcommand)]
    Pve(Box<Pve>),
}

#[derive(Args)]
pub struct Server {
    /// The control plane. Its admin token comes from $PILOTLIGHT_ADMIN_TOKEN
    #[arg(long, default_value = "http://127.0.0.1:8080")]
    pub url: String,
    /// The certificate of its private authority
    #[arg(long, value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
}

#[derive(Args)]
pub struct Status {
    /// Show this node's steps and log
    #[arg(conflicts_with_all = ["wait", "expect"])]
    pub node: Option<String>,
    #[command(flatten)]
    pub server: Server,
    /// Print the Reports as JSON
    #[arg(long)]
    pub json: bool,
    /// Wait for verdicts, and exit 0 only if every expected node succeeded
    #[arg(long)]
    pub wait: bool,
    /// The nodes that have to succeed [default with --wait: all that the server knows]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub expect: Vec<String>,
    /// Such as 600, 90s or 10m
    #[arg(long, value_name = "T", default_value = "30m", requires = "wait", value_parser = pilotlight_system::duration::parse)]
    pub timeout: Duration,
    /// Count no report that is older than this when the wait begins, as it may be of an earlier install
    #[arg(long, value_name = "T", requires = "wait", value_parser = pilotlight_system::duration::parse)]
    pub max_age: Option<Duration>,
}
