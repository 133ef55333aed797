//! Disks, file systems, mounts and swap.

mod disks;
mod mounts;
mod swap;

use super::Lowering;
use crate::node::device;
use pilotlight_protocol::file::NodePath;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;

/// Returns the mount points.
pub fn lower(lowering: &mut Lowering<'_>) -> Vec<NodePath> {
    disks::partition(lowering);
    disks::format(lowering);
    let mount_points = mounts::lower(lowering);
    swap::lower(lowering);
    mount_points
}

/// A device as cloud-init names it: by path, alias or short name, with `.N` for a partition.
struct Device {
    path: String,
    partition: Option<u32>,
}

impl Device {
    fn resolve(name: &str, at: &Location, lowering: &mut Lowering<'_>) -> Option<Self> {
        let (name, partition) = device::split_partition(name);
        let name = lowering
            .get("device_aliases")
            .and_then(|aliases| aliases.get(name))
            .and_then(Yaml::as_str)
            .unwrap_or(name);
        let path = device::expand(name).unwrap_or_else(|| name.to_owned());
        if !path.starts_with("/dev/") {
            let message = format!(
                "`{name:.80}` names no device; only cloud-init's datasources know names such as ephemeral0"
            );
            lowering.found.error(
                Code::BadValue,
                at,
                message,
                "give a path under /dev, or map the name in `device_aliases`",
            );
            return None;
        }
        Some(Self { path: lowering.path(&path, at)?.to_string(), partition })
    }
}
