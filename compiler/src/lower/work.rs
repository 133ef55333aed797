//! The steps that a target adds to a node's Plan, and the files that they need.

use super::plan;
use crate::model::File;
use crate::shell::without_comments;
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_protocol::plan::{Action, Invocation, Plan, Step};
use pilotlight_source::location::Location;

/// When a step runs, in cloud-init's order where that matters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Fill,
    Bootcmd,
    Disks,
    Mounts,
    System,
    Files,
    Secrets,
    /// The node's own steps. These and the later ones wait for its services, as cloud-init's final
    /// stage does.
    Scripts,
    Units,
    Runcmd,
    /// The scripts of a multipart message that cloud-init would run after `runcmd`.
    LateScripts,
    /// Without the agent, the declared checks are a step.
    Checks,
    Finish,
}

#[derive(Default)]
pub struct Work {
    pub files: Vec<File>,
    steps: Vec<PhasedStep>,
}

#[derive(Clone)]
struct PhasedStep {
    phase: Phase,
    step: Step,
}

impl Work {
    pub fn action(
        &mut self,
        phase: Phase,
        name: String,
        source: &str,
        action: Action,
    ) -> &mut Step {
        let step = Step { early: phase < Phase::Scripts, ..plan::plain_step(name, source, action) };
        &mut self.steps.push_mut(PhasedStep { phase, step }).step
    }

    pub fn script_path(name: &str) -> NodePath {
        NodePath::own(&format!("steps/{name}.sh"))
    }

    /// A step that runs `body` under sh. It lives outside `/etc`, which Flatcar mounts noexec.
    pub fn script(
        &mut self,
        phase: Phase,
        name: &'static str,
        body: &str,
        at: &Location,
    ) -> &mut Step {
        let path = Self::script_path(name);
        let run = Invocation::new("sh", [path.as_str()]);
        self.files.push(File::plain(
            path,
            format!("#!/bin/sh\n{body}"),
            Mode::PRIVATE_EXECUTABLE,
            at,
        ));
        self.action(phase, name.to_owned(), name, Action::Run(run))
    }

    /// A step that runs every one of our own commands, and fails if any of them does.
    pub fn commands(
        &mut self,
        phase: Phase,
        name: &'static str,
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
            without_comments(functions)
        );
        Some(self.script(phase, name, &body, at))
    }

    /// Adds the steps that `plan::plan` leaves out.
    pub fn add_late_scripts(&mut self, files: &[File]) {
        for step in plan::late_script_steps(files) {
            self.steps.push(PhasedStep { phase: Phase::LateScripts, step });
        }
    }

    pub fn has(&self, phase: Phase) -> bool {
        self.steps.iter().any(|step| step.phase == phase)
    }

    /// Puts these steps around the node's own.
    pub fn complete(&self, mut plan: Plan) -> Plan {
        let mut steps = self.steps.clone();
        for step in plan.steps {
            steps.push(PhasedStep { phase: Phase::Scripts, step });
        }
        steps.sort_by_key(|step| step.phase);
        plan.steps = steps.into_iter().map(|phased| phased.step).collect();
        plan
    }
}
