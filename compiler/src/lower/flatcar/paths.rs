//! Predicts the boot failures that pass Ignition's validation.

use super::Lowering;
use super::accounts::{Accounts, Home};
use super::config::{RULES_PATH, UNIT_DIRECTORY};
use crate::image::flatcar as image;
use crate::model::File;
use pilotlight_protocol::file::NodePath;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::{Located, Location};
use std::collections::{HashMap, HashSet};

pub fn is_writable(file: &File, homes: &HashSet<&str>, found: &mut Diagnostics) -> bool {
    let path = &file.path;
    let within = |directories: &[&'static str]| {
        directories.iter().copied().find(|directory| path.is_within(directory))
    };
    let mut refuse = |problem: &str, fix: &str| {
        found.error(Code::UnwritablePath, &file.at, format!("{path} {problem}"), fix);
        false
    };
    if let Some(directory) = within(image::READ_ONLY) {
        let fix = "use /opt/bin for programs, and /etc or /opt for the rest";
        return refuse(&format!("is under {directory}, which is read-only on Flatcar"), fix);
    }
    if let Some(directory) = within(image::VIRTUAL) {
        let fix = if directory == "/var/lock" {
            "use /run/lock"
        } else {
            "write it from bootcmd, or choose another path"
        };
        return refuse(&format!("is under {directory}, which is mounted over at boot"), fix);
    }
    if image::DIRECTORIES.contains(&path.as_str()) || homes.contains(path.as_str()) {
        return refuse(
            "is a directory, which Ignition would delete with all that is in it",
            "name a file inside it",
        );
    }
    if path.as_str() == image::CA_BUNDLE {
        return refuse(
            "is a link to a bundle that Flatcar makes itself",
            "add the certificate under `ca_certs`",
        );
    }
    if path.as_str() == RULES_PATH {
        return refuse("is reserved for the rules that write /run", "choose another name");
    }
    let is_file = |parent: &&str| image::SYMLINKS.contains(parent) || image::FILES.contains(parent);
    if let Some(parent) = path.parents().find(is_file) {
        return refuse(&format!("lies beneath {parent}, which is a file"), "choose another path");
    }
    true
}

/// Files that would be written, and have no effect.
fn check_overruled(lowering: &mut Lowering<'_>) {
    if lowering.authors_file("/etc/sudo.conf").is_none()
        && let Some(at) = lowering.authors_file("/etc/sudoers").map(|file| file.at.clone())
    {
        let message = "Flatcar's sudo never reads /etc/sudoers";
        let fix = "write a file in /etc/sudoers.d";
        lowering.found.error(Code::UnwritablePath, &at, message, fix);
    }
    if let Some(at) = lowering.authors_file("/etc/hosts").map(|file| file.at.clone()) {
        super::names::warn_of_hosts_on_gce(&at, lowering);
    }
}

/// A path that something writes.
struct Claim<'a> {
    path: String,
    at: &'a Location,
}

/// Looks at everything that gets written, the author's and ours.
pub fn check(accounts: &Accounts, mount_points: &[NodePath], lowering: &mut Lowering<'_>) {
    check_overruled(lowering);
    let Lowering { config, runtime, late, found, at: whole, .. } = lowering;
    let mut claims: Vec<Claim<'_>> = Vec::new();
    for Located { value: path, at } in late.iter() {
        claims.push(Claim { path: path.to_string(), at });
    }
    claims.dedup_by(|later, first| later.path == first.path);
    let late_count = claims.len();
    for file in config.files.iter().chain(runtime.iter()) {
        claims.push(Claim { path: file.path.to_string(), at: &file.at });
    }
    for link in &config.links {
        claims.push(Claim { path: link.path.to_string(), at: &link.at });
    }
    for unit in &config.units {
        for file in unit.files(UNIT_DIRECTORY) {
            claims.push(Claim { path: file.path, at: &unit.at });
        }
        if unit.masked && unit.contents.is_none() {
            claims.push(Claim { path: format!("{UNIT_DIRECTORY}/{}", unit.name), at: &unit.at });
        }
    }
    let directories: Vec<Claim<'_>> =
        mount_points.iter().map(|point| Claim { path: format!("{point}/"), at: whole }).collect();
    check_conflicts(&claims, &directories, found);

    let points: HashSet<&str> = mount_points.iter().map(NodePath::as_str).collect();
    for Claim { path, at } in claims.iter().skip(late_count) {
        for point in parents(path).filter(|parent| points.contains(parent)) {
            let message =
                format!("{path} is written first, and then hidden by the mount on {point}");
            let fix = "give the file `defer: true` in cloud-config's write_files, or mount somewhere else";
            found.error(Code::HiddenByMount, at, message, fix);
        }
    }
    let users = config.users.iter().filter(|user| !user.no_create_home);
    let with_a_home: HashSet<&str> = users.map(|user| user.name.as_str()).collect();
    for Home { user, path } in accounts.homes().filter(|home| with_a_home.contains(home.user)) {
        for point in parents(&format!("{path}/")).filter(|parent| points.contains(parent)) {
            let message =
                format!("the mount on {point} would hide {path}, and {user}'s SSH keys with it");
            let fix = "give the user another `homedir`, or mount somewhere else";
            found.error(Code::HiddenByMount, whole, message, fix);
        }
    }
}

/// What stands before each slash of the path.
fn parents(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').filter_map(|(index, _)| path.get(..index))
}

/// No path is written twice, and nothing lies beneath a file.
fn check_conflicts(files: &[Claim<'_>], directories: &[Claim<'_>], found: &mut Diagnostics) {
    let mut claimed: HashMap<&str, &Location> = HashMap::new();
    for Claim { path, at } in files {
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
    for Claim { path, at } in files.iter().chain(directories) {
        if let Some((parent, other)) =
            parents(path).find_map(|parent| claimed.get_key_value(parent))
        {
            let message = format!("{path} lies beneath {parent}, which {other} makes a file");
            found.error(Code::PathConflict, at, message, "rename one of the two");
        }
    }
}
