//! What Ignition is to do: the part of its spec that we use.

use crate::node::File;
use pilotlight_protocol::file::{NodePath, Owner};
use pilotlight_source::location::Location;

#[derive(Default)]
pub struct Config {
    pub groups: Vec<String>,
    pub users: Vec<User>,
    pub filesystems: Vec<Filesystem>,
    pub directories: Vec<(String, Owner)>,
    /// One for each path. Only the path, content, mode, owner and `append` count.
    pub files: Vec<File>,
    pub links: Vec<Link>,
    pub units: Vec<Unit>,
}

#[derive(Default)]
pub struct User {
    pub name: String,
    pub password_hash: Option<String>,
    pub ssh_keys: Vec<String>,
    pub uid: Option<u32>,
    pub gecos: Option<String>,
    pub home: Option<String>,
    pub shell: Option<String>,
    pub primary_group: Option<String>,
    pub groups: Vec<String>,
    pub system: bool,
    pub no_create_home: bool,
    pub no_user_group: bool,
    pub no_log_init: bool,
}

pub struct Filesystem {
    pub device: String,
    pub format: String,
    pub label: Option<String>,
    pub options: Vec<String>,
    pub wipe: bool,
}

pub struct Link {
    pub path: NodePath,
    pub target: String,
    pub at: Location,
}

pub struct Unit {
    pub name: String,
    pub contents: Option<String>,
    /// By file name.
    pub drop_ins: Vec<(String, String)>,
    pub enabled: bool,
    pub masked: bool,
    pub at: Location,
}

impl Unit {
    pub fn new(name: &str, contents: Option<String>, at: &Location) -> Self {
        Self {
            name: name.to_owned(),
            contents,
            drop_ins: Vec::new(),
            enabled: false,
            masked: false,
            at: at.clone(),
        }
    }

    /// Each file that it puts in `directory`, with its content.
    pub fn files(&self, directory: &str) -> impl Iterator<Item = (String, &str)> {
        let base = format!("{directory}/{}", self.name);
        let own = self.contents.as_deref().map(|contents| (base.clone(), contents));
        own.into_iter().chain(
            self.drop_ins
                .iter()
                .map(move |(name, contents)| (format!("{base}.d/{name}"), contents.as_str())),
        )
    }
}
