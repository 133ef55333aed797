//! Renders the Plan as shell, for nodes without the agent.

use crate::shell::{self, quote, without_comments};
use pilotlight_shared::plan::{Action, Invocation, Plan, RETRY_PAUSE_SECONDS, STEP_PATH, Step};
use pilotlight_shared::process::GRACE;

pub const SCRIPT_PATH: &str = "/var/lib/pilotlight/plan.sh";

pub fn render(plan: &Plan) -> String {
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
    script.extend(plan.steps.iter().map(step_line));
    script
        + "[ -n \"$pl_failed\" ] || exit 0\nprintf 'pilotlight: failed steps: %s\\n' \"$pl_failed\" >&2\nexit 1\n"
}

pub fn exports(plan: &Plan) -> impl Iterator<Item = String> {
    plan.environment.iter().map(|(name, value)| format!("export {name}={}", quote(value)))
}

fn step_line(step: &Step) -> String {
    let bounded = |Invocation { program, arguments }: &Invocation| {
        let words = std::iter::once(program).chain(arguments).map(String::as_str);
        format!("timeout -k {} {} {}", GRACE.as_secs(), step.timeout_seconds, shell::join(words))
    };
    let command = match &step.action {
        Action::Run(invocation) => bounded(invocation),
        Action::Generate(generator) => {
            let (owner, mode) = (generator.owner.to_string(), generator.mode.to_string());
            let words = [generator.staged.as_str(), generator.target.as_str(), &owner, &mode];
            format!("pl_generate {} {}", shell::join(words), bounded(&generator.run))
        }
    };
    format!("pl_step {} {} {command}\n", quote(&step.name), step.retries)
}
