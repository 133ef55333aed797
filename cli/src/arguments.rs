//! The command line.

use clap::{Args, Parser, Subcommand};
use pilotlight_compiler::{
    AgentSource, Assignment, Input, Provider, Request, Servers, Target, WebUrl,
};
use pilotlight_server::Options;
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
    /// Compile a node to a first-boot format
    Build(Box<Build>),
    /// Convert cloud-config to Butane for Flatcar
    Transpile(Box<Transpile>),
    /// Run the control plane: a NoCloud datasource, nodes' reports, and the fleet page
    Serve(Box<Options>),
    /// Show the fleet or one node, or wait for nodes as a gate in CI
    Status(Status),
    /// Plan, apply or adopt Proxmox VMs and their cloud-init
    #[command(subcommand)]
    Pve(Box<pilotlight_proxmox::Command>),
    /// Drop a node's record, so that it can enrol again after a reinstall
    Forget {
        node: String,
        #[command(flatten)]
        server: Server,
    },
}

#[derive(Args)]
pub struct Build {
    /// A config directory, cluster spec, provider config or cloud-config file, or - for stdin
    /// [default: $CLOUD_PATH, else the built-in Docker base]
    input: Option<PathBuf>,
    /// The format to write
    #[arg(long, value_enum, default_value_t, requires_if("nocloud", "output"))]
    target: Target,
    /// Modules from cloud.d/, strongest first [default: $CLOUD_PATHD]
    #[arg(long, value_name = "A:B")]
    modules: Option<String>,
    /// A directory whose cloud.d/ holds shared modules [default: $CLOUD_PATH_LIB]
    #[arg(long, value_name = "DIR")]
    library: Option<PathBuf>,
    /// The login user, and the files' default owner [default: $CLOUD_USER, else root]
    #[arg(long)]
    user: Option<String>,
    /// The files' default group [default: $CLOUD_GROUP, else root]
    #[arg(long)]
    group: Option<String>,
    /// A directory of *.pub keys to let in [default: $CLOUD_PATH_PUB, else ~/.ssh]
    #[arg(long, value_name = "DIR")]
    ssh_pub_path: Option<PathBuf>,
    /// Set CLOUD_ENV_NAME; give secrets in the environment instead
    #[arg(long = "env", value_name = "NAME=VALUE")]
    variables: Vec<Assignment>,
    /// Build for this server of the spec
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Build for every server of the spec, into the directory that -o names
    #[arg(long, conflicts_with = "server", requires = "output")]
    all_servers: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct Transpile {
    /// A cloud-config file or a config directory
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// Run no further step after one fails
    #[arg(long)]
    fail_fast: bool,
    /// What runs the steps: none (plain shell), or the agent: baked into the image, embed, or a URL
    /// [default: embed for installimage, else none]
    #[arg(long, value_name = "SOURCE")]
    agent: Option<AgentSource>,
    /// The agent to embed, or whose hash pins the URL [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    agent_binary: Option<PathBuf>,
    /// The control plane that the agent reports to, and keeps reachable when it changes the network
    #[arg(long, value_name = "URL")]
    report_url: Option<WebUrl>,
    /// The certificate of the private authority behind an https:// --report-url
    #[arg(long, value_name = "FILE", requires = "report_url")]
    report_ca: Option<PathBuf>,
    /// Render Jinja now, with this instance-data.json
    #[arg(long, value_name = "FILE")]
    instance_data: Option<PathBuf>,
    /// On Flatcar, write /run files at the first boot only, and remove their stored copies
    #[arg(long)]
    first_boot_run_files: bool,
    /// Enforce this cloud's size limit, and compress if that is needed
    #[arg(long, value_enum)]
    provider: Option<Provider>,
    /// Leave out a key, such as packages or coreos.fleet
    #[arg(long, value_name = "KEY")]
    skip: Vec<String>,
    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,
    /// Write here, atomically, and not to stdout
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
}

/// The admin token comes from PILOTLIGHT_ADMIN_TOKEN.
#[derive(Args)]
pub struct Server {
    /// The control plane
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
    #[arg(long, value_name = "T", default_value = "30m", requires = "wait", value_parser = pilotlight_shared::duration::parse)]
    pub timeout: Duration,
}

impl From<Build> for Request {
    fn from(build: Build) -> Self {
        let servers = match build.server {
            Some(name) => Servers::Named(name),
            None if build.all_servers => Servers::All,
            None => Servers::Unspecified,
        };
        Self {
            input: build.input.map(Input::from).unwrap_or_default(),
            target: build.target,
            modules: build.modules,
            library: build.library,
            user: build.user,
            group: build.group,
            ssh_pub_path: build.ssh_pub_path,
            variables: build.variables,
            servers,
            ..build.common.into()
        }
    }
}

impl From<Transpile> for Request {
    fn from(transpile: Transpile) -> Self {
        Self { input: transpile.file.into(), target: Target::Butane, ..transpile.common.into() }
    }
}

impl From<Common> for Request {
    fn from(common: Common) -> Self {
        Self {
            skip: common.skip,
            fail_fast: common.fail_fast,
            instance_data: common.instance_data,
            first_boot_run_files: common.first_boot_run_files,
            agent: common.agent,
            agent_binary: common.agent_binary,
            report_url: common.report_url,
            report_ca: common.report_ca,
            provider: common.provider,
            strict: common.strict,
            output: common.output,
            ..Self::default()
        }
    }
}
