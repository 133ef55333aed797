//! Mistakes in `runcmd`, `bootcmd` and the scripts that they run.

use super::scripts::{awaited_scripts, place_of};
use crate::model::Node;
use crate::model::commands::Commands;
use crate::shell::Call;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;

const NEVER_FAIL: &[&str] = &["echo", "set", "export", "sleep", "true", "trap"];
/// How the words start with which people mark success.
const SUCCESS_WORDS: &[&str] = &["succe", "complete", "done", "ready", "finished", "provisioned"];

/// Looks at the commands, and at each file that cloud-init or a command waits for.
pub fn check_deadlocks(node: &Node, found: &mut Diagnostics) {
    for (command, syntax) in node.commands.lists().flat_map(|list| list.with_syntax()) {
        for call in syntax.calls.iter().filter(|call| !call.context.is_in_background) {
            if waits_for_cloud_init(call) {
                report_deadlock(&command.at, found);
            }
        }
    }
    for (script, text_at) in awaited_scripts(node) {
        for call in &script.calls {
            if !call.context.is_in_background && waits_for_cloud_init(call) {
                report_deadlock(&place_of(call, text_at), found);
            }
        }
    }
}

pub fn waits_for_cloud_init(call: &Call) -> bool {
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
    let is_short = |option: &String| option.starts_with('-') && option.contains('e');
    let is_long = |pair: &[String]| matches!(pair, [flag, name] if flag.starts_with('-') && name == "errexit");
    call.program == "set"
        && (call.arguments.iter().any(is_short) || call.arguments.windows(2).any(is_long))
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
