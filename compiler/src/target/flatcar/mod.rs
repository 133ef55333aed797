//! The Flatcar targets. A node is lowered to one model, from which Butane and Ignition are both
//! written. What Ignition cannot do in the initramfs becomes a step of the Plan.

mod accounts;
mod commands;
mod config;
mod coreos;
mod emit;
mod files;
mod image;
mod keys;
mod netplan;
mod ntp;
mod paths;
mod placeholders;
mod runner;
mod storage;
mod system;
mod systemd;

use super::work::{Phase, Work};
use crate::node::agent::Agent;
use crate::node::template::Template;
use crate::node::{File, Node};
use crate::request::Request;
use config::Config;
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_source::diagnostic::Diagnostics;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;

pub fn lower(
    node: &Node,
    agent: &Agent,
    request: &Request,
    found: &mut Diagnostics,
) -> Option<Config> {
    if let Template::Unresolved { problem, .. } = &node.template {
        return found.take(Err(problem.clone()));
    }
    let node = &placeholders::mark_coreos_variables(node, found);
    let lowering = &mut Lowering {
        node,
        agent,
        request,
        found,
        config: Config::default(),
        work: Work::default(),
        runtime: Vec::new(),
        late: Vec::new(),
    };
    keys::check(lowering);
    commands::lower(lowering);
    let mount_points = storage::lower(lowering);
    let accounts = accounts::lower(lowering);
    system::lower(lowering);
    ntp::lower(lowering);
    coreos::lower(lowering);
    netplan::check(lowering);
    files::lower(&accounts, &mount_points, lowering);
    placeholders::add_fill_step(lowering);
    runner::lower(lowering);
    files::add_generated(lowering);
    paths::check(&accounts, &mount_points, lowering);
    Some(std::mem::take(&mut lowering.config))
}

struct Lowering<'a> {
    node: &'a Node,
    agent: &'a Agent,
    request: &'a Request,
    found: &'a mut Diagnostics,
    config: Config,
    /// Our own steps and files. The author's files may not collide with those.
    work: Work,
    /// Files under `/run`, which systemd-tmpfiles writes at each boot.
    runtime: Vec<File>,
    /// The paths that a step writes.
    late: Vec<(NodePath, Location)>,
}

impl<'a> Lowering<'a> {
    /// The author's value for a top-level key.
    fn get(&self, key: &str) -> Option<&'a Yaml> {
        self.node.settings.get(key)
    }

    /// The same, or else what a config directory implies.
    fn get_or_default(&self, key: &str) -> Option<&'a Yaml> {
        if self.node.settings.entry(key).is_some() {
            self.get(key)
        } else {
            self.node.defaults.get(key)
        }
    }

    fn path(&mut self, path: &str, at: &Location) -> Option<NodePath> {
        self.found.take(crate::node::parse_path(path, at))
    }

    fn file(&mut self, path: &str, content: impl Into<Vec<u8>>, mode: Mode, at: &Location) {
        if let Some(path) = self.path(path, at) {
            self.work.files.push(File::plain(path, content, mode, at));
        }
    }
}
