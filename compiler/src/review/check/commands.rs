//! Mistakes in `runcmd`, `bootcmd` and the scripts that they run.

use super::scripts::mentions_any;
use crate::model::commands::Commands;
use crate::model::document::Settings;
use crate::model::{Node, interpreter};
use crate::shell::{self, Call};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use std::collections::HashSet;

const NEVER_FAIL: &[&str] = &["echo", "set", "export", "sleep", "true", "trap"];
/// How the words start with which people mark success.
const SUCCESS_WORDS: &[&str] = &["succe", "complete", "done", "ready", "finished", "provisioned"];

/// A clean result must not stand for commands that were never looked at.
pub fn note_unread(commands: &Commands, found: &mut Diagnostics) {
    for list in commands.lists() {
        if let Some(command) = list.syntax().unfinished_from.and_then(|i| list.entries.get(i)) {
            let message =
                "the end of this command was not found, so from here on nothing is checked";
            found.note(Code::Unchecked, &command.at, message);
        }
    }
}

/// Looks at the commands, and at each file that cloud-init or a command waits for.
pub fn check_deadlocks(node: &Node, found: &mut Diagnostics) {
    let mut awaited: HashSet<&str> = HashSet::new();
    for (command, syntax) in node.commands.lists().flat_map(|list| list.with_syntax()) {
        for call in syntax.calls.iter().filter(|call| !call.context.is_in_background) {
            awaited.insert(&call.program);
            if waits_for_cloud_init(call) {
                report_deadlock(&command.at, found);
            }
        }
    }
    for file in &node.files {
        let is_awaited = file.runs()
            || file.path.is_within("/var/lib/cloud/scripts")
            || awaited.contains(file.path.as_str());
        if is_awaited && let Some(text) = interpreter::shell_text(&file.content) {
            check_script(text, &file.at, file.at.position.is_none(), found);
        }
    }
}

/// With `is_whole_file`, the text's lines are those of the file at `at`.
pub fn check_script(text: &str, at: &Location, is_whole_file: bool, found: &mut Diagnostics) {
    for call in shell::parse(text).calls {
        if !call.context.is_in_background && waits_for_cloud_init(&call) {
            let at = if is_whole_file { at.at(call.line + 1, 1) } else { at.clone() };
            report_deadlock(&at, found);
        }
    }
}

fn waits_for_cloud_init(call: &Call) -> bool {
    match call.name() {
        "cloud-init" => {
            call.has_argument("status") && (call.has_argument("--wait") || call.has_argument("-w"))
        }
        "pilotlight-agent" => call.has_argument("wait"),
        "[" | "[[" | "test" | "ls" | "stat" => {
            call.context.is_loop_condition
                && call.arguments.iter().any(|word| word.ends_with("/boot-finished"))
        }
        _ => false,
    }
}

fn report_deadlock(at: &Location, found: &mut Diagnostics) {
    let fix = "remove it, since packages and files are done by now; or wait from a unit of its own";
    found.error(Code::Deadlock, at, "this waits for cloud-init, which waits for it", fix);
}

/// `runcmd` is one script with no `set -e`, so a marker is written whatever the earlier lines did.
pub fn check_marker(commands: &Commands, found: &mut Diagnostics) {
    let mut can_have_failed = false;
    for (command, syntax) in commands.runcmd.iter().flat_map(|list| list.with_syntax()) {
        for line in syntax.calls.chunk_by(|one, other| one.line == other.line) {
            if !can_have_failed && line.iter().any(stops_at_failures) {
                return;
            }
            if can_have_failed && line.iter().any(writes_marker) {
                let message = "this marks success, even if an earlier entry has failed";
                return found.warning(
                    Code::HiddenFailure,
                    &command.at,
                    message,
                    "make `set -e` the first entry",
                );
            }
            can_have_failed |= line
                .iter()
                .any(|call| !call.context.is_guarded && !NEVER_FAIL.contains(&call.name()));
        }
    }
}

fn stops_at_failures(call: &Call) -> bool {
    let is_errexit =
        |option: &String| option == "errexit" || (option.starts_with('-') && option.contains('e'));
    call.program == "set" && call.arguments.iter().any(is_errexit)
}

fn writes_marker(call: &Call) -> bool {
    if call.writes_to.is_empty() && !matches!(call.name(), "touch" | "tee" | "curl" | "cfn-signal")
    {
        return false;
    }
    let text = [call.arguments.join(" "), call.writes_to.join(" ")].join(" ").to_lowercase();
    let mut words = text.split(|c: char| !c.is_ascii_alphabetic());
    words.any(|word| SUCCESS_WORDS.iter().any(|start| word.starts_with(start)))
}

/// cloud-init runs that module on neither Debian nor Ubuntu. The rest of the config hints at the system.
pub fn check_resolv_conf(node: &Node, settings: &Settings, found: &mut Diagnostics) {
    let Some(resolver) = &node.names.resolver else { return };
    let hints = |keys: &[&str], words: &[&str]| {
        keys.iter().any(|key| settings.written.get(key).is_some()) || mentions_any(node, words)
    };
    if hints(
        &["yum_repos", "zypper", "rh_subscription", "apk_repos"],
        &["dnf ", "yum ", "zypper ", "apk add"],
    ) {
        return;
    }
    let is_debian = hints(&["apt", "apt_sources", "snap"], &["apt-get ", "apt install"]);
    let message = "on Debian and Ubuntu, cloud-init ignores `manage_resolv_conf`";
    let fix = "set the nameservers in the network config, or in a config directory's `nameservers`";
    found.finding(is_debian, Code::ResolvConfIgnored, &resolver.at, message, fix);
}
