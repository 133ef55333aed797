//! The files that put the agent to work, on any target.

use crate::model::File;
use crate::model::agent::{Delivery, Installation, Setting};
use crate::shell::{quote, without_comments};
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_protocol::plan::{CA_PATH, PLAN_PATH, Plan, SETTINGS_PATH, STEP_PATH};
use pilotlight_source::location::Location;
use pilotlight_system::http;

const BINARY_PATH: &str = "/opt/bin/pilotlight-agent";
pub const LAUNCHER_PATH: &str = "/var/lib/pilotlight/agent.sh";
pub const UNIT_NAME: &str = "pilotlight-agent.service";
pub const UNIT_PATH: &str = "/etc/systemd/system/pilotlight-agent.service";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// For cloud-init, or for Ignition's units.
    ForProvisioning,
    ForNothing,
}

pub fn plan(plan: &Plan, at: &Location) -> File {
    let json = serde_json::to_string_pretty(plan).unwrap_or_default() + "\n";
    File::plain(NodePath::fixed(PLAN_PATH), json, Mode::PRIVATE, at)
}

pub fn binary(agent: &Installation, at: &Location) -> Option<File> {
    let Delivery::Embedded(binary) = &agent.delivery else { return None };
    Some(File::plain(
        NodePath::fixed(BINARY_PATH),
        binary.bytes.clone(),
        Mode::PUBLIC_EXECUTABLE,
        at,
    ))
}

/// The launcher, and the settings if there are any.
pub fn support(agent: &Installation, at: &Location) -> Vec<File> {
    let mut files = Vec::new();
    let mut add = |path, content: String, mode| {
        files.push(File::plain(NodePath::fixed(path), content, mode, at))
    };
    if !agent.settings.is_empty() {
        let line = |setting: &Setting| format!("{}={}\n", setting.variable, setting.value);
        add(SETTINGS_PATH, agent.settings.iter().map(line).collect(), Mode::PRIVATE);
    }
    if let Some(pem) = &agent.report_ca {
        add(CA_PATH, pem.clone(), Mode::PUBLIC);
    }
    add(LAUNCHER_PATH, launcher(agent), Mode::PRIVATE_EXECUTABLE);
    files
}

/// Finds, checks and if need be downloads the agent, and then runs it with the script's arguments.
fn launcher(agent: &Installation) -> String {
    let delivery = &agent.delivery;
    let mut script = format!("#!/bin/sh\nexport PATH={STEP_PATH}\n");
    let (Delivery::Embedded(binary) | Delivery::Download { binary, .. }) = delivery else {
        return script + "exec pilotlight-agent \"$@\"\n";
    };
    let architecture = binary.architecture;
    script += "fail() { echo \"pilotlight: $1\" >&2; exit 1; }\n";
    script += &format!(
        "[ \"$(uname -m)\" = {architecture} ] || fail \"the agent is for {architecture}, and this node is $(uname -m)\"\n"
    );
    if let Delivery::Download { url, .. } = delivery {
        script += &without_comments(include_str!("shell/download-agent.sh"));
        // The control plane may serve it, under its private authority.
        let is_control_plane = |setting: &Setting| {
            http::authority(&setting.value).is_some_and(|own| Some(own) == http::authority(url))
        };
        let ca = if agent.report_ca.is_some() && agent.settings.iter().any(is_control_plane) {
            CA_PATH
        } else {
            ""
        };
        script +=
            &format!("download {} {} {BINARY_PATH} {ca} || exit\n", quote(url), binary.sha256);
    }
    script + &format!("exec {BINARY_PATH} \"$@\"\n")
}

/// The packaged unit, started through the launcher.
pub fn unit(agent: &Installation, wait: Wait) -> String {
    let mode = if wait == Wait::ForNothing { " --mode standalone" } else { "" };
    let unit = without_comments(include_str!("../../../systemd/pilotlight-agent.service"))
        .replace("=pilotlight-agent run", &format!("=/bin/sh {LAUNCHER_PATH} run{mode}"));
    if wait == Wait::ForNothing || matches!(agent.delivery, Delivery::Download { .. }) {
        let network = "Wants=network-online.target\nAfter=network-online.target\n[Service]\nTimeoutStartSec=1h";
        return unit.replace("[Service]", network);
    }
    unit
}

pub fn unit_file(agent: &Installation, wait: Wait, at: &Location) -> File {
    File::plain(NodePath::fixed(UNIT_PATH), unit(agent, wait), Mode::PUBLIC, at)
}
