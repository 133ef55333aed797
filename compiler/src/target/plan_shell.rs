//! Renders the Plan as shell, for nodes without the agent.

use crate::node::{File, Node};
use crate::shell::{self, quote, without_comments};
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_protocol::plan::{Action, Invocation, Plan, RETRY_PAUSE_SECONDS, STEP_PATH, Step};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_system::process::GRACE;
use std::net::IpAddr;

pub const SCRIPT_PATH: &str = "/var/lib/pilotlight/plan.sh";

/// Who keeps a step from running twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    /// Whatever starts the script, as cloud-init does.
    None,
    /// The script, which is started at each boot: first with the argument `early`, then without.
    Markers,
}

pub fn file(plan: &Plan, memory: Memory, at: &Location) -> Result<File, Diagnostic> {
    let mut script =
        format!("#!/bin/sh\n# shellcheck disable=SC1003,SC2016,SC2317\nexport PATH={STEP_PATH}\n");
    script.extend(exports(plan).map(|line| line + "\n"));
    script += &format!("pl_pause={RETRY_PAUSE_SECONDS}\n");
    if plan.fail_fast {
        script += "pl_fail_fast=yes\n";
    }
    script += &without_comments(include_str!("shell/step.sh"));
    if plan.steps.iter().any(|step| matches!(step.action, Action::Generate(_))) {
        script += &without_comments(include_str!("shell/generate.sh"));
    }
    if memory == Memory::Markers {
        script += &without_comments(include_str!("shell/remember.sh"));
    }
    let first_late = plan.steps.iter().position(|step| !step.early);
    for (index, step) in plan.steps.iter().enumerate() {
        let command = command(step).ok_or_else(|| needs_agent(&step.name, at))?;
        let runner = match memory {
            Memory::None => "pl_step".to_owned(),
            Memory::Markers => {
                format!("pl_remember {} {index}", if step.every_boot { "boot" } else { "instance" })
            }
        };
        if memory == Memory::Markers && Some(index) == first_late {
            script += "[ \"${1-}\" != early ] || pl_finish\n";
        }
        let on_failure = if step.required { " || pl_fail_fast=yes" } else { "" };
        script +=
            &format!("{runner} {} {} {command}{on_failure}\n", quote(&step.name), step.retries);
    }
    Ok(File::plain(
        NodePath::fixed(SCRIPT_PATH),
        script + "pl_finish\n",
        Mode::PRIVATE_EXECUTABLE,
        at,
    ))
}

pub fn needs_agent(what: &str, at: &Location) -> Diagnostic {
    let message = format!("{what} is safe only after a look at the node, which takes the agent");
    Diagnostic::error(
        Code::NeedsAgent,
        at,
        message,
        "add --agent baked, --agent embed or --agent URL",
    )
}

pub fn note_netplan(node: &Node, found: &mut Diagnostics) {
    if let Some(file) = node.files.iter().find(|file| file.is_netplan()) {
        let message = "netplan files are written but not applied; with --agent they are, with a check and a rollback";
        found.note(Code::NetplanNotApplied, &file.at, message);
    }
}

/// The command that makes these the node's nameservers. `on_failure` follows its first line.
pub fn nameservers(addresses: &[IpAddr], on_failure: &str) -> String {
    let addresses: Vec<String> = addresses.iter().map(ToString::to_string).collect();
    format!(
        "sh -es {} <<'END' {on_failure}\n{}END\n",
        addresses.join(" "),
        without_comments(include_str!("shell/nameservers.sh"))
    )
}

pub fn exports(plan: &Plan) -> impl Iterator<Item = String> {
    plan.environment.iter().map(|(name, value)| format!("export {name}={}", quote(value)))
}

/// `None` for what shell cannot do safely.
fn command(step: &Step) -> Option<String> {
    let bounded = |Invocation { program, arguments }: &Invocation| {
        let words = std::iter::once(program).chain(arguments).map(String::as_str);
        format!("timeout -k {} {} {}", GRACE.as_secs(), step.timeout_seconds, shell::join(words))
    };
    Some(match &step.action {
        Action::Run(invocation) => bounded(invocation),
        Action::Generate(generator) => {
            let (owner, mode) = (generator.owner.to_string(), generator.mode.to_string());
            let words = [generator.staged.as_str(), generator.target.as_str(), &owner, &mode];
            format!("pl_generate {} {}", shell::join(words), bounded(&generator.run))
        }
        Action::Network(_) | Action::Partition(_) | Action::Format(_) => return None,
    })
}
