//! The services that have to wait for our early steps, and whether they safely can.

use super::config::UNIT_DIRECTORY;
use crate::image::flatcar as image;
use crate::model::Node;
use pilotlight_protocol::file::NodePath;
use std::collections::{BTreeMap, BTreeSet};

/// Programs that talk to no service which keeps state.
#[rustfmt::skip]
const SELF_CONTAINED: &[&str] = &[
    ":", "[", "blkid", "cat", "chmod", "chown", "cp", "date", "echo", "grep", "install", "ip", "ln", "lvcreate",
    "mdadm", "mkdir", "mkswap", "modprobe", "mount", "mv", "parted", "printf", "pvcreate", "rm", "sed", "sgdisk",
    "sleep", "swapoff", "sysctl", "tee", "test", "touch", "true", "udevadm", "vgcreate", "wipefs",
];

/// The text of each service that the author defines or changes. One that orders itself before others
/// could close a cycle if it waited for us, and is left out.
pub fn of_author(node: &Node) -> BTreeMap<String, String> {
    let mut texts: BTreeMap<String, String> = BTreeMap::new();
    let directory = format!("{UNIT_DIRECTORY}/");
    for file in &node.files {
        if let Some(rest) = file.path.as_str().strip_prefix(&directory) {
            let unit = rest.split(".d/").next().unwrap_or(rest);
            *texts.entry(unit.to_owned()).or_default() += &String::from_utf8_lossy(&file.content);
        }
    }
    let units = node.coreos.iter().flat_map(|coreos| &coreos.units).flat_map(|units| &units.value);
    for unit in units {
        let drop_ins = unit.drop_ins.iter().map(|drop_in| &drop_in.contents);
        for contents in unit.contents.iter().chain(drop_ins) {
            *texts.entry(unit.name.clone()).or_default() += contents;
        }
    }
    texts.retain(|unit, text| {
        let is_plain = unit.ends_with(".service") && !unit.contains(['@', '/', ' ', '%']);
        let is_early = ["systemd-", "pilotlight-", "coreos-metadata"]
            .iter()
            .any(|start| unit.starts_with(start))
            || ["Before=", "DefaultDependencies="].iter().any(|key| text.contains(key));
        is_plain && !is_early
    });
    texts
}

/// The services whose state a later mount on `point` would hide.
pub fn with_state_at(point: &NodePath, authors: &BTreeMap<String, String>) -> BTreeSet<String> {
    let mut services = BTreeSet::new();
    for (service, directory) in image::STATE_DIRECTORIES {
        if point.is_within(directory) || NodePath::fixed(directory).is_within(point.as_str()) {
            services.insert((*service).to_owned());
        }
    }
    for (service, text) in authors {
        let text = text.replace("StateDirectory=", " /var/lib/");
        let mut words = text.split(|c: char| c.is_whitespace() || "=:,;'\"".contains(c));
        let is_beneath = |word: &str| {
            let rest = word.trim_start_matches('-').strip_prefix(point.as_str());
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        if words.any(is_beneath) {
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
