//! The arguments that say which node is meant, and how it is built.

use super::choices::{Provider, Target};
use clap::Args;
use pilotlight_compiler::{AgentSource, Assignment, Input, Request, Revision, Servers, WebUrl};
use std::path::PathBuf;

#[derive(Args)]
pub struct Build {
    /// A config directory, inventory, cluster spec, provider config or user-data in any form, or - for stdin
    /// [default: $CLOUD_PATH, else the built-in Docker base]
    input: Option<PathBuf>,
    /// The format to write [default: what the inventory says, else cloud-config]
    #[arg(long, value_enum, requires_if("nocloud", "output"))]
    target: Option<Target>,
    #[command(flatten)]
    layers: Layers,
    /// Build for every machine of the inventory or spec, into the directory that -o names
    #[arg(long, conflicts_with = "server", requires = "output")]
    all_servers: bool,
    /// Print the artefact inside a JSON object, with its revision and the warnings
    #[arg(long, conflicts_with = "output")]
    json: bool,
    #[command(flatten)]
    content: Content,
    #[command(flatten)]
    delivery: Delivery,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
pub struct Transpile {
    /// User-data in any form, or a config directory
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    content: Content,
    #[command(flatten)]
    delivery: Delivery,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
pub struct Layers {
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
    /// The SOPS file that `{secret: NAME}` reads from [default: what the inventory says]
    #[arg(long, value_name = "FILE")]
    secrets: Option<PathBuf>,
    /// This machine of the inventory or spec
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
}

#[derive(Args)]
pub struct Content {
    /// Run no further step after one fails
    #[arg(long)]
    fail_fast: bool,
    /// Render Jinja now, with this instance-data.json
    #[arg(long, value_name = "FILE")]
    instance_data: Option<PathBuf>,
    /// On Flatcar, write /run files at the first boot only, and remove their stored copies
    #[arg(long)]
    first_boot_run_files: bool,
    /// Leave out a key, such as packages or coreos.fleet
    #[arg(long, value_name = "KEY")]
    skip: Vec<String>,
    /// What the agent reports as this build's revision [default: a digest of the node]
    #[arg(long, value_name = "TEXT")]
    revision: Option<Revision>,
}

#[derive(Args)]
pub struct Delivery {
    /// What runs the steps: none (plain shell), or the agent: baked into the image, embed, or a URL
    /// [default: embed for installimage, else none]
    #[arg(long, value_name = "SOURCE")]
    agent: Option<AgentSource>,
    /// The agent to embed, or whose hash pins the URL [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    agent_binary: Option<PathBuf>,
    /// The control plane that the agent reports to, with $PILOTLIGHT_JOIN_TOKEN, and keeps reachable when it changes the network
    #[arg(long, value_name = "URL")]
    report_url: Option<WebUrl>,
    /// The certificate of the private authority behind an https:// --report-url
    #[arg(long, value_name = "FILE", requires = "report_url")]
    report_ca: Option<PathBuf>,
    /// Encrypt the secrets with $PILOTLIGHT_SEAL_KEY, so that only the first node to boot the output gets them
    #[arg(long)]
    seal: bool,
    /// Enforce this cloud's size limit, and compress if that is needed
    #[arg(long, value_enum)]
    provider: Option<Provider>,
}

#[derive(Args)]
struct Output {
    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,
    /// Write here, atomically, and not to stdout
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
}

pub fn with_target(target: Option<Target>, request: Request) -> Request {
    Request {
        target: target.unwrap_or_default().into(),
        is_target_given: target.is_some(),
        ..request
    }
}

impl Layers {
    pub fn onto(self, request: Request) -> Request {
        let Self { modules, library, user, group, ssh_pub_path, variables, secrets, server } = self;
        let servers = server.map_or(request.servers.clone(), Servers::Named);
        Request {
            modules,
            library,
            user,
            group,
            ssh_pub_path,
            variables,
            secrets,
            servers,
            ..request
        }
    }
}

impl Content {
    pub fn onto(self, request: Request) -> Request {
        let Self { fail_fast, instance_data, first_boot_run_files, skip, revision } = self;
        Request { fail_fast, instance_data, first_boot_run_files, skip, revision, ..request }
    }
}

impl Delivery {
    pub fn onto(self, request: Request) -> Request {
        let Self { agent, agent_binary, report_url, report_ca, seal, provider } = self;
        let provider = provider.map(Into::into);
        Request { agent, agent_binary, report_url, report_ca, seal, provider, ..request }
    }
}

impl From<Output> for Request {
    fn from(Output { strict, output }: Output) -> Self {
        Self { strict, output, ..Self::default() }
    }
}

impl From<Build> for Request {
    fn from(
        Build { input, target, layers, all_servers, json, content, delivery, output }: Build,
    ) -> Self {
        let servers = if all_servers { Servers::All } else { Servers::Unspecified };
        let input = input.map(Input::from).unwrap_or_default();
        let request =
            with_target(target, Self { input, servers, is_described: json, ..output.into() });
        layers.onto(content.onto(delivery.onto(request)))
    }
}

impl From<Transpile> for Request {
    fn from(Transpile { file, content, delivery, output }: Transpile) -> Self {
        content.onto(delivery.onto(Self {
            input: file.into(),
            target: Target::Butane.into(),
            is_target_given: true,
            ..output.into()
        }))
    }
}
