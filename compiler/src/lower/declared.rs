//! The checks that the author declares, for the agent or as shell.

use super::work::{Phase, Work};
use crate::model::Node;
use crate::model::agent::Agent;
use crate::model::own::Own;
use crate::model::source;
use crate::shell::{self, quote, without_comments};
use pilotlight_protocol::check::{Check, Probe};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_system::duration;

pub const STEP_NAME: &str = "checks";

pub fn for_agent(own: &Own) -> Vec<Check> {
    let mut checks = Vec::new();
    for check in &own.checks {
        checks.push(Check {
            source: source::of(&check.at),
            within_seconds: check.within.as_secs(),
            probe: check.probe.clone(),
        });
    }
    checks
}

/// Adds the step that makes the checks, unless the agent does. Returns whether there is one.
pub fn add_step(node: &Node, agent: &Agent, work: &mut Work, found: &mut Diagnostics) -> bool {
    if agent.is_present() {
        return false;
    }
    let own = &node.own;
    if let Some(name) = own.ignore.first() {
        let message = "without the agent, no implied check is made, so there is none to ignore";
        found.note(Code::Ignored, &name.at, message);
    }
    let Some(first) = own.checks.first() else { return false };
    let mut body = format!(
        "# shellcheck disable=SC1003,SC2016\n{}",
        without_comments(include_str!("shell/checks.sh"))
    );
    for Check { source, within_seconds, probe } in for_agent(own) {
        let (name, seconds) =
            (node.environment.masks().mask_output(&probe.to_string()), within_seconds.to_string());
        body += &shell::join(["check", &name, &source, &seconds, &as_shell(&probe)]);
        body.push('\n');
    }
    body += "exit $failed\n";
    work.script(Phase::Checks, STEP_NAME, &body, &first.at).timeout_seconds =
        duration::LONGEST_SECONDS;
    true
}

fn as_shell(probe: &Probe) -> String {
    match probe {
        Probe::Unit(name) => shell::join(["systemctl", "-q", "is-active", "--", name]),
        Probe::Port { number, is_udp } => {
            let (table, state) = if *is_udp { ("udp", "07") } else { ("tcp", "0A") };
            format!(
                "grep -qsE ':{number:04X} [0-9A-F]+:0000 {state} ' /proc/net/{table} /proc/net/{table}6"
            )
        }
        Probe::Http(url) => {
            shell::join(["curl", "-fsg", "--noproxy", "*", "-o", "/dev/null", "--url", url])
        }
        Probe::File { path, contains: None } => shell::join(["test", "-e", path]),
        Probe::File { path, contains: Some(text) } => {
            format!("grep -qsF -e {} {}", quote(text), quote(path))
        }
        Probe::Run(shell) => shell.clone(),
    }
}
