//! Our entries in `bootcmd` and `runcmd`.
//!
//! cloud-init joins each list into one script, and heeds only its last status. A trap carries our
//! failure past whatever the author, or a later part of the user-data, runs after it.

use super::Edit;
use crate::lower::agent_files::{LAUNCHER_PATH, UNIT_NAME};
use crate::lower::plan_shell;
use crate::model::commands::CommandList;
use crate::shell::Call;
use pilotlight_protocol::plan::Plan;
use std::net::IpAddr;

const KEEP_FAILURE: &str = "|| trap 'exit 1' EXIT";
/// Each of these could replace our trap, or the shell that has it.
const UNDO_A_TRAP: &[&str] = &["trap", "exec", ".", "source", "eval"];

/// This is a bootcmd because packages, which need DNS, are installed before runcmd.
pub fn add_nameservers(
    nameservers: &[IpAddr],
    bootcmd: Option<&CommandList>,
    edits: &mut Vec<Edit>,
) {
    if bootcmd.is_some_and(could_undo_trap) {
        edits.push(Edit::Subshell { key: "bootcmd" });
    }
    let command = plan_shell::nameservers(nameservers, KEEP_FAILURE);
    let once = format!("cloud-init-per instance pilotlight-nameservers {command}");
    edits.push(Edit::Prepend { key: "bootcmd", entries: vec![once] });
}

/// The Plan runs first. The author's own commands follow, and see the same variables.
pub fn add_plan(plan: &Plan, runcmd: Option<&CommandList>, edits: &mut Vec<Edit>) {
    let mut entries = Vec::new();
    if !plan.steps.is_empty() {
        let on_failure = if plan.fail_fast { "|| exit 1" } else { KEEP_FAILURE };
        entries.push(format!("sh {} {on_failure}", plan_shell::SCRIPT_PATH));
        if runcmd.is_some_and(could_undo_trap) {
            edits.push(Edit::Subshell { key: "runcmd" });
        }
    }
    if runcmd.is_some() {
        for (name, value) in &plan.environment {
            entries.push(plan_shell::export(name, value));
        }
    }
    if !entries.is_empty() {
        edits.push(Edit::Prepend { key: "runcmd", entries });
    }
}

/// The daemon starts as soon as cloud-init has written its unit, so that it sees a hang or a failure
/// that comes before runcmd. Nothing here waits for it: it waits for cloud-init.
pub fn add_agent(edits: &mut Vec<Edit>) {
    let start =
        format!("systemctl --no-reload enable {UNIT_NAME}; systemctl --no-block start {UNIT_NAME}");
    let later = format!(
        "cloud-init-per instance pilotlight-agent systemd-run -q --no-block -p After=cloud-config.target sh -c '{start}'"
    );
    edits.push(Edit::Prepend { key: "bootcmd", entries: vec![later] });
    let apply = format!("sh {LAUNCHER_PATH} apply {KEEP_FAILURE}");
    edits.push(Edit::Prepend { key: "runcmd", entries: vec![start, apply] });
}

/// A subshell does no harm, so any word counts, as in `command eval`, and so does what we cannot
/// read. Of a command that is a list, only the first word can be a builtin.
fn could_undo_trap(list: &CommandList) -> bool {
    let has_such_a_word = |call: &Call| {
        call.words().flat_map(str::split_whitespace).any(|word| UNDO_A_TRAP.contains(&word))
    };
    list.syntax().has_gaps
        || list.with_syntax().any(|(command, syntax)| match &command.words {
            Some(words) => words
                .first()
                .and_then(|word| word.written())
                .is_some_and(|word| UNDO_A_TRAP.contains(&word)),
            None => syntax.calls.iter().any(has_such_a_word),
        })
}
