//! The command line.

mod choices;
mod node;
mod pve;
mod review;
mod serve;
mod status;
mod trial;

pub use node::{Build, Transpile};
pub use pve::{Pve, Wait};
pub use review::{Check, Diff, Explain, Try};
pub use serve::Serve;
pub use status::{Accept, Format, Server, Status};

use clap::{Parser, Subcommand};
use std::path::PathBuf;

/// Describe a node once, boot it anywhere, know how it went.
#[derive(Parser)]
#[command(name = "pilotlight", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

// Setting up every command's arguments would take a tenth of a `check`. A doc comment on a struct
// of arguments would then replace its command's description, so those have none.
#[derive(Subcommand)]
#[command(defer = true)]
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
    /// Run the control plane: network boot, a NoCloud datasource, nodes' reports, and the fleet page
    Serve(Box<Serve>),
    /// Show the fleet or one node, or wait for nodes as a gate in CI
    Status(Box<Status>),
    /// Print the logs of a node's failed steps and checks, from the control plane
    Logs {
        node: String,
        /// Only this step or check
        step: Option<String>,
        #[command(flatten)]
        server: Server,
    },
    /// Drop a node's record, so that it can enrol again after a reinstall
    Forget {
        node: String,
        #[command(flatten)]
        server: Server,
    },
    /// Install machines again at their next network boot, and let the new installations enrol
    Reinstall {
        #[arg(value_name = "NAME", required = true)]
        nodes: Vec<String>,
        /// Take that back
        #[arg(long)]
        cancel: bool,
        #[command(flatten)]
        server: Server,
    },
    /// Plan, apply or adopt Proxmox VMs and their cloud-init
    #[command(subcommand)]
    Pve(Box<Pve>),
}
