//! Predicts the boot failures that pass Ignition's validation.

use super::accounts::Accounts;
use super::files::{RULES_PATH, UNIT_DIRECTORY};
use super::{Lowering, image};
use crate::node::File;
use pilotlight_protocol::file::NodePath;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use std::collections::HashMap;

pub fn is_writable(file: &File, accounts: &Accounts, found: &mut Diagnostics) -> bool {
    let path = &file.path;
    let within = |directories: &[&'static str]| {
        directories.iter().copied().find(|directory| path.is_within(directory))
    };
    let (problem, fix) = if let Some(directory) = within(image::READ_ONLY) {
        (
            format!("is under {directory}, which is read-only on Flatcar"),
            "use /opt/bin for programs, and /etc or /opt for the rest",
        )
    } else if let Some(directory) = within(image::VIRTUAL) {
        let fix = if directory == "/var/lock" {
            "use /run/lock"
        } else {
            "write it from bootcmd, or choose another path"
        };
        (format!("is under {directory}, which is mounted over at boot"), fix)
    } else if image::DIRECTORIES.contains(&path.as_str())
        || accounts.homes().any(|(_, home)| home == path.as_str())
    {
        (
            "is a directory, which Ignition would delete with all that is in it".to_owned(),
            "name a file inside it",
        )
    } else if path.as_str() == RULES_PATH {
        ("is reserved for the rules that write /run".to_owned(), "choose another name")
    } else if let Some(link) = image::SYMLINKS
        .iter()
        .chain(&["/etc/hosts", "/etc/passwd", "/etc/group", "/etc/shadow"])
        .find(|link| path.parents().any(|parent| parent == **link))
    {
        (format!("lies beneath {link}, which is a file"), "choose another path")
    } else {
        return true;
    };
    found.error(Code::UnwritablePath, &file.at, format!("{path} {problem}"), fix);
    false
}

pub fn collision(
    path: &impl std::fmt::Display,
    at: &Location,
    other: &Location,
    found: &mut Diagnostics,
) {
    let fix = "keep one of the two, or give the later one `append: true`";
    found.error(Code::PathConflict, at, format!("{path} is also written by {other}"), fix);
}

/// Looks at everything that gets written, the author's and ours.
pub fn check(accounts: &Accounts, mount_points: &[NodePath], lowering: &mut Lowering<'_>) {
    let config = &lowering.config;
    let files =
        config.files.iter().chain(&lowering.runtime).map(|file| (file.path.to_string(), &file.at));
    let links = config.links.iter().map(|link| (link.path.to_string(), &link.at));
    let units = config.units.iter().flat_map(|unit| {
        let mask = (unit.masked && unit.contents.is_none())
            .then(|| format!("{UNIT_DIRECTORY}/{}", unit.name));
        unit.files(UNIT_DIRECTORY).map(|(path, _)| path).chain(mask).map(|path| (path, &unit.at))
    });
    let before_mounts: Vec<(String, &Location)> = files.chain(links).chain(units).collect();
    let mut late: Vec<(String, &Location)> =
        lowering.late.iter().map(|(path, at)| (path.to_string(), at)).collect();
    late.dedup_by(|a, b| a.0 == b.0);

    let found = &mut *lowering.found;
    let mut claimed: HashMap<&str, &Location> = HashMap::new();
    for (path, at) in late.iter().chain(&before_mounts) {
        if let Some(first) = claimed.insert(path, at) {
            let message = format!("{path} is also generated from {at}");
            found.error(
                Code::PathConflict,
                first,
                message,
                "choose another path, or remove one of the two",
            );
        }
    }
    let directories = mount_points.iter().map(|point| (format!("{point}/"), &lowering.node.at));
    for (path, at) in late.iter().chain(&before_mounts).cloned().chain(directories) {
        let mut parents = path.match_indices('/').filter_map(|(index, _)| path.get(..index));
        if let Some((parent, other)) = parents.find_map(|parent| claimed.get_key_value(parent)) {
            let message = format!("{path} lies beneath {parent}, which {other} makes a file");
            found.error(Code::PathConflict, at, message, "rename one of the two");
        }
    }

    for point in mount_points {
        let prefix = format!("{point}/");
        for (path, at) in before_mounts.iter().filter(|(path, _)| path.starts_with(&prefix)) {
            let fix = "give the file `defer: true` in cloud-config's write_files, or mount somewhere else";
            found.error(
                Code::HiddenByMount,
                at,
                format!("{path} is written first, and then hidden by the mount on {point}"),
                fix,
            );
        }
        let is_set_up =
            |name: &str| config.users.iter().any(|user| user.name == name && !user.no_create_home);
        for (name, home) in accounts
            .homes()
            .filter(|(name, home)| is_set_up(name) && format!("{home}/").starts_with(&prefix))
        {
            let message =
                format!("the mount on {point} would hide {home}, and {name}'s SSH keys with it");
            found.error(
                Code::HiddenByMount,
                &lowering.node.at,
                message,
                "give the user another `homedir`, or mount somewhere else",
            );
        }
    }
}
