//! Mounts, the host name and the time zone, on a running host.

use super::{SYSTEM_FUNCTIONS, refuse};
use crate::lower::work::{Phase, Work};
use crate::model::device::Source;
use crate::model::disks::no_device;
use crate::model::growth::{Grows, Growth};
use crate::model::mounts::{Entry, Mount};
use crate::model::names::Names;
use crate::model::time::Time;
use crate::shell;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::{Located, Location};
use std::collections::HashSet;

/// Of `names` and `time`, the table of keys lets only `hostname` and `timezone` through.
pub fn add(
    mounts: Option<&Located<Vec<Entry>>>,
    names: &Names,
    time: &Time,
    at: &Location,
    work: &mut Work,
    found: &mut Diagnostics,
) {
    let mut commands = Vec::new();
    let mut points = HashSet::new();
    for entry in mounts.iter().flat_map(|mounts| &mounts.value) {
        match entry {
            Entry::Mount(mount) if mount.point.starts_with('/') && !points.insert(&mount.point) => {
                let message = format!("an earlier entry is mounted on {} already", mount.point);
                found.error(Code::PathConflict, &mount.at, message, "keep one of the two");
            }
            Entry::Mount(mount) => commands.extend(mount_command(mount, found)),
            Entry::Removal(at) => refuse_line(at, found),
        }
    }
    if let Some(host) = &names.host {
        commands.push(shell::join(["hostnamectl", "set-hostname", "--", &host.name]));
    }
    if let Some(zone) = &time.zone {
        commands.push(shell::join(["timedatectl", "set-timezone", "--", zone.value]));
    }
    work.commands(Phase::Mounts, "system", SYSTEM_FUNCTIONS, &commands, at);
}

pub fn check_growth(growth: &Growth, found: &mut Diagnostics) {
    if let Some(growpart) =
        growth.growpart.as_ref().filter(|growpart| growpart.value != Grows::Nothing)
    {
        refuse("growpart", &growpart.at, found);
    }
}

fn mount_command(mount: &Mount, found: &mut Diagnostics) -> Option<String> {
    let Mount { what, source, point, filesystem, options, dump, pass, states_pass: _, at } = mount;
    let what = match source {
        Source::Device(device) if device.has_kernel_name() => device.full_path(),
        Source::Device(_) | Source::Other => what.clone(),
        Source::CloudName => {
            found.push(no_device(what, at));
            return None;
        }
    };
    let fields = [&what, point, filesystem, options, dump, pass].map(String::as_str);
    let has_a_place = point.starts_with('/')
        || filesystem == "swap"
        || ["none", "swap"].contains(&point.as_str());
    if !has_a_place
        || fields.iter().any(|field| field.is_empty() || field.contains(char::is_whitespace))
    {
        refuse_line(at, found);
        return None;
    }
    Some(shell::join(["add_mount", point, &fields.join(" ")]))
}

fn refuse_line(at: &Location, found: &mut Diagnostics) {
    found.error(
        Code::BadValue,
        at,
        "this is no fstab line",
        "give a device and an absolute mount point, without spaces",
    );
}
