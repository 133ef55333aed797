//! Our entries in `bootcmd` and `runcmd`.
//!
//! cloud-init joins each list into one script, and heeds only its last status. A trap carries our
//! failure past whatever the author, or a later part of the user-data, runs after it.

use super::prepend;
use crate::node::Node;
use crate::target::agent_files::{LAUNCHER_PATH, UNIT_NAME};
use crate::target::plan_shell;
use pilotlight_protocol::plan::Plan;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::yaml::{Mapping, Value, Yaml};

const KEEP_FAILURE: &str = "|| trap 'exit 1' EXIT";

/// This is a bootcmd because packages, which need DNS, are installed before runcmd.
pub fn add_nameservers(node: &Node, config: &mut Mapping, found: &mut Diagnostics) {
    if node.nameservers.is_empty() {
        return;
    }
    if let Some(file) =
        node.files.iter().find(|file| file.path.as_str() == "/etc/resolv.conf" && !file.append)
    {
        let message = "this file replaces what `nameservers` puts in /etc/resolv.conf";
        found.warning(Code::PathConflict, &file.at, message, "keep one of the two");
    }
    let command = format!(
        "cloud-init-per instance pilotlight-nameservers {}",
        plan_shell::nameservers(&node.nameservers, KEEP_FAILURE)
    );
    shield(config, "bootcmd");
    prepend(config, "bootcmd", vec![Yaml::new(command, &node.at)], found);
}

/// The Plan runs first. The author's own commands follow, and see the same variables.
pub fn add_plan(
    plan: &Plan,
    runner: Option<String>,
    node: &Node,
    config: &mut Mapping,
    found: &mut Diagnostics,
) {
    let mut lines = Vec::new();
    if let Some(runner) = runner {
        lines.push(format!("{runner} {}", if plan.fail_fast { "|| exit 1" } else { KEEP_FAILURE }));
        shield(config, "runcmd");
    }
    if config.get("runcmd").is_some() {
        lines.extend(plan_shell::exports(plan));
    }
    prepend(
        config,
        "runcmd",
        lines.into_iter().map(|line| Yaml::new(line, &node.at)).collect(),
        found,
    );
}

/// The daemon starts as soon as cloud-init has written its unit, so that it sees a hang or a failure
/// that comes before runcmd. Nothing here waits for it: it waits for cloud-init.
pub fn add_agent(node: &Node, config: &mut Mapping, found: &mut Diagnostics) {
    let start =
        format!("systemctl --no-reload enable {UNIT_NAME}; systemctl --no-block start {UNIT_NAME}");
    let later = format!(
        "cloud-init-per instance pilotlight-agent systemd-run -q --no-block -p After=cloud-config.target sh -c '{start}'"
    );
    prepend(config, "bootcmd", vec![Yaml::new(later, &node.at)], found);
    let run = [start, format!("sh {LAUNCHER_PATH} apply {KEEP_FAILURE}")];
    prepend(config, "runcmd", run.map(|line| Yaml::new(line, &node.at)).to_vec(), found);
}

/// Moves the author's commands into a subshell if they could undo our trap.
fn shield(config: &mut Mapping, key: &str) {
    let Some(Yaml { value: Value::List(commands), at, .. }) = config.get_mut(key) else { return };
    if commands.iter().any(could_undo_trap) {
        commands.insert(0, Yaml::new("( :", at));
        commands.push(Yaml::new(")", at));
    }
}

fn could_undo_trap(command: &Yaml) -> bool {
    let first_word = command.as_list().and_then(<[Yaml]>::first);
    let text = first_word.unwrap_or(command).as_str().unwrap_or_default();
    let mut words = text.split(|c: char| c.is_whitespace() || ";&|({'\"".contains(c));
    words.any(|word| matches!(word, "trap" | "exec" | "." | "source" | "eval"))
}
