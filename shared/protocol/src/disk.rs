//! What the Plan asks of a disk. The agent looks at the disk before it acts.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Partitioning {
    pub device: String,
    pub table: Table,
    pub layout: Layout,
    pub overwrite: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Table {
    Gpt,
    Mbr,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// One partition, unless the disk has any.
    Single,
    /// The last one fills the disk.
    Parts(Vec<Part>),
    Remove,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub percent: u8,
    /// One type in each of its spellings, this table's first. Empty stands for any type.
    pub types: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Formatting {
    pub device: String,
    pub place: Place,
    pub filesystem: String,
    pub label: Option<String>,
    pub overwrite: bool,
    /// With `Place::Any`, a file system of this type may be formatted over.
    pub replace: Option<String>,
    pub options: Vec<String>,
    /// A shell line to run in place of mkfs. It finds the device in `$1`.
    pub command: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// Keep a file system of this type, or else take an empty partition or a blank disk.
    Any,
    /// Like `Any`, but the label has to match too.
    Auto,
    WholeDevice,
    Partition(u32),
}

/// The name that Linux or udev gives a disk's partition.
pub fn partition_path(disk: &str, number: u32) -> String {
    let separator = match disk {
        _ if disk.starts_with("/dev/disk/") => "-part",
        _ if disk.ends_with(|c: char| c.is_ascii_digit()) => "p",
        _ => "",
    };
    format!("{disk}{separator}{number}")
}
