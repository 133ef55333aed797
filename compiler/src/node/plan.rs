//! Derives the on-node steps from a node.

use super::agent::Agent;
use super::{File, Node, interpreter};
use crate::limits;
use pilotlight_protocol::file::NodePath;
use pilotlight_protocol::plan::{Action, Generator, Invocation, NetworkFile, Plan, Step};
use pilotlight_protocol::versioned::Versioned;
use std::collections::BTreeMap;

const TMPFILES_DIRECTORIES: &[&str] = &[
    "/etc/tmpfiles.d",
    "/run/tmpfiles.d",
    "/usr/lib/tmpfiles.d",
    "/usr/local/lib/tmpfiles.d",
    "/lib/tmpfiles.d",
];

/// Special modes, generators, tmpfiles, network, scripts. Within each, files go by their paths.
pub fn plan(node: &Node, agent: &Agent, fail_fast: bool) -> Plan {
    let mut files: Vec<&File> = node.files.iter().collect();
    files.sort_by_key(|file| &file.path);
    let generators = files.iter().filter_map(|file| generator_step(file));
    let scripts = files.iter().filter(|file| file.execution.run).map(|file| script_step(file));
    let steps = special_modes(node)
        .chain(generators)
        .chain(tmpfiles_step(&files))
        .chain(network_step(&files))
        .chain(scripts);

    let lasts = |path: &&NodePath| {
        ["/run", "/var/run", "/tmp"].iter().all(|directory| !path.is_within(directory))
    };
    let mut watched: Vec<NodePath> = match agent {
        Agent::None => Vec::new(),
        Agent::Present(_) => files.iter().map(|file| &file.path).filter(lasts).cloned().collect(),
    };
    watched.dedup();
    Plan {
        version: Plan::VERSION,
        fail_fast,
        environment: node.environment.on_node(),
        steps: steps.collect(),
        files: watched,
    }
}

/// The boot's own pass over tmpfiles.d came before these rules. Nothing is removed or cleaned.
fn tmpfiles_step(files: &[&File]) -> Option<Step> {
    let is_rules = |file: &&&File| {
        file.path.name().ends_with(".conf")
            && file
                .path
                .parents()
                .next()
                .is_some_and(|parent| TMPFILES_DIRECTORIES.contains(&parent))
    };
    let mut paths: Vec<&str> =
        files.iter().filter(is_rules).map(|file| file.path.as_str()).collect();
    paths.dedup();
    let create =
        Invocation::new("systemd-tmpfiles", ["--create", "--boot"].into_iter().chain(paths));
    files
        .iter()
        .find(is_rules)
        .map(|first| plain_step("tmpfiles".to_owned(), &first.source, Action::Run(create)))
}

fn network_step(files: &[&File]) -> Option<Step> {
    let held = |file: &&File| {
        Some(NetworkFile {
            staged: file.held_at.clone()?,
            path: file.path.clone(),
            append: file.append,
        })
    };
    let mut network: Vec<NetworkFile> = files.iter().filter_map(held).collect();
    network.dedup_by(|later, first| later.path == first.path);
    let first = files.iter().find(|file| file.held_at.is_some())?;
    Some(plain_step("network".to_owned(), &first.source, Action::Network(network)))
}

/// cloud-init 25.1 loses setuid and setgid bits, as it sets the owner last, and Ignition ignores them.
fn special_modes(node: &Node) -> impl Iterator<Item = Step> {
    let last_writes: BTreeMap<&NodePath, &File> =
        node.files.iter().map(|file| (&file.path, file)).collect();
    let special = last_writes
        .into_values()
        .filter(|file| file.mode.is_special() && file.execution.generator.is_none());
    special.map(|file| {
        let chmod =
            Invocation::new("chmod", [&file.mode.to_string(), file.finished_path().as_str()]);
        step(file, format!("chmod {}", file.path), Action::Run(chmod))
    })
}

fn generator_step(file: &File) -> Option<Step> {
    let staged = file.execution.generator.clone()?;
    let generator = Generator {
        run: interpreter::for_generator(&file.content, staged.as_str()),
        staged,
        target: file.finished_path().clone(),
        mode: file.mode,
        owner: file.owner.clone(),
    };
    Some(step(file, format!("generate {}", file.path), Action::Generate(generator)))
}

fn script_step(file: &File) -> Step {
    let invocation = match file.execution.generator {
        Some(_) => interpreter::for_unknown(file.path.as_str()),
        None => interpreter::for_script(&file.content, file.path.as_str()),
    };
    step(file, file.path.to_string(), Action::Run(invocation))
}

fn step(file: &File, name: String, action: Action) -> Step {
    Step {
        timeout_seconds: file.execution.timeout.unwrap_or(limits::NODE_TIMEOUT).as_secs(),
        retries: file.execution.retries,
        ..plain_step(name, &file.source, action)
    }
}

/// A step that runs once, with the default timeout.
pub fn plain_step(name: String, source: &str, action: Action) -> Step {
    Step {
        name,
        source: source.to_owned(),
        timeout_seconds: limits::NODE_TIMEOUT.as_secs(),
        retries: 0,
        early: false,
        every_boot: false,
        required: false,
        action,
    }
}
