//! What the user asked to build.

use crate::model::Platform;
use pilotlight_source::files::SourceFile;
use pilotlight_source::yaml;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub input: Input,
    pub target: Target,
    /// Whether the user chose `target`. If not, a target that the inventory names wins over it.
    pub is_target_given: bool,
    /// Colon-separated.
    pub modules: Option<String>,
    pub library: Option<PathBuf>,
    pub user: Option<String>,
    pub group: Option<String>,
    pub ssh_pub_path: Option<PathBuf>,
    pub variables: Vec<Assignment>,
    pub servers: Servers,
    pub skip: Vec<String>,
    pub fail_fast: bool,
    pub instance_data: Option<PathBuf>,
    /// On Flatcar, write `/run` files at the first boot only, and keep no copy.
    pub first_boot_run_files: bool,
    pub agent: Option<AgentSource>,
    pub agent_binary: Option<PathBuf>,
    pub report_url: Option<WebUrl>,
    pub report_ca: Option<PathBuf>,
    /// Encrypt the secrets, and put a ticket in the place of the join token.
    pub seal: bool,
    /// Overrules `seal`, for a comparison that has to see the secrets.
    pub leaves_unsealed: bool,
    pub provider: Option<Provider>,
    /// A SOPS file.
    pub secrets: Option<PathBuf>,
    pub decryption: Decryption,
    /// Without one, a digest of the node.
    pub revision: Option<Revision>,
    /// The node is for a guest of `try`, so what an inventory says of its delivery does not apply.
    pub is_trial: bool,
    pub strict: bool,
    /// Whether the node notes which layer shadowed which.
    pub keeps_history: bool,
    /// Local scripts are not run, and a placeholder stands for the output of each.
    pub skips_local_scripts: bool,
    /// The artefact is printed inside a JSON object that describes it.
    pub is_described: bool,
    /// Standard output if there is none.
    pub output: Option<PathBuf>,
}

impl Request {
    /// Whether an index or a description tells of the build, with its revision and its secrets.
    pub(crate) fn is_listed(&self) -> bool {
        self.servers == Servers::All || self.is_described
    }
}

#[derive(Clone, Debug, Default)]
pub enum Input {
    /// `$CLOUD_PATH`, or else the built-in default.
    #[default]
    Default,
    Stdin,
    Path(PathBuf),
    /// With the directory that its relative paths start from.
    Read(SourceFile, PathBuf),
    /// The same, for a caller that has parsed its YAML already.
    Parsed(SourceFile, PathBuf, Arc<yaml::Document>),
}

impl From<PathBuf> for Input {
    fn from(path: PathBuf) -> Self {
        if path.as_os_str() == "-" { Self::Stdin } else { Self::Path(path) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Servers {
    #[default]
    Unspecified,
    Named(String),
    All,
    /// All, if the input has any.
    Any,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    CloudConfig,
    Butane,
    Ignition,
    Installimage,
    Script,
    Nocloud,
}

impl Target {
    pub(crate) const ALL: [Self; 6] = [
        Self::CloudConfig,
        Self::Butane,
        Self::Ignition,
        Self::Installimage,
        Self::Script,
        Self::Nocloud,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::CloudConfig => "cloud-config",
            Self::Butane => "butane",
            Self::Ignition => "ignition",
            Self::Installimage => "installimage",
            Self::Script => "script",
            Self::Nocloud => "nocloud",
        }
    }

    pub(crate) fn platform(self) -> Platform {
        match self {
            Self::CloudConfig | Self::Installimage | Self::Nocloud => Platform::CloudInit,
            Self::Butane | Self::Ignition => Platform::Flatcar,
            Self::Script => Platform::Script,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Hetzner,
    Aws,
    Gce,
    Azure,
    Openstack,
    Digitalocean,
}

impl Provider {
    pub(crate) const ALL: [Self; 6] =
        [Self::Hetzner, Self::Aws, Self::Gce, Self::Azure, Self::Openstack, Self::Digitalocean];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Hetzner => "hetzner",
            Self::Aws => "aws",
            Self::Gce => "gce",
            Self::Azure => "azure",
            Self::Openstack => "openstack",
            Self::Digitalocean => "digitalocean",
        }
    }
}

/// Where secrets are not decrypted, each has a stand-in that changes when it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Decryption {
    #[default]
    Needed,
    IfThereIsAKey,
    Never,
}

#[derive(Clone, Debug)]
pub struct Revision(pub(crate) String);

impl FromStr for Revision {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().is_empty() || text.len() > 128 || text.contains(char::is_control) {
            return Err("use one line of 1 to 128 bytes, such as a commit's hash");
        }
        Ok(Self(text.to_owned()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AgentSource {
    None,
    Baked,
    Embed,
    Url(WebUrl),
}

impl FromStr for AgentSource {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "none" => Ok(Self::None),
            "baked" => Ok(Self::Baked),
            "embed" => Ok(Self::Embed),
            _ => text
                .parse()
                .map(Self::Url)
                .map_err(|_| "use none, baked, embed, or an http:// or https:// URL"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WebUrl(pub(crate) String);

impl FromStr for WebUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let has_host =
            pilotlight_system::http::authority(text).is_some_and(|(host, _)| !host.is_empty());
        let is_valid =
            has_host && text.starts_with("http") && text.chars().all(|c| c.is_ascii_graphic());
        is_valid.then(|| Self(text.to_owned())).ok_or("use an http:// or https:// URL with a host")
    }
}

/// `NAME=VALUE`.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub(crate) name: String,
    pub(crate) value: String,
}

impl FromStr for Assignment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
        Ok(Self { name: name.to_owned(), value: value.to_owned() })
    }
}
