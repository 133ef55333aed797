//! The one model of a node. Inputs build it, and targets read it.

pub mod agent;
pub mod device;
pub mod environment;
pub use pilotlight_source::fields;
pub mod history;
pub mod interpreter;
pub mod keys;
pub mod password;
pub mod plan;
pub mod template;
pub mod users;
mod validate;

pub use validate::validate;

use environment::Environment;
use pilotlight_protocol::file::{AccountName, BadMode, Mode, NodePath, Owner};
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::location::Location;
use pilotlight_source::ssh_key::SshKey;
use pilotlight_source::yaml::{Mapping, Yaml};
use std::net::IpAddr;
use std::time::Duration;

#[derive(Clone)]
pub struct Node {
    /// The input as a whole.
    pub at: Location,
    /// In the order in which they are written.
    pub files: Vec<File>,
    pub environment: Environment,
    pub nameservers: Vec<IpAddr>,
    pub root_keys: Vec<SshKey>,
    /// The remaining cloud-config keys.
    pub settings: Mapping,
    /// Keys that the input's format implies and its author didn't write. `settings` comes first.
    pub defaults: Mapping,
    pub template: template::Template,
    pub history: history::History,
}

impl Node {
    pub fn empty(at: &Location) -> Self {
        Self {
            at: at.clone(),
            files: Vec::new(),
            environment: Environment::default(),
            nameservers: Vec::new(),
            root_keys: Vec::new(),
            settings: Mapping::default(),
            defaults: Mapping::default(),
            template: template::Template::default(),
            history: history::History::default(),
        }
    }

    /// Keeps netplan files out of `/etc`, where they would replace the working network untested.
    pub fn hold_netplan_files(&mut self) {
        for file in self.files.iter_mut().filter(|file| file.is_netplan()) {
            file.held_at = Some(NodePath::own(&format!("netplan/{}", file.path.name())));
        }
    }
}

#[derive(Clone, Debug)]
pub struct File {
    pub path: NodePath,
    pub content: Vec<u8>,
    pub mode: Mode,
    pub owner: Owner,
    pub append: bool,
    /// Written after users and packages.
    pub defer: bool,
    /// cloud-config's `source`: a URL to try before `content`.
    pub download: Option<Yaml>,
    /// The content stood as plain text in a cloud-config, where substitutions reach it.
    pub inline: bool,
    /// Where it waits until the agent has tried it, if it is a netplan file.
    pub held_at: Option<NodePath>,
    pub execution: Execution,
    pub at: Location,
    /// Where it was written, relative to the config, so that output is the same in any checkout.
    pub source: String,
}

impl File {
    /// A root-owned file that is only written.
    pub fn plain(path: NodePath, content: impl Into<Vec<u8>>, mode: Mode, at: &Location) -> Self {
        Self {
            path,
            content: content.into(),
            mode,
            owner: Owner::root(),
            append: false,
            defer: false,
            download: None,
            inline: false,
            held_at: None,
            execution: Execution::default(),
            at: at.clone(),
            source: String::new(),
        }
    }

    /// Where `content` goes on the node.
    pub fn written_path(&self) -> &NodePath {
        self.execution.generator.as_ref().unwrap_or(self.finished_path())
    }

    pub fn written_mode(&self) -> Mode {
        if self.execution.generator.is_some() { Mode::PRIVATE_EXECUTABLE } else { self.mode }
    }

    /// Root runs a staged script, so it stays root's, unless it is in a home: there the directories
    /// that are made for it have to be the user's.
    pub fn written_owner(&self) -> Owner {
        let is_staged = self.execution.generator.is_some() && !self.path.is_within("/home");
        if is_staged { Owner::root() } else { self.owner.clone() }
    }

    /// The file as it is first written: a generator's script, or a held netplan file.
    pub fn as_written(&self) -> Self {
        Self {
            path: self.written_path().clone(),
            mode: self.written_mode(),
            owner: self.written_owner(),
            ..self.clone()
        }
    }

    /// Where it is once any generator has run.
    pub fn finished_path(&self) -> &NodePath {
        self.held_at.as_ref().unwrap_or(&self.path)
    }

    pub fn is_netplan(&self) -> bool {
        self.path.parents().next() == Some("/etc/netplan") && self.path.name().ends_with(".yaml")
    }
}

/// Whether and how a file runs on the node.
#[derive(Clone, Debug, Default)]
pub struct Execution {
    /// The content is a script, staged at this path, that prints the real content.
    pub generator: Option<NodePath>,
    /// The finished file runs once.
    pub run: bool,
    pub timeout: Option<Duration>,
    pub retries: u32,
}

pub fn parse_path(path: &str, at: &Location) -> Result<NodePath, Diagnostic> {
    NodePath::try_from(path.to_owned()).map_err(|problem| {
        let fix = "use a plain absolute path, such as /etc/app/app.conf";
        Diagnostic::error(Code::BadPath, at, format!("the path {path:.200} {problem}"), fix)
    })
}

pub fn parse_owner(owner: &str, at: &Location) -> Result<Owner, Diagnostic> {
    Owner::parse(owner).map_err(|problem| {
        let fix = "write it as user:group, such as root:root";
        Diagnostic::error(Code::BadOwner, at, format!("`{owner:.80}` is no owner: {problem}"), fix)
    })
}

pub fn parse_account(name: &str, at: &Location) -> Result<AccountName, Diagnostic> {
    AccountName::try_from(name.to_owned()).map_err(|problem| {
        let message = format!("`{name:.80}` is no user or group name: {problem}");
        Diagnostic::error(Code::BadName, at, message, "use a name such as deploy")
    })
}

pub fn bad_mode(mode: &str, at: &Location) -> Diagnostic {
    Diagnostic::error(
        Code::BadMode,
        at,
        format!("`{mode:.20}` is no mode: {BadMode}"),
        "write it like 0644",
    )
}
