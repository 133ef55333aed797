//! `mounts`, as plain units. Ignition's own `filesystems` would format a blank device.

use super::swap;
use crate::image::flatcar as image;
use crate::lower::flatcar::config::Unit;
use crate::lower::flatcar::{Lowering, services, systemd};
use crate::lower::work::Phase;
use crate::model::Node;
use crate::model::device::Source;
use crate::model::disks::no_device;
use crate::model::mounts::{Entry, Mount};
use crate::shell::{self, quote};
use pilotlight_protocol::disk::partition_path;
use pilotlight_protocol::file::NodePath;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::{Located, Location};
use std::collections::BTreeSet;

/// systemd mounts these itself, and refuses a unit for them.
const API_MOUNTS: &[&str] = &["/dev", "/dev/pts", "/dev/shm", "/proc", "/run", "/run/lock", "/sys"];
const NETWORK_TYPES: &[&str] = &["nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs"];

/// A line of fstab, in a unit's terms.
struct UnitMount<'a> {
    what: String,
    /// Its first partition, if `what` may be a whole disk.
    first_partition: Option<String>,
    point: String,
    filesystem: &'a str,
    options: Vec<&'a str>,
    runs_fsck: bool,
    at: &'a Location,
}

/// Returns the mount points.
pub fn lower(
    mounts: &Located<Vec<Entry>>,
    node: &Node,
    lowering: &mut Lowering<'_>,
) -> Vec<NodePath> {
    let (mut points, mut commands) = (Vec::new(), Vec::new());
    let authors_services = services::of_author(node);
    let state_paths = services::StatePaths::of(&authors_services, node);
    let can_wait =
        |name: &String| authors_services.get(name).is_none_or(|service| service.can_wait);
    let services_can_wait = !services::bootcmd_may_need_one(node);
    for entry in &mounts.value {
        let mount = match entry {
            Entry::Mount(mount) => convert(mount, lowering),
            Entry::Removal(at) => {
                let message = "an entry without a mount point only removes a default mount, and Flatcar has none";
                lowering.found.note(Code::AlreadyTrue, at, message);
                None
            }
        };
        let Some(mount) = mount else { continue };
        if mount.filesystem == "swap" {
            commands.extend(add_swap_units(&mount, lowering));
            continue;
        }
        let Some(point) = lowering.path(&mount.point, mount.at) else { continue };
        if API_MOUNTS.contains(&point.as_str()) {
            let options = format!("remount,{}", mount.options.join(","));
            commands.push(shell::join(["mount", "-o", &options, point.as_str()]));
            let message =
                format!("{point} is mounted already, so only this entry's options are applied");
            lowering.found.note(Code::AlreadyTrue, mount.at, message);
        } else if image::READ_ONLY.iter().any(|directory| point.is_within(directory)) {
            let message = format!("{point} is in Flatcar's read-only /usr");
            lowering.found.error(
                Code::UnwritablePath,
                mount.at,
                message,
                "mount it under /mnt, /opt or /var",
            );
        } else {
            let mut dependents = BTreeSet::new();
            if mount.is_automatic() {
                dependents = state_paths.services_at(&point);
                // A local mount comes before the basic system, and a remote one after the network.
                dependents.retain(|service| can_wait(service) || !mount.is_remote());
                points.push(point.clone());
            }
            commands.extend(add_mount_unit(&point, &mount, &dependents, lowering));
            if services_can_wait && !mount.is_enabled_from_the_start(lowering) {
                lowering.waiting_services.extend(dependents.into_iter().filter(can_wait));
            }
        }
    }
    let functions = include_str!("../shell/mount.sh");
    if let Some(step) =
        lowering.work.commands(Phase::Mounts, "mounts", functions, &commands, &mounts.at)
    {
        // So that the later steps never run before a `nofail` mount.
        step.every_boot = true;
    }
    points
}

impl UnitMount<'_> {
    fn is_automatic(&self) -> bool {
        !self.options.contains(&"noauto")
    }

    fn is_remote(&self) -> bool {
        NETWORK_TYPES.contains(&self.filesystem) || self.options.contains(&"_netdev")
    }

    /// A unit whose device a step makes or chooses is enabled by that step, since the first boot
    /// would otherwise wait for the device before any step has run.
    fn is_enabled_from_the_start(&self, lowering: &Lowering<'_>) -> bool {
        let is_made_at_boot = lowering.work.has(Phase::Disks) || lowering.work.has(Phase::Bootcmd);
        self.is_automatic() && self.first_partition.is_none() && !is_made_at_boot
    }
}

