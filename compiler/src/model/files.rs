//! The files of a node, wherever they were declared.

use super::users::Users;
use crate::limits;
use bytes::Bytes;
use pilotlight_protocol::file::{BadMode, Mode, NodePath, OWN_DIRECTORY, Owner};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, nearest};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct File {
    pub path: NodePath,
    /// Lowering copies files, and the copies share this.
    pub content: Bytes,
    pub mode: Mode,
    pub owner: Owner,
    pub append: bool,
    /// Written after users and packages.
    pub defer: bool,
    /// cloud-config's `source`: a URL to try before `content`.
    pub download: Option<Box<Download>>,
    /// The content stood as plain text in a cloud-config, where substitutions reach it.
    pub inline: bool,
    /// Where it waits until the agent has tried it, if it is a netplan file.
    pub held_at: Option<NodePath>,
    pub execution: Execution,
    pub at: Location,
    /// Where the content stands, if it is one field of the entry at `at`.
    pub content_at: Option<Box<Location>>,
    /// Where it was written, relative to the config, so that output is the same in any checkout.
    pub source: String,
}

impl File {
    /// A root-owned file that is only written.
    pub fn plain(path: NodePath, content: impl Into<Vec<u8>>, mode: Mode, at: &Location) -> Self {
        Self {
            path,
            content: Bytes::from(content.into()),
            mode,
            owner: Owner::root(),
            append: false,
            defer: false,
            download: None,
            inline: false,
            held_at: None,
            execution: Execution::default(),
            at: at.clone(),
            content_at: None,
            source: String::new(),
        }
    }

    /// A place in the content is `within` this.
    pub fn text_at(&self) -> &Location {
        self.content_at.as_deref().unwrap_or(&self.at)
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
        let mut written = self.clone();
        if self.held_at.is_some() || self.execution.generator.is_some() {
            written.path = self.written_path().clone();
            written.mode = self.written_mode();
            written.owner = self.written_owner();
        }
        written
    }

    /// Where it is once any generator has run.
    pub fn finished_path(&self) -> &NodePath {
        self.held_at.as_ref().unwrap_or(&self.path)
    }

    /// Whether a step runs it, as a script or as a generator.
    pub fn runs(&self) -> bool {
        self.execution.run || self.execution.generator.is_some()
    }

    pub fn is_netplan(&self) -> bool {
        self.path.parents().next() == Some("/etc/netplan") && self.path.name().ends_with(".yaml")
    }
}

#[derive(Clone, Debug)]
pub struct Download {
    /// For the cloud-config emitter alone, since cloud-init takes more than `request` holds.
    pub as_written: Yaml,
    /// Or else why only cloud-init could make the request.
    pub request: Result<HttpRequest, Vec<Diagnostic>>,
}

#[derive(Clone, Debug)]
pub struct HttpRequest {
    pub url: String,
    /// Each as `Name: value`.
    pub headers: Vec<String>,
}

/// Whether and how a file runs on the node.
#[derive(Clone, Debug, Default)]
pub struct Execution {
    /// The content is a script, staged at this path, that prints the real content.
    pub generator: Option<NodePath>,
    /// The finished file runs once.
    pub run: bool,
    pub turn: Turn,
    pub timeout: Option<Duration>,
    pub retries: u32,
}

/// When a file runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Turn {
    #[default]
    BeforeRuncmd,
    AfterRuncmd,
    EveryBoot,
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

pub fn bad_mode(mode: &str, at: &Location) -> Diagnostic {
    Diagnostic::error(
        Code::BadMode,
        at,
        format!("`{mode:.20}` is no mode: {BadMode}"),
        "write it like 0644",
    )
}

/// Keeps netplan files out of `/etc`, where they would replace the working network untested.
pub fn hold_netplan_files(files: &mut [File]) {
    for file in files {
        if file.is_netplan() {
            file.held_at = Some(NodePath::own(&format!("netplan/{}", file.path.name())));
        }
    }
}

pub fn collision(path: &NodePath, at: &Location, other: &Location) -> Diagnostic {
    let fix = "keep one of the two, or give the later one `append: true`";
    Diagnostic::error(Code::PathConflict, at, format!("{path} is also written by {other}"), fix)
}

pub fn check(files: &[File], users: &Users, at: &Location, found: &mut Diagnostics) {
    check_paths(files, found);
    check_owners(files, users, found);
    if files.iter().filter(|file| file.runs()).count() > limits::SCRIPTS {
        let message = format!("over {} files run on the node", limits::SCRIPTS);
        found.error(Code::Limit, at, message, "join some of the scripts");
    }
}

fn check_paths(files: &[File], found: &mut Diagnostics) {
    let mut by_path: HashMap<&str, &File> = HashMap::with_capacity(files.len());
    for file in files {
        for path in std::iter::once(&file.path).chain(&file.execution.generator) {
            if let Some(earlier) = by_path.insert(path.as_str(), file)
                && !file.append
            {
                found.push(collision(path, &file.at, &earlier.at));
            }
        }
    }
    // Files come directory by directory, so each directory is mostly looked up once.
    let (mut directory, mut file_above) = (None, None);
    for file in files {
        let path = &file.path;
        if path.parents().next() != directory {
            directory = path.parents().next();
            file_above = path.parents().find_map(|parent| by_path.get(parent));
        }
        if let Some(parent) = file_above {
            let message =
                format!("{path} lies beneath {}, which {} makes a file", parent.path, parent.at);
            found.error(Code::PathConflict, &file.at, message, "rename one of the two");
        }
        let is_above_ours =
            OWN_DIRECTORY.strip_prefix(path.as_str()).is_some_and(|rest| rest.starts_with('/'));
        if path.is_within(OWN_DIRECTORY) || is_above_ours {
            let message = format!("{path} collides with {OWN_DIRECTORY}, which is reserved");
            found.error(Code::PathConflict, &file.at, message, "choose another path");
        }
    }
}

/// Any name may come with the image or a package, so only one that is nearly a declared name is
/// suspect.
fn check_owners(files: &[File], users: &Users, found: &mut Diagnostics) {
    let declared: HashSet<&str> = users.names().collect();
    let mut likely_names: HashMap<&str, Option<&str>> = HashMap::new();
    for file in files.iter().filter(|file| !file.owner.user.is_root()) {
        let name = file.owner.user.as_str();
        if !declared.contains(name) && likely_names.len() < limits::OWNER_GUESSES {
            likely_names.entry(name).or_insert_with(|| nearest(name, users.names()));
        }
        if let Some(Some(likely)) = likely_names.get(name) {
            let message = format!("this config creates no user `{name}` to own {}", file.path);
            let fix = format!("did you mean `{likely}`?");
            found.warning(Code::UnknownAccount, &file.at, message, fix);
        }
    }
}
