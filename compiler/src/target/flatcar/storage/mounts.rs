//! `mounts`, as plain units. Ignition's own `filesystems` would format a blank device.

use super::Device;
use crate::node::device;
use crate::node::fields;
use crate::shell::{self, quote};
use crate::target::flatcar::config::Unit;
use crate::target::flatcar::{Lowering, Phase, image, systemd};
use pilotlight_protocol::disk::partition_path;
use pilotlight_protocol::file::NodePath;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;

/// systemd mounts these itself, and refuses a unit for them.
const API_MOUNTS: &[&str] = &["/dev", "/dev/pts", "/dev/shm", "/proc", "/run", "/run/lock", "/sys"];
const NETWORK_TYPES: &[&str] = &["nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs"];

struct Mount<'a> {
    what: String,
    /// Its first partition, if `what` may be a whole disk.
    first_partition: Option<String>,
    kind: &'a str,
    options: Vec<&'a str>,
    check: bool,
    at: &'a Location,
}

pub fn lower(lowering: &mut Lowering<'_>) -> Vec<NodePath> {
    let Some(entries) = lowering.get("mounts") else { return Vec::new() };
    let defaults = lowering
        .get("mount_default_fields")
        .map(|list| fields::list(list, "mount_default_fields", lowering.found));
    let (mut points, mut commands) = (Vec::new(), Vec::new());
    for entry in fields::list(entries, "mounts", lowering.found) {
        let Some((point, mount)) = read(entry, defaults.unwrap_or_default(), lowering) else {
            continue;
        };
        if mount.kind == "swap" {
            commands.extend(swap_unit(&mount, lowering));
            continue;
        }
        let Some(point) = lowering.path(&point, mount.at) else { continue };
        if API_MOUNTS.contains(&point.as_str()) {
            commands.push(shell::join([
                "mount",
                "-o",
                &format!("remount,{}", mount.options.join(",")),
                point.as_str(),
            ]));
        } else if image::READ_ONLY.iter().any(|directory| point.is_within(directory)) {
            lowering.found.error(
                Code::UnwritablePath,
                mount.at,
                format!("{point} is in Flatcar's read-only /usr"),
                "mount it under /mnt, /opt or /var",
            );
        } else {
            commands.extend(mount_unit(&point, &mount, lowering));
            points.extend((!mount.options.contains(&"noauto")).then_some(point));
        }
    }
    // At each boot, so that the later steps never run before a `nofail` mount.
    if let Some(step) = lowering.work.commands(
        Phase::Mounts,
        "mounts",
        include_str!("../shell/mount.sh"),
        &commands,
        &entries.at,
    ) {
        step.every_boot = true;
    }
    points
}

fn read<'a>(
    entry: &'a Yaml,
    defaults: &'a [Yaml],
    lowering: &mut Lowering<'_>,
) -> Option<(String, Mount<'a>)> {
    let items = fields::list(entry, "mounts entry", lowering.found);
    let mut field = |index: usize| {
        let value = items
            .get(index)
            .filter(|item| !item.is_null())
            .or(defaults.get(index).filter(|item| !item.is_null()))?;
        fields::line(value, "mount field", lowering.found)
    };
    let (name, point, kind, options, pass) = (field(0), field(1), field(2), field(3), field(5));
    let Some((name, point)) = name.zip(point) else {
        lowering.found.note(
            Code::AlreadyTrue,
            &entry.at,
            "an entry without a mount point only removes a default mount, and Flatcar has none",
        );
        return None;
    };
    if items.len() > 6
        || [Some(name), Some(point), kind, options]
            .iter()
            .flatten()
            .any(|text| text.ends_with('\\'))
    {
        lowering.found.error(
            Code::BadValue,
            &entry.at,
            "this is no fstab line",
            "give [device, mount point, type, options, dump, pass]",
        );
    }
    let kind = kind.unwrap_or("auto");
    let is_alias = lowering
        .get("device_aliases")
        .is_some_and(|aliases| aliases.get(name.split('.').next().unwrap_or(name)).is_some());
    let is_cloud_name = ["ephemeral", "swap", "ebs"].iter().any(|prefix| name.starts_with(prefix));
    let (what, first_partition) = if is_alias
        || is_cloud_name
        || name.starts_with("/dev/")
        || device::expand(name.split('.').next().unwrap_or(name)).is_some()
    {
        match Device::resolve(name, &entry.at, lowering)? {
            Device { path, partition: Some(number) } => (partition_path(&path, number), None),
            Device { path, partition: None } => {
                (path.clone(), may_be_whole_disk(&path).then(|| partition_path(&path, 1)))
            }
        }
    } else {
        (systemd::device_path(name), None)
    };

    let mut kept = Vec::new();
    for option in options
        .unwrap_or("defaults,nofail")
        .split(',')
        .filter(|option| !option.contains("cloud-init") && !option.contains("cloudconfig"))
    {
        if option.starts_with("x-systemd.") {
            let message = format!("`{option}` works only in fstab, and is left out");
            lowering.found.warning(
                Code::Differs,
                &entry.at,
                message,
                "add a drop-in for the mount unit instead",
            );
        } else {
            kept.push(option);
        }
    }
    let check = what.starts_with("/dev/") && first_partition.is_none() && pass != Some("0");
    let point = point.replace("\\040", " ").trim_end_matches('/').to_owned();
    Some((point, Mount { what, first_partition, kind, options: kept, check, at: &entry.at }))
}

