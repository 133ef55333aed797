//! What becomes of each top-level key on Flatcar. `docs/keys.md` is this table for users.

use super::{Lowering, image};
use crate::node::{fields, keys};
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Value, Yaml};

#[derive(Clone, Copy)]
enum Fate {
    Converted,
    /// Nothing needs doing, for this reason.
    AlreadyTrue(&'static str),
    Refused(&'static str),
}

fn fate(key: &str) -> Fate {
    match key {
        "bootcmd"
        | "ca-certs"
        | "ca_certs"
        | "chpasswd"
        | "coreos"
        | "create_hostname_file"
        | "device_aliases"
        | "disable_root"
        | "disk_setup"
        | "final_message"
        | "fqdn"
        | "fs_setup"
        | "groups"
        | "growpart"
        | "hostname"
        | "locale"
        | "manage_etc_hosts"
        | "manage_resolv_conf"
        | "mount_default_fields"
        | "mounts"
        | "ntp"
        | "packages"
        | "password"
        | "power_state"
        | "prefer_fqdn_over_hostname"
        | "preserve_hostname"
        | "resize_rootfs"
        | "resolv_conf"
        | "runcmd"
        | "ssh_authorized_keys"
        | "ssh_keys"
        | "ssh_pwauth"
        | "swap"
        | "timezone"
        | "user"
        | "users"
        | "write_files" => Fate::Converted,
        "package_update"
        | "package_upgrade"
        | "package_reboot_if_required"
        | "apt_update"
        | "apt_upgrade"
        | "apt_reboot_if_required" => Fate::AlreadyTrue("Flatcar updates itself as a whole"),
        "merge_how" | "merge_type" | "version" => {
            Fate::AlreadyTrue("it is about the document, and not the node")
        }
        "no_ssh_fingerprints" | "ssh_quiet_keygen" | "ssh_deletekeys" => {
            Fate::AlreadyTrue("the image has no host keys, and nothing prints users' keys")
        }
        "apk_repos"
        | "apt"
        | "apt_pipelining"
        | "apt_preserve_sources_list"
        | "apt_sources"
        | "drivers"
        | "grub-dpkg"
        | "grub_dpkg"
        | "rh_subscription"
        | "snap"
        | "spacewalk"
        | "ubuntu_advantage"
        | "ubuntu_pro"
        | "yum_repo_dir"
        | "yum_repos"
        | "zypper" => Fate::Refused("Flatcar has no package manager"),
        "ansible" | "autoinstall" | "byobu_by_default" | "chef" | "fan" | "landscape" | "lxd"
        | "mcollective" | "puppet" | "rpi" | "rsyslog" | "salt_minion" | "ssh_import_id" => {
            Fate::Refused("Flatcar lacks the program that it sets up")
        }
        "disable_ec2_metadata" | "keyboard" | "phone_home" | "random_seed" | "wireguard" => {
            Fate::Refused(
                "pilotlight does not convert it; `write_files` and `runcmd` can do the same",
            )
        }
        _ => Fate::Refused("it steers cloud-init, which Flatcar lacks"),
    }
}

pub fn check(lowering: &mut Lowering<'_>) {
    let found = &mut *lowering.found;
    for (key, _) in lowering.node.settings.iter().filter(|(_, value)| !value.is_null()) {
        let name = key.spelling().unwrap_or_default();
        match fate(name) {
            Fate::Converted => {}
            Fate::AlreadyTrue(reason) => {
                found.note(Code::AlreadyTrue, &key.at, format!("`{name}` needs nothing: {reason}"))
            }
            Fate::Refused(reason)
                if keys::CLOUD_INIT.contains(&name) || name.starts_with("apt_") =>
            {
                refuse(name, reason, &key.at, found);
            }
            Fate::Refused(_) => {
                let hint = nearest(name, keys::CLOUD_INIT.iter().copied())
                    .map(|best| format!("did you mean `{best}`? If not, "));
                let fix = format!("{}remove it, or pass --skip {name}", hint.unwrap_or_default());
                found.error(
                    Code::UnknownKey,
                    &key.at,
                    format!("cloud-config has no key `{name}`"),
                    fix,
                );
            }
        }
    }
    if let Some(packages) = lowering.node.settings.get("packages") {
        check_packages(packages, found);
    }
    for key in ["growpart", "resize_rootfs"] {
        if let Some(value) = lowering.node.settings.get(key) {
            check_growth(key, value, found);
        }
    }
}

/// `key` is dotted, as `--skip` takes it.
pub fn refuse(key: &str, reason: &str, at: &Location, found: &mut Diagnostics) {
    let fix = format!("remove it, or pass --skip {key} to do without it");
    found.error(Code::Unsupported, at, format!("`{key}` cannot be converted: {reason}"), fix);
}

fn check_packages(packages: &Yaml, found: &mut Diagnostics) {
    let (mut present, mut absent) = (Vec::new(), Vec::new());
    let mut pending: Vec<&Yaml> = fields::list(packages, "packages", found).iter().rev().collect();
    while let Some(package) = pending.pop() {
        if let Some(apt) = package.get("apt").filter(|_| package.get("snap").is_none()) {
            pending.extend(fields::list(apt, "apt", found).iter().rev());
            continue;
        }
        let name = match &package.value {
            Value::List(pair) => {
                pair.iter().filter_map(Yaml::spelling).collect::<Vec<_>>().join("=")
            }
            _ => package.spelling().unwrap_or("snaps").to_owned(),
        };
        if image::PACKAGES.contains(&name.as_str()) { &mut present } else { &mut absent }
            .push(name);
    }
    if !present.is_empty() {
        found.note(
            Code::AlreadyTrue,
            &packages.at,
            format!("Flatcar's image provides {}", present.join(", ")),
        );
    }
    if !absent.is_empty() {
        let message =
            format!("Flatcar has no package manager, and its image lacks {}", absent.join(", "));
        found.error(
            Code::Unsupported,
            &packages.at,
            message,
            "run them as containers or sysexts, and pass --skip packages",
        );
    }
}

fn check_growth(key: &str, value: &Yaml, found: &mut Diagnostics) {
    let is_off =
        value.get("mode").unwrap_or(value).spelling().and_then(fields::truth) == Some(false);
    let devices = value.get("devices").and_then(Yaml::as_list).unwrap_or_default();
    let reason = "Flatcar always grows its root partition, and only that, to fill the disk";
    if is_off || devices.iter().any(|device| device.as_str() != Some("/")) {
        refuse(key, reason, &value.at, found);
    } else {
        found.note(Code::AlreadyTrue, &value.at, reason);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_gives_every_key_its_result() {
        let page = include_str!("../../../../docs/keys.md");
        let mut listed = Vec::new();
        for row in page.lines().filter(|line| line.starts_with("| `")) {
            let cells: Vec<&str> = row.split(" | ").collect();
            for key in cells[0].split('`').skip(1).step_by(2) {
                let on_cloud_init =
                    if keys::CLOUD_INIT.contains(&key) { "passed on" } else { "warning" };
                let on_flatcar = match fate(key) {
                    Fate::Converted => "converted",
                    Fate::AlreadyTrue(_) => "note",
                    Fate::Refused(_) => "error",
                };
                assert_eq!((cells[1], cells[2]), (on_cloud_init, on_flatcar), "{key}");
                listed.push(key);
            }
        }
        listed.sort_unstable();
        let mut known = [keys::CLOUD_INIT, &["coreos"]].concat();
        known.sort_unstable();
        assert_eq!(listed, known);
    }

    #[test]
    fn the_manual_lists_the_images_packages() {
        assert!(
            include_str!("../../../../docs/flatcar.md")
                .contains(&format!("\n{}.\n", image::PACKAGES.join(", ")))
        );
    }
}
