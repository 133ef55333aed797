//! What Proxmox has.

use crate::seed_name;
use crate::wire::{self, OWNERSHIP_TAG, Properties, UNFINISHED};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default)]
pub struct Live {
    /// With pending values in place of current ones.
    pub config: BTreeMap<String, String>,
    pub digest: String,
    pub is_running: bool,
    /// The keys whose values wait for a restart.
    pub pending: Vec<String>,
    /// Its pool, which may be empty. Only the cluster's list tells it, so it is not always known.
    pub pool: Option<String>,
}

impl Live {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.config.get(key).map(String::as_str)
    }

    pub fn properties(&self, key: &str) -> Option<Properties> {
        Some(Properties::parse(key, self.get(key)?))
    }

    pub fn is_template(&self) -> bool {
        self.get("template") == Some("1")
    }

    /// Until a clone, create or restore ends, the config holds little but its lock.
    pub fn is_being_made(&self) -> bool {
        matches!(self.get("lock"), Some("clone" | "create"))
    }

    pub fn is_unfinished(&self) -> bool {
        self.get("description").is_some_and(|text| text.contains(UNFINISHED))
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        wire::tags(self.get("tags").unwrap_or_default())
    }

    pub fn is_ours(&self) -> bool {
        self.is_unfinished() || self.tags().any(|tag| tag.eq_ignore_ascii_case(OWNERSHIP_TAG))
    }

    pub fn drive(&self, slot: &str) -> Option<Drive> {
        let properties = self.properties(slot).filter(|_| wire::is_drive(slot))?;
        let volume = properties.get("file").or(properties.get("volume")).unwrap_or_default();
        let (storage, name) = volume.split_once(':').unwrap_or(("", volume));
        let file = name.rsplit('/').next().unwrap_or(name);
        let stem = file.split('.').next().unwrap_or(file);
        let kind = if stem == "cloudinit"
            || (stem.starts_with("vm-") && stem.ends_with("-cloudinit"))
        {
            DriveKind::CloudInit
        } else if let Some(vmid) = seed_name::owner(file) {
            DriveKind::Seed(vmid)
        } else if properties.get("media") == Some("cdrom") || matches!(volume, "none" | "cdrom") {
            DriveKind::Cdrom
        } else {
            DriveKind::Disk
        };
        let (slot, storage, volume) = (slot.to_owned(), storage.to_owned(), volume.to_owned());
        Some(Drive { slot, kind, storage, volume, properties })
    }

    pub fn drives(&self) -> impl Iterator<Item = Drive> {
        self.config.keys().filter_map(|slot| self.drive(slot))
    }

    pub fn cloud_init_drive(&self) -> Option<Drive> {
        self.drives().find(|drive| drive.kind == DriveKind::CloudInit)
    }
}

pub struct Drive {
    pub slot: String,
    pub kind: DriveKind,
    /// Empty for a device of the host, or no medium.
    pub storage: String,
    pub volume: String,
    pub properties: Properties,
}

impl Drive {
    pub fn bytes(&self) -> Option<u64> {
        wire::size::parse(self.properties.get("size")?)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DriveKind {
    Disk,
    Cdrom,
    CloudInit,
    /// One of our seed images, made for this vmid.
    Seed(u32),
}

/// The keys of `content` are a node and a storage. The entries of `volumes` are a node and a volume.
#[derive(Default)]
pub struct Storages {
    /// The kinds of content that each storage takes.
    pub content: BTreeMap<(String, String), Vec<String>>,
    /// The ISO and import volumes on the storages that the manifests name.
    pub volumes: BTreeSet<(String, String)>,
    /// The storages on which all nodes see the same files.
    pub shared: BTreeSet<String>,
}

impl Storages {
    /// `None` if the token sees no such storage.
    pub fn takes(&self, node: &str, storage: &str, content: &str) -> Option<bool> {
        let kinds = self.content.get(&(node.to_owned(), storage.to_owned()))?;
        Some(kinds.iter().any(|kind| kind == content))
    }

    /// Proxmox takes a drive on the wrong kind of storage, and fails only when the VM starts.
    pub fn need(&self, node: &str, storage: &str, content: &str) -> Result<(), String> {
        match self.takes(node, storage, content) {
            Some(true) => Ok(()),
            Some(false) => Err(format!(
                "the storage `{storage}` does not take `{content}`; enable that content, or use another storage"
            )),
            None => Err(format!(
                "{node} has no storage `{storage}`, or the token lacks Datastore.Audit on it"
            )),
        }
    }

    pub fn has_other_node_than(&self, node: &str) -> bool {
        self.content.keys().any(|(other, _)| other != node)
    }

    pub fn holds(&self, node: &str, volume: &str) -> bool {
        self.volumes.contains(&(node.to_owned(), volume.to_owned()))
    }
}
