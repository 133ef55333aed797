//! The services that have to wait for our early steps, and whether they safely can.

use super::config::UNIT_DIRECTORY;
use crate::image::flatcar as image;
use crate::model::Node;
use pilotlight_protocol::file::NodePath;
use std::collections::{BTreeMap, BTreeSet};

const LAST_TARGETS: &[&str] = &["default.target", "graphical.target", "multi-user.target"];

/// Programs that talk to no service which keeps state.
#[rustfmt::skip]
const SELF_CONTAINED: &[&str] = &[
    ":", "[", "blkid", "cat", "chmod", "chown", "cp", "date", "echo", "grep", "install", "ip", "ln", "lvcreate",
    "mdadm", "mkdir", "mkswap", "modprobe", "mount", "mv", "parted", "printf", "pvcreate", "rm", "sed", "sgdisk",
    "sleep", "swapoff", "sysctl", "tee", "test", "touch", "true", "udevadm", "vgcreate", "wipefs",
];

/// A service that the author defines or changes, and that starts after the basic system.
pub struct Service {
    text: String,
    /// If not, it comes before other units, and waiting for the network or our steps could close a cycle.
    pub can_wait: bool,
}

pub fn of_author(node: &Node) -> BTreeMap<String, Service> {
    let mut texts: BTreeMap<String, String> = BTreeMap::new();
    let directory = format!("{UNIT_DIRECTORY}/");
    for file in &node.files {
        if let Some(rest) = file.path.as_str().strip_prefix(&directory) {
            let unit = rest.split(".d/").next().unwrap_or(rest);
            *texts.entry(unit.to_owned()).or_default() += &String::from_utf8_lossy(&file.content);
        }
    }
    for unit in node.coreos_units() {
        let drop_ins = unit.drop_ins.iter().map(|drop_in| &drop_in.contents);
        for contents in unit.contents.iter().chain(drop_ins) {
            *texts.entry(unit.name.clone()).or_default() += contents;
        }
    }
    let mut services = BTreeMap::new();
    for (unit, text) in texts {
        let is_plain = unit.ends_with(".service") && !unit.contains(['@', '/', ' ', '%']);
        let is_early = text.contains("DefaultDependencies=")
            || ["systemd-", "pilotlight-", "coreos-metadata"]
                .iter()
                .any(|start| unit.starts_with(start));
        // A target starts after what it wants.
        let is_wanted_early = values(&text, "WantedBy")
            .chain(values(&text, "RequiredBy"))
            .any(|target| !LAST_TARGETS.contains(&target));
        if is_plain && !is_early {
            let can_wait = !is_wanted_early && !text.contains("Before=");
            services.insert(unit, Service { text, can_wait });
        }
    }
    services
}

/// The words of a unit's setting.
fn values<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let settings = text.lines().filter_map(|line| line.split_once('='));
    settings
        .filter(move |(name, _)| name.trim() == key)
        .flat_map(|(_, value)| value.split_whitespace())
}

/// The services whose state a later mount on `point` would hide.
pub fn with_state_at(
    point: &NodePath,
    authors: &BTreeMap<String, Service>,
    node: &Node,
) -> BTreeSet<String> {
    let is_within = |path: &str, directory: &str| {
        path.strip_prefix(directory).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let overlaps = |directory: &str| {
        is_within(directory, point.as_str()) || is_within(point.as_str(), directory)
    };
    let names_it = |text: &str| {
        let mut words = text.split(|c: char| c.is_whitespace() || "=:,;'\"".contains(c));
        words.any(|word| is_within(word.trim_start_matches('-'), point.as_str()))
    };
    let mut services = BTreeSet::new();
    for (service, directory) in image::STATE_DIRECTORIES {
        if overlaps(directory) {
            services.insert((*service).to_owned());
        }
    }
    for (service, path) in image::SETTINGS_FILES {
        let mut files = node.files.iter().filter(|file| file.path.as_str() == *path);
        if files.any(|file| names_it(&String::from_utf8_lossy(&file.content))) {
            services.insert((*service).to_owned());
        }
    }
    for (service, Service { text, .. }) in authors {
        if names_it(text)
            || values(text, "StateDirectory").any(|name| overlaps(&format!("/var/lib/{name}")))
        {
            services.insert(service.clone());
        }
    }
    services
}

pub fn is_named_in_bootcmd(unit: &str, node: &Node) -> bool {
    let name = unit.trim_end_matches(".service");
    node.commands.bootcmd.as_ref().is_some_and(|list| list.mentions(name))
}

/// If so, a service that waited for `bootcmd` to end could hang the boot, as with `docker pull`.
pub fn bootcmd_may_need_one(node: &Node) -> bool {
    let Some(list) = &node.commands.bootcmd else { return false };
    let is_harmless = |name: &str| SELF_CONTAINED.contains(&name) || name.starts_with("mkfs");
    list.syntax().has_gaps || !list.syntax().calls().all(|call| is_harmless(call.name()))
}
