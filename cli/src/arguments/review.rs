//! The arguments of the commands that look at a node before it boots.

use super::choices::{Format, Target};
use super::node::{Content, Delivery, Layers, with_target};
use clap::{Args, ValueEnum};
use pilotlight_compiler::Request;
use pilotlight_source::diagnostic::Code;
use std::path::PathBuf;

#[derive(Args)]
#[command(next_help_heading = "As for build")]
pub struct Node {
    /// Run the config's local scripts (`execute: true`), as build does
    #[arg(long)]
    run_scripts: bool,
    #[command(flatten)]
    layers: Layers,
    #[command(flatten)]
    content: Content,
    #[command(flatten)]
    delivery: Delivery,
}

impl Node {
    pub fn request(self, target: Option<Target>) -> Request {
        let request = Request { skips_local_scripts: !self.run_scripts, ..Request::default() };
        let request = with_target(target, request);
        self.layers.onto(self.content.onto(self.delivery.onto(request)))
    }
}

#[derive(Args)]
#[group(skip)]
pub struct Check {
    #[command(flatten)]
    pub options: CheckOptions,
    /// Check every machine, as is the default
    #[arg(long, conflicts_with = "server")]
    pub all_servers: bool,
    /// The format that the node will get [default: what the inventory says, else cloud-config]
    #[arg(long, value_enum)]
    pub target: Option<Target>,
    #[command(flatten)]
    pub node: Node,
}

#[derive(Args)]
pub struct CheckOptions {
    /// Config directories, inventories, specs, user-data, seeds and Terraform templates, or - for stdin
    #[arg(value_name = "INPUT", required_unless_present = "snippets")]
    inputs: Vec<PathBuf>,
    /// A directory of snippets for `serve`, checked one by one and as they merge
    #[arg(long, value_name = "DIR")]
    snippets: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Report nothing of this code
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    allow: Vec<Code>,
    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,
    /// Pass over files that are no user-data, inventory or part of a config directory
    #[arg(long)]
    skip_unrelated: bool,
}

impl From<CheckOptions> for pilotlight_compiler::Check {
    fn from(
        CheckOptions { inputs, snippets, format, json, allow, strict, skip_unrelated }: CheckOptions,
    ) -> Self {
        let format = if json { Format::Json } else { format };
        Self {
            inputs,
            snippets,
            format: format.into(),
            allow,
            strict,
            skips_unrelated: skip_unrelated,
        }
    }
}

#[derive(Args)]
pub struct Explain {
    /// A config directory, inventory, spec or user-data in any form
    #[arg(required_unless_present = "snippets")]
    pub input: Option<PathBuf>,
    /// Show only this file or directory of the node, or this key, package or step
    pub path: Option<String>,
    /// Print the cloud-config that a profile's snippets merge into
    #[arg(long, value_name = "DIR", conflicts_with_all = ["input", "json"])]
    pub snippets: Option<PathBuf>,
    /// The format that the node will get [default: what the inventory says, else cloud-config]
    #[arg(long, value_enum)]
    pub target: Option<Target>,
    /// Print JSON, which also has each part's file and line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub node: Node,
}

#[derive(Args)]
pub struct Diff {
    /// An input, or anything that build wrote
    #[arg(value_name = "A")]
    pub old: PathBuf,
    /// The same
    #[arg(value_name = "B")]
    pub new: PathBuf,
    /// The format that inputs are built to [default: that of the other side, else cloud-config]
    #[arg(long, value_enum)]
    pub target: Option<Target>,
    /// Compare every machine [default: if both sides have machines]
    #[arg(long, conflicts_with = "server")]
    pub all_servers: bool,
    /// Exit 3 if they differ
    #[arg(long)]
    pub detailed_exit_code: bool,
    #[command(flatten)]
    pub node: Node,
}

#[derive(Args)]
pub struct Try {
    /// A config directory, inventory, spec or user-data in any form
    input: PathBuf,
    /// What provisions the guest [default: what suits the inventory's target, else cloud-config]
    #[arg(long, value_enum)]
    target: Option<Provisioner>,
    #[command(flatten)]
    trial: super::trial::Trial,
    /// The agent for the guest [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    agent_binary: Option<PathBuf>,
    /// Seal the secrets, and have the guest get its key from a control plane of its own
    #[arg(long)]
    seal: bool,
    #[command(flatten, next_help_heading = "As for build")]
    layers: Layers,
    #[command(flatten)]
    content: Content,
}

#[derive(Clone, Copy, ValueEnum)]
enum Provisioner {
    /// Real cloud-init, on Debian or on --image
    CloudConfig,
    /// Real Ignition, on a Debian that is made like Flatcar, or on --image
    Ignition,
}

impl Try {
    pub fn split(self) -> (Request, pilotlight_guest::Trial) {
        let target = self.target.map(|provisioner| match provisioner {
            Provisioner::CloudConfig => Target::CloudConfig,
            Provisioner::Ignition => Target::Ignition,
        });
        let request = Request {
            input: self.input.into(),
            agent_binary: self.agent_binary,
            seal: self.seal,
            ..Request::default()
        };
        let request = with_target(target, request);
        (self.layers.onto(self.content.onto(request)), self.trial.into())
    }
}
