//! Derives the on-node steps from a node.

use super::{File, Node, interpreter};
use crate::limits;
use pilotlight_shared::file::NodePath;
use pilotlight_shared::plan::{Action, Generator, Invocation, Plan, Step};
use pilotlight_shared::versioned::Versioned;
use std::collections::BTreeMap;

/// Special modes, then generators, then scripts; the last two in the order of their paths.
pub fn plan(node: &Node, fail_fast: bool) -> Plan {
    let runs = |file: &&File| file.execution.run || file.execution.generator.is_some();
    let mut files: Vec<&File> = node.files.iter().filter(runs).collect();
    files.sort_by_key(|file| &file.path);
    let generators = files.iter().filter_map(|file| generator_step(file));
    let scripts = files.iter().filter(|file| file.execution.run).map(|file| script_step(file));
    Plan {
        version: Plan::VERSION,
        fail_fast,
        environment: node.environment.on_node(),
        steps: special_modes(node).chain(generators).chain(scripts).collect(),
    }
}

/// cloud-init 25.1 loses setuid and setgid bits, as it sets the owner last, and Ignition ignores them.
fn special_modes(node: &Node) -> impl Iterator<Item = Step> {
    let last_writes: BTreeMap<&NodePath, &File> =
        node.files.iter().map(|file| (&file.path, file)).collect();
    let special = last_writes
        .into_values()
        .filter(|file| file.mode.is_special() && file.execution.generator.is_none());
    special.map(|file| {
        let chmod = Invocation::new("chmod", [&file.mode.to_string(), file.path.as_str()]);
        step(file, format!("chmod {}", file.path), Action::Run(chmod))
    })
}

fn generator_step(file: &File) -> Option<Step> {
    let staged = file.execution.generator.clone()?;
    let generator = Generator {
        run: interpreter::for_generator(&file.content, staged.as_str()),
        staged,
        target: file.path.clone(),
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
