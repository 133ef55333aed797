//! The one model of a node. Each key of a `Document` is parsed here, once, into the type of its
//! topic, and the topic's rules stand beside that type. Every target and every check reads these
//! types, so one mistake gets one answer.

pub mod accounts;
pub mod agent;
pub mod apt;
pub mod certificates;
pub mod commands;
pub mod coreos;
pub mod device;
pub mod disks;
pub mod document;
pub mod environment;
pub mod files;
pub mod groups;
pub mod growth;
pub mod hash;
pub mod history;
pub mod interpreter;
pub mod key;
pub mod keys;
#[cfg(test)]
mod keys_page;
pub mod mounts;
pub mod names;
pub mod other_shapes;
pub mod own;
pub mod packages;
mod partition_types;
pub mod passwords;
pub mod platform;
pub mod power;
pub mod problems;
pub mod shape;
pub mod source;
pub mod ssh;
pub mod support;
pub mod swap;
pub mod system;
pub mod template;
pub mod time;
pub mod unit_name;
pub mod user;
pub mod users;
pub mod write_files;

pub use document::Document;
pub use files::File;
pub use platform::Platform;
pub use problems::Problems;

use document::Settings;
use history::History;
use pilotlight_source::fields::Fields;
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::{Located, Location};

/// A node has the keys that its platform supports. Any other has been refused, or is passed on to
/// cloud-init as it was written.
pub struct Node {
    /// The input as a whole.
    pub at: Location,
    /// In the order in which they are written.
    pub files: Vec<File>,
    pub environment: environment::Environment,
    pub template: template::Template,
    pub commands: commands::Commands,
    pub users: users::Users,
    pub groups: Vec<groups::Group>,
    pub passwords: passwords::Passwords,
    pub ssh: ssh::Ssh,
    pub disks: disks::Disks,
    pub growth: growth::Growth,
    pub mounts: Option<Located<Vec<mounts::Entry>>>,
    pub swap: Option<swap::Swap>,
    pub packages: packages::Packages,
    pub apt: apt::Apt,
    pub names: names::Names,
    pub time: time::Time,
    pub system: system::System,
    pub certificates: certificates::Certificates,
    pub power: Option<power::Power>,
    pub coreos: Option<coreos::Coreos>,
    pub own: own::Own,
    /// A config directory's, for a NoCloud seed.
    pub network_config: Option<SourceFile>,
    /// The fields that cloud-init knows and we do not model, such as `users.doas`.
    pub unmodelled: Vec<Located<String>>,
}

impl Node {
    /// The entries of `coreos.units`.
    pub fn coreos_units(&self) -> impl Iterator<Item = &coreos::Unit> {
        self.coreos.iter().flat_map(|coreos| &coreos.units).flat_map(|units| &units.value)
    }
}

pub struct Parsed {
    pub node: Node,
    pub problems: Problems,
    /// The YAML that the node was read from. No lowering sees it.
    pub settings: Settings,
    pub history: History,
}

pub fn parse(document: Document, platform: Platform) -> Parsed {
    let Document {
        at,
        files,
        environment,
        nameservers,
        root_keys,
        settings,
        defaults,
        template,
        network_config,
        history,
    } = document;
    let settings = Settings::new(settings, defaults, platform);
    let mut problems = Problems::default();
    let supported = support::supported_keys(&settings, platform, &mut problems);
    if platform == Platform::Flatcar && template.has_placeholders() {
        support::refuse_unfillable(&supported, &mut problems.refused);
    }
    let top = &Fields::new(Some(&supported), "cloud-config", &at);
    let is_coreos = settings.written.entry("coreos").is_some();

    let aliases = device::Aliases::parse(top, &mut problems);
    let commands = commands::parse(top, &mut problems);
    let node = Node {
        own: own::parse(top, &commands, &mut problems),
        commands,
        users: users::parse(top, is_coreos, &mut problems),
        groups: groups::parse(top, &mut problems),
        passwords: passwords::parse(top, &mut problems),
        ssh: ssh::parse(top, root_keys, &mut problems),
        disks: disks::parse(top, &aliases, &mut problems),
        growth: growth::parse(top),
        mounts: mounts::parse(top, &aliases, &mut problems),
        swap: swap::parse(top, &mut problems),
        packages: packages::parse(top, &mut problems),
        apt: apt::parse(top, &mut problems),
        names: names::parse(top, nameservers, &mut problems),
        time: time::parse(top, &files, &mut problems),
        system: system::parse(top, &mut problems),
        certificates: certificates::parse(top, &mut problems),
        power: power::parse(top, &mut problems),
        coreos: coreos::parse(top, &mut problems),
        unmodelled: std::mem::take(&mut problems.unmodelled),
        at: at.clone(),
        files,
        environment,
        template,
        network_config,
    };
    if platform != Platform::CloudInit {
        // The table calls each of these keys converted, so one that no topic has read would be lost.
        top.refuse_unasked(&mut problems.refused);
    }
    accounts::check(&node.users, &node.groups, &node.commands, &mut problems);
    files::check(&node.files, &node.users, &node.at, &mut problems.refused);
    node.environment.check(&mut problems.refused);
    Parsed { node, problems, settings, history }
}
