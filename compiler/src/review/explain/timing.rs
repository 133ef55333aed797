//! When each part of a node takes effect.

use crate::model::key::{Module, Stage};
use crate::model::{File, Platform, keys, own};
use pilotlight_protocol::plan::Step;

const BY_SCRIPT: &str = "when the script runs";

/// `written` is the file as the artefact holds it, if that is under its own path.
pub fn of_file(file: &File, written: Option<&File>, platform: Platform) -> &'static str {
    if file.execution.generator.is_some() {
        return "generated on the node, by its step";
    }
    if file.held_at.is_some() {
        return "by the step `network`, once tried";
    }
    match platform {
        Platform::Script => BY_SCRIPT,
        Platform::Flatcar if written.is_some() => "by Ignition, before the system starts",
        Platform::Flatcar => "during the boot, from a stored copy",
        Platform::CloudInit if written.is_some_and(|file| file.defer) => "after users and packages",
        Platform::CloudInit => "before users and packages",
    }
}

pub fn of_step(step: &Step, platform: Platform) -> &'static str {
    match (step.early, step.every_boot) {
        _ if platform == Platform::Script => BY_SCRIPT,
        _ if platform == Platform::CloudInit && step.early => "once, before the other steps",
        (true, true) => "at each boot, before the services",
        (true, false) => "once, before the services",
        (false, true) => "at each boot, in this order",
        (false, false) => "once, last, in this order",
    }
}

pub fn of_key(key: &str, platform: Platform) -> &'static str {
    let module = keys::find(key).and_then(|row| row.module);
    match (platform, module) {
        _ if key == own::KEY => "when the node is judged",
        (Platform::Script, _) => BY_SCRIPT,
        (_, Some(Module { name: "bootcmd", .. })) => "at each boot, first",
        // The module only writes a script, which the final stage runs.
        (_, Some(Module { name: "runcmd", .. })) => "once, after the scripts",
        (Platform::Flatcar, _) => "by Ignition, or by a step above",
        (Platform::CloudInit, Some(module)) => of_module(module),
        (Platform::CloudInit, None) => "when cloud-init reads its config",
    }
}

fn of_module(module: Module) -> &'static str {
    match (module.name, module.stage) {
        ("package_update_upgrade_install", _) => "once, before deferred files and steps",
        ("phone_home" | "final_message" | "power_state_change", _) => "at the very end",
        (_, Stage::Init) => "in cloud-init's init stage",
        (_, Stage::Config) => "in cloud-init's config stage",
        (_, Stage::Final) => "in cloud-init's final stage",
    }
}
