//! The arguments of the commands that ask the control plane.

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, Args, ValueEnum};
use pilotlight_system::duration;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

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
#[command(group = ArgGroup::new("gate").args(["wait", "expect", "revision"]).multiple(true))]
pub struct Status {
    /// Show this node's steps and log
    #[arg(conflicts_with = "gate")]
    pub node: Option<String>,
    #[command(flatten)]
    pub server: Server,
    /// Print the Reports as JSON
    #[arg(long)]
    pub json: bool,
    /// Print the nodes for another program
    #[arg(long, conflicts_with_all = ["json", "history"])]
    pub format: Option<Format>,
    /// Show the last 100 verdicts of the node, or of the fleet
    #[arg(long, conflicts_with = "gate")]
    pub history: bool,
    /// Wait for verdicts, and exit 0 only if every expected node succeeded
    #[arg(long)]
    pub wait: bool,
    /// The nodes that have to succeed, by name or as in 'web-*' [default: the index's, or all that the server knows]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub expect: Vec<String>,
    /// Count only reports of this revision, or of the builds in this index.json of `build --all-servers`
    #[arg(long, value_name = "TEXT|INDEX", value_parser = NonEmptyStringValueParser::new())]
    pub revision: Option<String>,
    /// Count only a report from the machine that has this instance id
    #[arg(long, value_name = "ID", requires = "expect", value_parser = NonEmptyStringValueParser::new())]
    pub instance_id: Option<String>,
    /// Let this verdict pass too
    #[arg(long, value_name = "VERDICT", requires = "gate")]
    pub accept: Option<Accept>,
    /// Stop waiting as soon as one node cannot pass
    #[arg(long, requires = "wait")]
    pub fail_fast: bool,
    /// Such as 600, 90s or 10m
    #[arg(long, value_name = "T", default_value = "30m", requires = "wait", value_parser = duration::parse)]
    pub timeout: Duration,
    /// Count no report that is older than this when the wait begins, as it may be of an earlier install
    #[arg(long, value_name = "T", requires = "wait", value_parser = duration::parse)]
    pub max_age: Option<Duration>,
    /// Count no report from before this UTC time, such as 2026-01-02T03:04:05Z
    #[arg(long, value_name = "TIME", requires = "wait", conflicts_with = "max_age", value_parser = humantime::parse_rfc3339)]
    pub since: Option<SystemTime>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// An inventory, with a group for each verdict
    Ansible,
    /// The nodes' SSH host keys
    KnownHosts,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Accept {
    Degraded,
}
