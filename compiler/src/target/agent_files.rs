//! The files that put the agent to work, on any target.

use crate::node::File;
use crate::node::agent::Agent;
use crate::shell::{quote, without_comments};
use pilotlight_shared::digest::sha256;
use pilotlight_shared::file::{Mode, NodePath};
use pilotlight_shared::location::Location;
use pilotlight_shared::plan::{PLAN_PATH, Plan, STEP_PATH};

pub const BINARY_PATH: &str = "/opt/bin/pilotlight-agent";
pub const LAUNCHER_PATH: &str = "/var/lib/pilotlight/agent.sh";

pub fn plan(plan: &Plan, at: &Location) -> File {
    let json = serde_json::to_string_pretty(plan).unwrap_or_default() + "\n";
    File::plain(NodePath::fixed(PLAN_PATH), json, Mode::PRIVATE, at)
}

pub fn binary(agent: &Agent, at: &Location) -> Option<File> {
    let Agent::Embedded(binary) = agent else { return None };
    Some(File::plain(
        NodePath::fixed(BINARY_PATH),
        binary.bytes.clone(),
        Mode::PUBLIC_EXECUTABLE,
        at,
    ))
}

/// Finds, checks and if need be downloads the agent, and then runs it with the script's arguments.
pub fn launcher(agent: &Agent, at: &Location) -> File {
    let mut script = format!("#!/bin/sh\nexport PATH={STEP_PATH}\n");
    if let Agent::Embedded(binary) | Agent::Download { binary, .. } = agent {
        let architecture = binary.architecture;
        script += "fail() { echo \"pilotlight: $1\" >&2; exit 1; }\n";
        script += &format!(
            "[ \"$(uname -m)\" = {architecture} ] || fail \"the agent is for {architecture}, and this node is $(uname -m)\"\n"
        );
        if let Agent::Download { url, .. } = agent {
            script += &without_comments(include_str!("shell/download-agent.sh"));
            script += &format!(
                "download {} {} {BINARY_PATH} || exit\n",
                quote(url),
                sha256(&binary.bytes)
            );
        }
        script += &format!("exec {BINARY_PATH} \"$@\"\n");
    } else {
        script += "exec pilotlight-agent \"$@\"\n";
    }
    File::plain(NodePath::fixed(LAUNCHER_PATH), script, Mode::PRIVATE_EXECUTABLE, at)
}
