//! What each part of the lowering reads and adds to.

use super::config::Config;
use crate::lower::work::Work;
use crate::model::Platform;
use crate::model::agent::Agent;
use crate::model::files::{File, parse_path};
use crate::request::Request;
use crate::seal::Seal;
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_source::diagnostic::Diagnostics;
use pilotlight_source::location::{Located, Location};
use std::collections::BTreeSet;

pub struct Lowering<'a> {
    /// The input as a whole.
    pub at: &'a Location,
    pub authors_files: &'a [File],
    /// If not, a token in the input is just text.
    pub has_placeholders: bool,
    /// The input is for coreos-cloudinit, which reads some keys otherwise than cloud-init.
    pub follows_coreos: bool,
    pub agent: &'a Agent,
    pub request: &'a Request,
    pub seal: Option<&'a Seal<'a>>,
    pub found: &'a mut Diagnostics,
    pub config: Config,
    /// Our own steps and files. The author's files may not collide with those.
    pub work: Work,
    /// Files under `/run`, which systemd-tmpfiles writes at each boot.
    pub runtime: Vec<File>,
    /// The paths that a step writes.
    pub late: Vec<Located<NodePath>>,
    /// The services that may not start before the early steps have ended.
    pub waiting_services: BTreeSet<String>,
}

impl Lowering<'_> {
    pub fn path(&mut self, path: &str, at: &Location) -> Option<NodePath> {
        self.found.take(parse_path(path, at))
    }

    /// Adds a file of our own.
    pub fn file(&mut self, path: &str, content: impl Into<Vec<u8>>, mode: Mode, at: &Location) {
        if let Some(path) = self.path(path, at) {
            self.work.files.push(File::plain(path, content, mode, at));
        }
    }

    pub fn is_sealed(&self, file: &File) -> bool {
        self.seal.is_some_and(|seal| seal.hides(file))
    }

    pub fn authors_file(&self, path: &str) -> Option<&File> {
        self.authors_files.iter().find(|file| file.path.as_str() == path)
    }

    /// `key` is dotted, as `--skip` takes it.
    pub fn refuse(&mut self, key: &str, reason: &str, at: &Location) {
        self.found.push(Platform::Flatcar.refusal(key, reason, at));
    }
}
