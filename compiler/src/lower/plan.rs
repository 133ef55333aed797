//! The steps that a node's own files call for, on any target.

use super::declared;
use crate::limits;
use crate::model::agent::Agent;
use crate::model::environment::Exports;
use crate::model::files::Turn;
use crate::model::{File, Node, interpreter};
use pilotlight_protocol::file::{NodePath, VOLATILE_DIRECTORIES};
use pilotlight_protocol::plan::{Action, Generator, Invocation, NetworkFile, Plan, Step};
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
    let Node { files, environment, own, .. } = node;
    let mut sorted: Vec<&File> = files.iter().collect();
    sorted.sort_by_key(|file| &file.path);

    let mut steps = special_mode_steps(files);
    steps.extend(sorted.iter().filter_map(|file| generator_step(file)));
    steps.extend(tmpfiles_step(&sorted));
    steps.extend(network_step(&sorted));
    for file in &sorted {
        if file.execution.run && file.execution.turn != Turn::AfterRuncmd {
            steps.push(script_step(file));
        }
    }

    let mut watched: Vec<NodePath> = Vec::new();
    if agent.is_present() {
        // `verify` does not watch what a reboot takes away.
        for file in &sorted {
            if !VOLATILE_DIRECTORIES.iter().any(|directory| file.path.is_within(directory)) {
                watched.push(file.path.clone());
            }
        }
        watched.dedup();
    }
    let checks = if agent.is_present() { declared::for_agent(own) } else { Vec::new() };
    let Exports { values, aliases } = environment.for_steps();
    let plan =
        Plan { version: 1, checks, fail_fast, environment: values, aliases, steps, files: watched };
    plan.with_oldest_version()
}

pub fn late_script_steps(files: &[File]) -> Vec<Step> {
    files.iter().filter(|file| file.execution.turn == Turn::AfterRuncmd).map(script_step).collect()
}

/// The boot's own pass over tmpfiles.d came before these rules. Nothing is removed or cleaned.
fn tmpfiles_step(files: &[&File]) -> Option<Step> {
    let rules: Vec<&File> =
        files.iter().copied().filter(|file| has_tmpfiles_rules(&file.path)).collect();
    let first = rules.first()?;
    let mut arguments = vec!["--create", "--boot"];
    arguments.extend(rules.iter().map(|file| file.path.as_str()));
    arguments.dedup();
    let create = Invocation::new("systemd-tmpfiles", arguments);
    Some(plain_step("tmpfiles".to_owned(), &first.source, Action::Run(create)))
}

fn has_tmpfiles_rules(path: &NodePath) -> bool {
    path.name().ends_with(".conf")
        && path.parents().next().is_some_and(|parent| TMPFILES_DIRECTORIES.contains(&parent))
}

fn network_step(files: &[&File]) -> Option<Step> {
    let first = files.iter().find(|file| file.held_at.is_some())?;
    let mut network: Vec<NetworkFile> = Vec::new();
    for file in files {
        if let Some(staged) = file.held_at.clone() {
            network.push(NetworkFile { staged, path: file.path.clone(), append: file.append });
        }
    }
    network.dedup_by(|later, first| later.path == first.path);
    Some(plain_step("network".to_owned(), &first.source, Action::Network(network)))
}

/// cloud-init 25.1 loses setuid and setgid bits, as it sets the owner last, and Ignition ignores them.
fn special_mode_steps(files: &[File]) -> Vec<Step> {
    let last_writes: BTreeMap<&NodePath, &File> =
        files.iter().map(|file| (&file.path, file)).collect();
    let mut steps = Vec::new();
    for file in last_writes.into_values() {
        if file.mode.is_special() && file.execution.generator.is_none() {
            let chmod =
                Invocation::new("chmod", [&file.mode.to_string(), file.finished_path().as_str()]);
            steps.push(step(file, format!("chmod {}", file.path), Action::Run(chmod)));
        }
    }
    steps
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
        every_boot: file.execution.turn == Turn::EveryBoot,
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
