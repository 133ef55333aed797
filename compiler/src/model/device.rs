//! Block devices, as cloud-config names them.

use super::problems::Problems;
use pilotlight_protocol::disk::partition_path;
use pilotlight_source::fields::{self, Fields};
use std::collections::HashMap;

const LETTERED: [&str; 4] = ["sd", "vd", "hd", "xvd"];
const NUMBERED: [&str; 3] = ["nvme", "mmcblk", "sr"];

/// What the name of a device in `mounts`, `disk_setup` or `fs_setup` stands for.
pub enum Source {
    Device(Device),
    /// Such as `ephemeral0`, which only cloud-init's datasources know.
    CloudName,
    /// Such as `LABEL=data`, `tmpfs` or `host:/export`.
    Other,
}

/// Named by path, alias or short name, with `.N` for a partition.
pub struct Device {
    /// Under `/dev`.
    pub path: String,
    pub partition: Option<u32>,
}

/// `device_aliases`.
pub struct Aliases(HashMap<String, String>);

impl Aliases {
    pub fn parse(top: &Fields<'_>, problems: &mut Problems) -> Self {
        let mut aliases = HashMap::new();
        let map =
            top.get("device_aliases").and_then(|value| problems.fields(value, "device_aliases"));
        for field in map.map(|map| map.all()).unwrap_or_default() {
            if let Some(device) = fields::scalar(field.value, field.name(), &mut problems.lost) {
                aliases.insert(field.name().to_owned(), device.to_owned());
            }
        }
        Self(aliases)
    }

    pub fn resolve(&self, written: &str) -> Source {
        let (name, partition) = split_partition(written);
        let alias = self.0.get(name);
        let name = alias.map_or(name, String::as_str);
        let path = expand(name).unwrap_or_else(|| name.to_owned());
        let is_cloud_name =
            ["ephemeral", "swap", "ebs"].iter().any(|start| name.starts_with(start));
        if path.starts_with("/dev/") {
            Source::Device(Device { path, partition })
        } else if alias.is_some() || (is_cloud_name && !name.contains(':')) {
            Source::CloudName
        } else {
            Source::Other
        }
    }
}

impl Device {
    /// The partition if one is named, or else the device.
    pub fn full_path(&self) -> String {
        match self.partition {
            Some(number) => partition_path(&self.path, number),
            None => self.path.clone(),
        }
    }

    /// Whether it is a disk such as `/dev/sdb`, in whose name a dot can only mean a partition.
    pub fn has_kernel_name(&self) -> bool {
        self.path.strip_prefix("/dev/").and_then(expand).is_some()
    }
}

/// Splits `sdb.1` into the disk and the partition's number.
fn split_partition(name: &str) -> (&str, Option<u32>) {
    // A name under /dev/disk may have dots of its own.
    let dotted = name.rsplit_once('.').filter(|_| !name.starts_with("/dev/disk/"));
    dotted
        .and_then(|(disk, number)| Some((disk, Some(number.parse().ok()?))))
        .unwrap_or((name, None))
}

/// The path of a short name such as `sdb`.
fn expand(name: &str) -> Option<String> {
    let has_prefix = LETTERED.iter().chain(&NUMBERED).any(|prefix| name.starts_with(prefix));
    (has_prefix && name.chars().all(|c| c.is_ascii_alphanumeric())).then(|| format!("/dev/{name}"))
}

/// Whether the path is a partition's for certain.
pub fn is_partition(path: &str) -> bool {
    let stem = path.trim_end_matches(|c: char| c.is_ascii_digit());
    let name = stem.strip_prefix("/dev/").unwrap_or(stem);
    let starts = |prefix: &&str| name.starts_with(prefix);
    stem.len() < path.len()
        && (name.ends_with("-part")
            || LETTERED.iter().any(starts)
            || NUMBERED.iter().any(starts) && name.ends_with('p'))
}
