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

/// Where the services keep their state. It is gathered once, since a config may have thousands of mounts.
#[derive(Default)]
pub struct StatePaths {
    /// Each path that a service or its settings name, with those services.
    named: BTreeMap<String, BTreeSet<String>>,
    /// The same for the directories in which a service may write anywhere.
    owned: BTreeMap<String, BTreeSet<String>>,
}

impl StatePaths {
    pub fn of(authors: &BTreeMap<String, Service>, node: &Node) -> Self {
        let mut paths = Self::default();
        for (service, directory) in image::STATE_DIRECTORIES {
            paths.add_directory(service, directory);
        }
        for (service, path) in image::SETTINGS_FILES {
            for file in node.files.iter().filter(|file| file.path.as_str() == *path) {
                paths.add_named(service, &String::from_utf8_lossy(&file.content));
            }
        }
        for (service, Service { text, .. }) in authors {
            paths.add_named(service, text);
            for name in values(text, "StateDirectory") {
                paths.add_directory(service, &format!("/var/lib/{name}"));
            }
        }
        paths
    }

    fn add_directory(&mut self, service: &str, directory: &str) {
        self.add_named(service, directory);
        self.owned.entry(directory.to_owned()).or_default().insert(service.to_owned());
    }

    fn add_named(&mut self, service: &str, text: &str) {
        for word in text.split(|c: char| c.is_whitespace() || "=:,;'\"".contains(c)) {
            let path = word.trim_start_matches('-');
            if path.starts_with('/') {
                self.named.entry(path.to_owned()).or_default().insert(service.to_owned());
            }
        }
    }

    /// The services whose state a later mount on `point` would hide.
    pub fn services_at(&self, point: &NodePath) -> BTreeSet<String> {
        let mut services = self.named.get(point.as_str()).cloned().unwrap_or_default();
        let start = format!("{point}/");
        let later = self.named.range(start.clone()..);
        for (_, beneath) in later.take_while(|(path, _)| path.starts_with(&start)) {
            services.extend(beneath.iter().cloned());
        }
        for above in point.parents().filter_map(|parent| self.owned.get(parent)) {
            services.extend(above.iter().cloned());
        }
        services
    }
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
