//! Our entries in `bootcmd` and `runcmd`.
//!
//! cloud-init joins each list into one script, and heeds only its last status. A trap carries our
//! failure past whatever the author, or a later part of the user-data, runs after it.

use super::Edit;
use crate::lower::agent_files::{LAUNCHER_PATH, UNIT_NAME, UNIT_PATH};
use crate::lower::entries::{self, Options};
use crate::lower::{nameservers, plan_shell};
use crate::model::Node;
use crate::model::agent::Agent;
use crate::model::commands::CommandList;
use crate::model::environment::{Environment, Names, Variable};
use crate::shell::Call;
use pilotlight_protocol::entries::{BOOTCMD_OFFSET, BOOTCMD_SCRIPT, CLOUD_INIT_OUTPUT};
use pilotlight_protocol::plan::Plan;
use pilotlight_source::diagnostic::Diagnostics;
use std::net::IpAddr;

pub const KEEP_FAILURE: &str = "|| trap 'exit 1' EXIT";
const SCRIPT_START: &str = "mkdir -p /run/pilotlight && (umask 077 && cat >";
const SCRIPT_END: &str = "@END@";
/// Each of these could replace our trap, or the shell that has it.
const UNDO_A_TRAP: &[&str] = &["trap", "exec", ".", "source", "eval"];

/// Replaces the author's list with one entry that runs it through our script, if the list has a
/// timeout, or if the agent is to report on its entries. Otherwise the list stays, and is returned.
pub fn watch_or_leave<'a>(
    list: Option<&'a CommandList>,
    node: &Node,
    agent: &Agent,
    edits: &mut Vec<Edit>,
    found: &mut Diagnostics,
) -> Option<&'a CommandList> {
    let list = list?;
    let (key, limit) = (list.key, node.own.timeout(list.key));
    // Only cloud-init can say how Python prints a word that is a list or a map.
    let mut words = list.entries.iter().flat_map(|entry| entry.words.iter().flatten());
    let is_plain = words.all(|word| word.written().is_some());
    let names_of =
        |variable: &Variable| if key == "bootcmd" { variable.for_bootcmd } else { Names::NONE };
    let exports = plan_shell::export_all(&node.environment.exports(names_of));
    if list.entries.is_empty() || (limit.is_none() && !(agent.is_present() && is_plain)) {
        if !exports.is_empty() {
            edits.push(Edit::Prepend { key, entries: exports });
        }
        return Some(list);
    }
    crate::lower::commands::check(list, found);
    let path = &BOOTCMD_SCRIPT.replace("bootcmd", key);
    let preamble: &String = &exports.iter().map(|export| format!("{export}\n")).collect();
    let script = entries::script(
        list,
        &Options { path, preamble, limit, agent, environment: &node.environment },
    );
    // No file has been written when `bootcmd` runs, so the script travels in its entry.
    let mut end = SCRIPT_END.to_owned();
    while script.contains(&end) {
        end.push('@');
    }
    let note_offset = format!("stat -c %s {CLOUD_INIT_OUTPUT} >{BOOTCMD_OFFSET} 2>/dev/null");
    let run = if agent.is_present() {
        format!("{{ {note_offset}; sh {path}; }}")
    } else {
        format!("sh {path}")
    };
    let entry = format!("{SCRIPT_START}{path}) <<'{end}' && {run} {KEEP_FAILURE}\n{script}{end}");
    edits.extend([Edit::Remove { key }, Edit::Append { key, entry }]);
    None
}

/// The author's part of an entry that `watch_or_leave` wrote.
pub fn authors_part(entry: &str) -> Option<String> {
    let (script, _end) = entry.strip_prefix(SCRIPT_START)?.rsplit_once('\n')?;
    entries::authors_part(script)
}

/// It runs whatever the author's commands exit with, and keeps their status unless it fails itself.
pub fn add_last(command: &str, edits: &mut Vec<Edit>) {
    let entry = format!("pl_status=$?; {command} && (exit $pl_status)");
    edits.extend([Edit::Subshell { key: "runcmd" }, Edit::Append { key: "runcmd", entry }]);
}

/// This is a bootcmd because packages, which need DNS, are installed before runcmd.
pub fn add_nameservers(
    nameservers: &[IpAddr],
    bootcmd: Option<&CommandList>,
    edits: &mut Vec<Edit>,
) {
    if bootcmd.is_some_and(could_undo_trap) {
        edits.push(Edit::Subshell { key: "bootcmd" });
    }
    let command = nameservers::command(nameservers, KEEP_FAILURE);
    let once = format!("cloud-init-per instance pilotlight-nameservers {command}");
    edits.push(Edit::Prepend { key: "bootcmd", entries: vec![once] });
}

/// Without the agent, the Plan's script and `runcmd` would each have a copy of every secret. The script
/// is started from `runcmd`, so this takes them out of the Plan, and returns entries to put before that.
pub fn take_secrets(plan: &mut Plan, environment: &Environment) -> Vec<String> {
    let names_of = |variable: &Variable| {
        if variable.secret.is_some() { variable.for_steps } else { Names::NONE }
    };
    let secrets = environment.exports(names_of);
    plan.environment.retain(|name, _| !secrets.values.contains_key(name));
    plan.aliases.clear();
    plan_shell::export_all(&secrets)
}

/// The Plan runs first. The author's own commands follow, and see the same variables.
pub fn add_plan(
    plan: &Plan,
    runcmd: Option<&CommandList>,
    has_commands: bool,
    edits: &mut Vec<Edit>,
) {
    let mut entries = Vec::new();
    if !plan.steps.is_empty() {
        let on_failure = if plan.fail_fast { "|| exit 1" } else { KEEP_FAILURE };
        entries.push(format!("sh {} {on_failure}", plan_shell::SCRIPT_PATH));
        if runcmd.is_some_and(could_undo_trap) {
            edits.push(Edit::Subshell { key: "runcmd" });
        }
    }
    if has_commands {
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
    // Each boot tries, until the daemon has left its record, since any boot may be cut short.
    let later = format!(
        "[ -e /var/lib/pilotlight/wait.json ] || systemd-run -q --no-block -p After=cloud-config.target sh -c '{start}'"
    );
    // A power cut can leave the unit's file empty, which masks the image's own unit too.
    let unmask = format!(
        "if [ -f {UNIT_PATH} ] && [ ! -s {UNIT_PATH} ]; then rm {UNIT_PATH}; systemctl daemon-reload; systemctl --no-block start {UNIT_NAME}; fi"
    );
    edits.push(Edit::Prepend { key: "bootcmd", entries: vec![unmask, later] });
    let apply = format!("sh {LAUNCHER_PATH} apply {KEEP_FAILURE}");
    // Each call of systemctl holds the boot up, and `bootcmd` has usually seen to both.
    let start_if_need_be = format!(
        "[ -L /run/systemd/units/invocation:{UNIT_NAME} ] && [ -L /etc/systemd/system/multi-user.target.wants/{UNIT_NAME} ] || {{ {start}; }}"
    );
    edits.push(Edit::Prepend { key: "runcmd", entries: vec![start_if_need_be, apply] });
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
