//! Disks, file systems, mounts and swap.

mod disks;
mod mounts;
mod swap;

use super::Lowering;
use crate::diagnostic::Code;
use pilotlight_shared::file::NodePath;
use pilotlight_shared::location::Location;
use pilotlight_shared::yaml::Yaml;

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
        // A name under /dev/disk may have dots of its own.
        let dotted = name.rsplit_once('.').filter(|_| !name.starts_with("/dev/disk/"));
        let (name, partition) = dotted
            .and_then(|(disk, number)| Some((disk, Some(number.parse().ok()?))))
            .unwrap_or((name, None));
        let name = lowering
            .get("device_aliases")
            .and_then(|aliases| aliases.get(name))
            .and_then(Yaml::as_str)
            .unwrap_or(name);
        let path = if is_kernel_name(name) { format!("/dev/{name}") } else { name.to_owned() };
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

fn is_kernel_name(name: &str) -> bool {
    let has_prefix = ["sd", "vd", "hd", "xvd", "nvme", "mmcblk", "sr"]
        .iter()
        .any(|prefix| name.starts_with(prefix));
    has_prefix && name.chars().all(|c| c.is_ascii_alphanumeric())
}
