//! Renders the Plan as shell, for nodes without the agent.

use crate::model::File;
use crate::model::environment::Exports;
use crate::shell::{self, quote, without_comments};
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_protocol::plan::{Action, Invocation, Plan, RETRY_PAUSE_SECONDS, STEP_PATH, Step};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_system::process::GRACE;

pub const SCRIPT_PATH: &str = "/var/lib/pilotlight/plan.sh";

/// Who keeps a step from running twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    /// Whatever starts the script, as cloud-init does.
    None,
    /// The script, which is started at each boot: first with the argument `early`, then without.
    Markers,
}

pub struct PlanScript {
    pub parts: Vec<Part>,
}

pub enum Part {
    /// Whole lines of our own shell, which runs the steps.
    Runner(String),
    Variable {
        name: String,
        value: String,
    },
    Step(ShellStep),
}

pub struct ShellStep {
    pub name: String,
    pub retries: u32,
    /// `None` where the script remembers nothing.
    pub marker: Option<Marker>,
    /// The rest of its line.
    pub command: String,
}

pub struct Marker {
    pub every_boot: bool,
    pub number: usize,
}

impl PlanScript {
    pub fn new(plan: &Plan, memory: Memory, at: &Location) -> Result<Self, Diagnostic> {
        let header = format!(
            "#!/bin/sh\n# shellcheck disable=SC1003,SC2016,SC2317\nexport PATH={STEP_PATH}\n"
        );
        let mut parts = vec![Part::Runner(header)];
        for (name, value) in &plan.environment {
            parts.push(Part::Variable { name: name.clone(), value: value.clone() });
        }
        for (name, other) in &plan.aliases {
            parts.push(Part::Runner(format!("{}\n", alias(name, other))));
        }
        parts.push(Part::Runner(functions(plan, memory)));
        let first_late = plan.steps.iter().position(|step| !step.early);
        for (number, step) in plan.steps.iter().enumerate() {
            let mut command = command(step).ok_or_else(|| needs_agent(&step.name, at))?;
            if step.required {
                command += " || pl_fail_fast=yes";
            }
            let mut marker = None;
            if memory == Memory::Markers {
                marker = Some(Marker { every_boot: step.every_boot, number });
                if Some(number) == first_late {
                    parts.push(Part::Runner("[ \"${1-}\" != early ] || pl_finish\n".to_owned()));
                }
            }
            parts.push(Part::Step(ShellStep {
                name: step.name.clone(),
                retries: step.retries,
                marker,
                command,
            }));
        }
        parts.push(Part::Runner("pl_finish\n".to_owned()));
        Ok(Self { parts })
    }

    pub fn file(&self, at: &Location) -> File {
        let mut script = String::new();
        for part in &self.parts {
            match part {
                Part::Runner(lines) => script += lines,
                Part::Variable { name, value } => script += &format!("{}\n", export(name, value)),
                Part::Step(ShellStep { name, retries, marker, command }) => {
                    let runner = match marker {
                        None => "pl_step".to_owned(),
                        Some(Marker { every_boot: true, number }) => {
                            format!("pl_remember boot {number}")
                        }
                        Some(Marker { every_boot: false, number }) => {
                            format!("pl_remember instance {number}")
                        }
                    };
                    script += &format!("{runner} {} {retries} {command}\n", quote(name));
                }
            }
        }
        File::plain(NodePath::fixed(SCRIPT_PATH), script, Mode::PRIVATE_EXECUTABLE, at)
    }
}

/// Only those that this Plan calls, as user-data has little room.
fn functions(plan: &Plan, memory: Memory) -> String {
    let mut text = format!("pl_pause={RETRY_PAUSE_SECONDS}\n");
    if plan.fail_fast {
        text += "pl_fail_fast=yes\n";
    }
    text += &without_comments(include_str!("shell/step.sh"));
    if plan.steps.iter().any(|step| matches!(step.action, Action::Generate(_))) {
        text += &without_comments(include_str!("shell/generate.sh"));
    }
    if memory == Memory::Markers {
        text += &without_comments(include_str!("shell/remember.sh"));
    }
    text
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

pub fn note_netplan(files: &[File], found: &mut Diagnostics) {
    if let Some(file) = files.iter().find(|file| file.is_netplan()) {
        let message = "netplan files are written but not applied; with --agent they are, with a check and a rollback";
        found.note(Code::NetplanNotApplied, &file.at, message);
    }
}

pub fn export(name: &str, value: &str) -> String {
    format!("export {name}={}", quote(value))
}

fn alias(name: &str, other: &str) -> String {
    format!("{name}=${other}; export {name}")
}

/// One command for each variable.
pub fn export_all(Exports { values, aliases }: &Exports) -> Vec<String> {
    let values = values.iter().map(|(name, value)| export(name, value));
    values.chain(aliases.iter().map(|(name, other)| alias(name, other))).collect()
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
        Action::Network(_) | Action::Partition(_) | Action::Format(_) | Action::Unseal { .. } => {
            return None;
        }
    })
}
