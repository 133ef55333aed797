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
    #[command(after_help = "Example:\n  pilotlight init fleet")]
    Init {
        #[arg(value_name = "DIR")]
        directory: PathBuf,
    },
    /// Turn user-data into a config directory
    #[command(after_help = "Example:\n  pilotlight import user-data.yaml -o node")]
    Import {
        /// A cloud-config, a script or a MIME message, or - for stdin
        file: PathBuf,
        /// A directory that is new or empty
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
    },
    /// Compile a node to a first-boot format
    #[command(
        after_help = "Examples:\n  pilotlight build node --provider hetzner -o user-data\n  pilotlight build inventory.yaml --all-servers -o out"
    )]
    Build(Box<Build>),
    /// Convert cloud-config to Butane for Flatcar
    #[command(after_help = "Example:\n  pilotlight transpile worker.yaml -o worker.bu")]
    Transpile(Box<Transpile>),
    /// Find the mistakes in a config, without running any of it
    #[command(after_help = "Example:\n  pilotlight check user-data.yaml node")]
    Check(Box<Check>),
    /// Show the final node: where each part came from, what it costs and when it runs
    #[command(after_help = "Example:\n  pilotlight explain node /etc/nginx")]
    Explain(Box<Explain>),
    /// Compare two inputs or built artefacts by meaning
    #[command(after_help = "Example:\n  pilotlight diff old/node node --modules monitoring")]
    Diff(Box<Diff>),
    /// Boot a config in a throwaway local guest, and print its Report
    #[command(
        after_help = "Examples:\n  pilotlight try user-data.yaml --network\n  pilotlight try node --image debian.qcow2 --disk 10G"
    )]
    Try(Box<Try>),
    /// Run a language server, which shows check's findings in your editor as you type
    #[command(after_help = "Example:\n  pilotlight lsp")]
    Lsp {
        /// Some editors pass this, and it is the only way there is
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Run the control plane: network boot, a NoCloud datasource, nodes' reports, and the fleet page
    #[command(after_help = "Example:\n  pilotlight serve --inventory inventory.yaml")]
    Serve(Box<Serve>),
    /// Show the fleet or one node, or wait for nodes as a gate in CI
    #[command(
        after_help = "Examples:\n  pilotlight status web-1\n  pilotlight status --wait --expect web-1,web-2 --timeout 20m"
    )]
    Status(Box<Status>),
    /// Print the logs of a node's failed steps and checks, from the control plane
    #[command(after_help = "Example:\n  pilotlight logs web-1 runcmd")]
    Logs {
        node: String,
        /// Only this step or check
        step: Option<String>,
        #[command(flatten)]
        server: Server,
    },
    /// Drop a node's record, so that it can enrol again after a reinstall
    #[command(after_help = "Example:\n  pilotlight forget web-1")]
    Forget {
        node: String,
        #[command(flatten)]
        server: Server,
    },
    /// Install machines again at their next network boot, and let the new installations enrol
    #[command(after_help = "Example:\n  pilotlight reinstall web-1 web-2")]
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
    #[command(after_help = "Example:\n  pilotlight pve plan clusters/prod")]
    Pve(Box<Pve>),
}
