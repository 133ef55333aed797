//! What Ignition is to do: the part of its spec that we use.

use crate::model::File;
use crate::model::coreos::DropIn;
use pilotlight_protocol::file::{NodePath, Owner};
use pilotlight_source::location::Location;

pub const UNIT_DIRECTORY: &str = "/etc/systemd/system";
/// The tmpfiles rules that write the files under `/run`.
pub const RULES_PATH: &str = "/etc/tmpfiles.d/60-butane-init-write-files.conf";

#[derive(Default)]
pub struct Config {
    pub groups: Vec<String>,
    pub users: Vec<User>,
    pub filesystems: Vec<Filesystem>,
    pub directories: Vec<Directory>,
    /// One for each path. Only the path, content, mode, owner and `append` count.
    pub files: Vec<File>,
    pub links: Vec<Link>,
    pub units: Vec<Unit>,
}

#[derive(Clone, Default)]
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

pub struct Directory {
    pub path: String,
    pub owner: Owner,
}

pub struct Link {
    pub path: NodePath,
    pub target: String,
    pub at: Location,
}

pub struct Unit {
    pub name: String,
    pub contents: Option<String>,
    pub drop_ins: Vec<DropIn>,
    pub enabled: bool,
    pub masked: bool,
    pub at: Location,
}

/// A unit's own file, or one of its drop-ins.
pub struct UnitFile<'a> {
    pub path: String,
    pub contents: &'a str,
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

    /// The files that it has when it is kept in `directory`.
    pub fn files(&self, directory: &str) -> Vec<UnitFile<'_>> {
        let base = format!("{directory}/{}", self.name);
        let mut files = Vec::new();
        if let Some(contents) = &self.contents {
            files.push(UnitFile { path: base.clone(), contents });
        }
        for DropIn { name, contents, contents_at: _ } in &self.drop_ins {
            files.push(UnitFile { path: format!("{base}.d/{name}"), contents });
        }
        files
    }
}