fn convert<'a>(mount: &'a Mount, lowering: &mut Lowering<'_>) -> Option<UnitMount<'a>> {
    let Mount { what, source, point, filesystem, options, dump, pass, states_pass, at } = mount;
    // In a unit, a final backslash would join the next line to this one.
    if [what, point, filesystem, options].iter().any(|field| field.ends_with('\\')) {
        let fix = "give [device, mount point, type, options, dump, pass]";
        lowering.found.error(Code::BadValue, at, "this is no fstab line", fix);
    }
    let mut first_partition = None;
    let what = match source {
        Source::Device(device) => {
            lowering.path(&device.path, at)?;
            if device.partition.is_none() && may_be_whole_disk(&device.path) {
                first_partition = Some(partition_path(&device.path, 1));
            }
            device.full_path()
        }
        Source::CloudName => {
            lowering.found.push(no_device(what, at));
            return None;
        }
        Source::Other => systemd::device_path(what),
    };

    let runs_fsck = what.starts_with("/dev/") && first_partition.is_none() && pass != "0";
    if *states_pass && pass != "0" && (!runs_fsck || filesystem == "swap") {
        let message = "`pass` is left out, as a unit can check only a file system whose device it knows in advance";
        lowering.found.note(Code::Differs, at, message);
    }
    if filesystem == "swap" && !matches!(point.as_str(), "none" | "swap") {
        lowering.found.note(
            Code::Ignored,
            at,
            "swap is not mounted anywhere, so the mount point is left out",
        );
    }
    if dump != "0" {
        lowering.found.note(
            Code::Ignored,
            at,
            "`dump` is left out, as Flatcar has no such program",
        );
    }
    Some(UnitMount {
        what,
        first_partition,
        point: mount.unescaped_point().trim_end_matches('/').to_owned(),
        filesystem,
        options: unit_options(options, at, lowering.found),
        runs_fsck,
        at,
    })
}

fn unit_options<'a>(options: &'a str, at: &Location, found: &mut Diagnostics) -> Vec<&'a str> {
    let mut kept = Vec::new();
    for option in options.split(',') {
        let is_for_fstab = option.starts_with("x-systemd.");
        let names_cloud_init = option.contains("cloud-init") || option.contains("cloudconfig");
        if names_cloud_init && (is_for_fstab || option.starts_with("comment=")) {
            found.note(
                Code::AlreadyTrue,
                at,
                format!("`{option}` is about cloud-init, and is left out"),
            );
        } else if is_for_fstab {
            let message = format!("`{option}` works only in fstab, and is left out");
            found.warning(Code::Differs, at, message, "add a drop-in for the mount unit instead");
        } else {
            kept.push(option);
        }
    }
    kept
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

/// Returns the commands that start it. `dependents` are the services that keep state there.
fn add_mount_unit(
    point: &NodePath,
    mount: &UnitMount<'_>,
    dependents: &BTreeSet<String>,
    lowering: &mut Lowering<'_>,
) -> Vec<String> {
    let name = format!("{}.mount", systemd::unit_name(point.as_str()));
    let mut contents = String::new();
    if mount.runs_fsck {
        let fsck = format!("systemd-fsck@{}.service", systemd::unit_name(&mount.what));
        contents += &format!("Requires={fsck}\nAfter={fsck}\n");
    }
    contents.extend(dependents.iter().map(|service| format!("Before={service}\n")));
    if !contents.is_empty() {
        contents = format!("[Unit]\n{contents}\n");
    }
    let [what, place, filesystem, options] =
        [&mount.what, point.as_str(), mount.filesystem, &mount.options.join(",")]
            .map(systemd::value);
    let target = if mount.is_remote() { "remote-fs" } else { "local-fs" };
    contents += &format!(
        "[Mount]\nWhat={what}\nWhere={place}\nType={filesystem}\nOptions={options}\n\n[Install]\nWantedBy={target}.target\n"
    );
    contents.extend(dependents.iter().map(|service| format!("WantedBy={service}\n")));
    let mut commands = Vec::new();
    if let Some(partition) = &mount.first_partition {
        commands.push(shell::join(["prefer_partition", &name, partition]));
    }
    if !dependents.is_empty() {
        let words =
            ["restart_around", &name].into_iter().chain(dependents.iter().map(String::as_str));
        commands.push(shell::join(words));
    }
    commands.extend(add_unit(Unit::new(&name, Some(contents), mount.at), mount, lowering));
    commands
}

/// A swap unit is named for its device, so a disk and its partition each need their own.
fn add_swap_units(mount: &UnitMount<'_>, lowering: &mut Lowering<'_>) -> Option<String> {
    let options = mount.options.join(",");
    let start_disk = add_unit(swap::unit(&mount.what, &options, mount.at), mount, lowering);
    let Some(partition) = &mount.first_partition else { return start_disk };
    let start_partition = add_unit(swap::unit(partition, &options, mount.at), mount, lowering)?;
    Some(format!(
        "if [ -b {} ]; then {start_partition}; else {}; fi",
        quote(partition),
        start_disk?
    ))
}

/// Returns the command that starts it.
fn add_unit(unit: Unit, mount: &UnitMount<'_>, lowering: &mut Lowering<'_>) -> Option<String> {
    let start = shell::join(["systemctl", "enable", "--now", "--", &unit.name]);
    let enabled = mount.is_enabled_from_the_start(lowering);
    lowering.config.units.push(Unit { enabled, ..unit });
    mount.is_automatic().then_some(start)
}
