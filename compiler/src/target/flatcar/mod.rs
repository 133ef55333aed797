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
mod late_files;
mod ntp;
mod open_syntax;
mod paths;
mod placeholders;
mod runner;
mod storage;
mod system;
mod systemd;

use crate::diagnostic::Diagnostics;
use crate::node::agent::Agent;
use crate::node::template::Template;
use crate::node::{File, Node, plan};
use crate::request::Request;
use config::Config;
use pilotlight_shared::file::{Mode, NodePath};
use pilotlight_shared::location::Location;
use pilotlight_shared::plan::{Action, Invocation, Step};
use pilotlight_shared::yaml::Yaml;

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
        generated: Vec::new(),
        runtime: Vec::new(),
        late: Vec::new(),
        steps: Vec::new(),
    };
    keys::check(lowering);
    commands::lower(lowering);
    let mount_points = storage::lower(lowering);
    let accounts = accounts::lower(lowering);
    system::lower(lowering);
    ntp::lower(lowering);
    coreos::lower(lowering);
    files::lower(&accounts, &mount_points, lowering);
    placeholders::add_fill_step(lowering);
    runner::lower(lowering);
    files::add_generated(lowering);
    paths::check(&accounts, &mount_points, lowering);
    Some(std::mem::take(&mut lowering.config))
}

/// When a step runs, in cloud-init's order where that matters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Fill,
    Bootcmd,
    Disks,
    Mounts,
    System,
    Files,
    /// This and the later ones wait for the node's services, as cloud-init's final stage does.
    Scripts,
    Units,
    Runcmd,
    Finish,
}

struct Lowering<'a> {
    node: &'a Node,
    agent: &'a Agent,
    request: &'a Request,
    found: &'a mut Diagnostics,
    config: Config,
    /// Files of our own making. The author's may not collide with them.
    generated: Vec<File>,
    /// Files under `/run`, which systemd-tmpfiles writes at each boot.
    runtime: Vec<File>,
    /// The paths that a step writes.
    late: Vec<(NodePath, Location)>,
    steps: Vec<(Phase, Step)>,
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
            self.generated.push(File::plain(path, content, mode, at));
        }
    }

    fn action(&mut self, phase: Phase, name: String, source: &str, action: Action) -> &mut Step {
        let step = Step { early: phase < Phase::Scripts, ..plan::plain_step(name, source, action) };
        &mut self.steps.push_mut((phase, step)).1
    }

    /// A step that runs `body` under sh. It lives outside `/etc`, which Flatcar mounts noexec.
    fn script(&mut self, phase: Phase, name: &str, body: &str, at: &Location) -> &mut Step {
        let path = format!("/var/lib/pilotlight/steps/{name}.sh");
        self.file(&path, format!("#!/bin/sh\n{body}"), Mode::PRIVATE_EXECUTABLE, at);
        self.action(
            phase,
            name.to_owned(),
            name,
            Action::Run(Invocation::new("sh", [path.as_str()])),
        )
    }

    /// A step that runs every one of our own commands, and fails if any of them does.
    fn commands(
        &mut self,
        phase: Phase,
        name: &str,
        functions: &str,
        commands: &[String],
        at: &Location,
    ) -> Option<&mut Step> {
        if commands.is_empty() {
            return None;
        }
        let lines: String =
            commands.iter().map(|command| format!("{command} || status=1\n")).collect();
        let body = format!(
            "# shellcheck disable=SC1003,SC2016,SC2317\n{}status=0\n{lines}exit $status\n",
            crate::shell::without_comments(functions)
        );
        Some(self.script(phase, name, &body, at))
    }
}
