//! When each part of a node takes effect.

use crate::node::File;
use crate::request::Target;
use crate::review::unpack::Meaning;
use pilotlight_protocol::plan::Step;

const BY_SCRIPT: &str = "when the script runs";
const BY_IGNITION: &str = "by Ignition, before the system starts";

pub fn is_flatcar(target: Target) -> bool {
    matches!(target, Target::Butane | Target::Ignition)
}

pub fn of_file(file: &File, built: &Meaning, target: Target) -> &'static str {
    let written = built.items.get(&("file", file.written_path().to_string()));
    match written {
        _ if file.execution.generator.is_some() => "generated on the node, by its step",
        _ if file.held_at.is_some() => "by the step `network`, once tried",
        _ if target == Target::Script => BY_SCRIPT,
        Some(_) if is_flatcar(target) => BY_IGNITION,
        None if is_flatcar(target) => "during the boot, from a stored copy",
        Some(written) if written.properties.contains_key("defer") => "after users and packages",
        _ => "before users and packages",
    }
}

pub fn of_step(step: &Step, target: Target) -> &'static str {
    match (step.early, step.every_boot) {
        _ if target == Target::Script => BY_SCRIPT,
        (true, true) => "at each boot, before the services",
        (true, false) => "once, before the services",
        (false, true) => "at each boot, in this order",
        (false, false) => "once, last, in this order",
    }
}

pub fn of_key(key: &str, target: Target) -> &'static str {
    match key {
        _ if target == Target::Script => BY_SCRIPT,
        "bootcmd" => "at each boot, first",
        "runcmd" => "once, after the scripts",
        _ if is_flatcar(target) => "by Ignition, or by a step above",
        "packages" | "package_update" | "package_upgrade" | "package_reboot_if_required" => {
            "once, before deferred files and steps"
        }
        "final_message" | "phone_home" | "power_state" => "at the very end",
        "ansible" | "chef" | "puppet" | "salt_minion" | "landscape" | "lxd" => {
            "in cloud-init's final stage"
        }
        "apt" | "keyboard" | "locale" | "ntp" | "snap" | "ssh_import_id" | "timezone"
        | "ubuntu_pro" | "wireguard" | "yum_repos" | "zypper" => "in cloud-init's config stage",
        _ => "in cloud-init's init stage",
    }
}