fn may_be_whole_disk(path: &str) -> bool {
    let stem = path.trim_end_matches(|c: char| c.is_ascii_digit());
    let names_filesystem = ["label", "uuid", "partlabel", "partuuid"]
        .iter()
        .any(|tag| path.starts_with(&format!("/dev/disk/by-{tag}/")));
    let is_partition = stem != path
        && (stem.ends_with("-part")
            || (stem.ends_with('p') && !stem.ends_with("loop"))
            || ["/dev/sd", "/dev/vd", "/dev/xvd", "/dev/hd"]
                .iter()
                .any(|prefix| stem.starts_with(prefix)));
    !names_filesystem && !is_partition
}

fn mount_unit(point: &NodePath, mount: &Mount<'_>, lowering: &mut Lowering<'_>) -> Vec<String> {
    let name = format!("{}.mount", systemd::unit_name(point.as_str()));
    let mut contents = String::new();
    if mount.check {
        let fsck = format!("systemd-fsck@{}.service", systemd::unit_name(&mount.what));
        contents += &format!("[Unit]\nRequires={fsck}\nAfter={fsck}\n\n");
    }
    let [what, place, kind, options] =
        [&mount.what, point.as_str(), mount.kind, &mount.options.join(",")].map(systemd::value);
    let is_remote = NETWORK_TYPES.contains(&mount.kind) || mount.options.contains(&"_netdev");
    let target = if is_remote { "remote-fs" } else { "local-fs" };
    contents += &format!(
        "[Mount]\nWhat={what}\nWhere={place}\nType={kind}\nOptions={options}\n\n[Install]\nWantedBy={target}.target\n"
    );
    let resolve = mount
        .first_partition
        .as_ref()
        .map(|partition| shell::join(["prefer_partition", &name, partition]));
    let start = add_unit(&name, contents, resolve.is_some(), mount, lowering);
    resolve.into_iter().chain(start).collect()
}

fn swap_unit(mount: &Mount<'_>, lowering: &mut Lowering<'_>) -> Option<String> {
    // A swap unit is named for its device, so a disk and its partition each need their own.
    let [disk, partition] = [Some(&mount.what), mount.first_partition.as_ref()].map(|what| {
        let (name, contents) = super::swap::unit(what?, &mount.options.join(","));
        add_unit(&name, contents, mount.first_partition.is_some(), mount, lowering)
    });
    match mount.first_partition.as_deref().zip(partition) {
        Some((path, partition)) => {
            Some(format!("if [ -b {} ]; then {partition}; else {}; fi", quote(path), disk?))
        }
        None => disk,
    }
}

/// Returns the command that starts it. A unit whose device a step makes or chooses is enabled by
/// that command, since the first boot would otherwise wait for the device before any step has run.
fn add_unit(
    name: &str,
    contents: String,
    chosen_at_boot: bool,
    mount: &Mount<'_>,
    lowering: &mut Lowering<'_>,
) -> Option<String> {
    let automatic = !mount.options.contains(&"noauto");
    let made_at_boot = lowering.work.has(Phase::Disks) || lowering.work.has(Phase::Bootcmd);
    let enabled = automatic && !chosen_at_boot && !made_at_boot;
    lowering.config.units.push(Unit { enabled, ..Unit::new(name, Some(contents), mount.at) });
    automatic.then(|| shell::join(["systemctl", "enable", "--now", "--", name]))
}
