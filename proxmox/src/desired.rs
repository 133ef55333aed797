//! VMs and files as their manifests want them, with every reference resolved.

use crate::compiler::Seeded;
use crate::wire::{self, Properties, sshkeys};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

#[derive(Default)]
pub struct Desired {
    pub vms: Vec<Vm>,
    pub files: Vec<File>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Vm,
    TemplateVm,
    Iso,
    DiskImage,
    Container,
    ContainerTemplate,
    TemplateContainer,
}

impl Kind {
    /// Each with its name, and then its aliases.
    const NAMES: [(Self, &[&str]); 7] = [
        (Self::Vm, &["VM"]),
        (Self::TemplateVm, &["TemplateVM", "TVM", "Template"]),
        (Self::Iso, &["ISO"]),
        (Self::DiskImage, &["DiskImage", "Disk"]),
        (Self::Container, &["LXC"]),
        (Self::ContainerTemplate, &["CTTemplate", "CTT"]),
        (Self::TemplateContainer, &["TemplateCT", "TCT"]),
    ];

    pub fn parse(text: &str) -> Option<Self> {
        let is_it = |name: &&str| name.eq_ignore_ascii_case(text.trim());
        Self::NAMES.iter().find(|(_, names)| names.iter().any(is_it)).map(|(kind, _)| *kind)
    }

    pub fn name(self) -> &'static str {
        let names = Self::NAMES.iter().find(|(kind, _)| *kind == self);
        names.and_then(|(_, names)| names.first().copied()).unwrap_or_default()
    }
}

/// How one manifest names another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Reference {
    pub kind: Kind,
    pub name: String,
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind.name(), self.name)
    }
}

/// An ISO or a DiskImage.
#[derive(Clone)]
pub struct File {
    pub reference: Reference,
    /// Besides those of the VMs that use it.
    pub nodes: Vec<String>,
    pub storage: String,
    pub name: String,
    /// Without one, it has to get there by other means.
    pub url: Option<String>,
    pub checksum: Option<Checksum>,
}

#[derive(Clone, PartialEq)]
pub struct Checksum {
    pub algorithm: &'static str,
    pub value: String,
}

impl File {
    pub fn content(&self) -> &'static str {
        if self.reference.kind == Kind::Iso { "iso" } else { "import" }
    }

    pub fn volume(&self) -> String {
        format!("{}:{}/{}", self.storage, self.content(), self.name)
    }
}

pub struct Vm {
    /// `metadata.name`.
    pub name: String,
    pub node: String,
    pub vmid: u32,
    pub role: Role,
    /// The name of the template that it is cloned from.
    pub template: Option<String>,
    /// What has to be in place first, besides its template and its files.
    pub depends_on: Vec<Reference>,
    /// Apply works through the VMs in rounds, so that each comes after all that it depends on.
    pub round: usize,
    pub pool: Option<String>,
    /// By config key, the cloud-init data among them. A key that is not here is not owned.
    pub settings: BTreeMap<String, Setting>,
    /// By slot.
    pub disks: BTreeMap<String, Disk>,
    /// The volume for the CD-ROM drive, or `none`.
    pub cdrom: Option<String>,
    pub tags: Vec<String>,
    pub description: Option<String>,
    /// `ssh-keys: ["*"]`.
    pub keeps_live_keys: bool,
    pub password: Option<Password>,
    pub source: Source,
    /// For the drive or the seed, if the manifest names one.
    pub cloud_init_slot: Option<String>,
}

impl Vm {
    pub fn reference(&self) -> Reference {
        Reference { kind: self.role.kind(), name: self.name.clone() }
    }

    pub fn template_reference(&self) -> Option<Reference> {
        Some(Reference { kind: Kind::TemplateVm, name: self.template.clone()? })
    }

    /// The ISO and the images that it names.
    pub fn volumes(&self) -> impl Iterator<Item = &str> {
        let images = self.disks.values().filter_map(|disk| disk.image.as_deref());
        images.chain(self.cdrom.as_deref())
    }

    /// Declares a key's value, so that apply manages it. With `None`, the live value is left alone.
    pub fn own(&mut self, key: &str, setting: Option<Setting>) {
        if let Some(setting) = setting {
            self.settings.insert(key.to_owned(), setting);
        }
    }

    pub fn declared(&self, key: &str) -> Option<String> {
        Some(self.settings.get(key)?.value(key, None))
    }

    pub fn hostname(&self) -> String {
        self.declared("name").unwrap_or_else(|| self.name.clone())
    }

    /// Whether it owns this key in Proxmox. With a seed, the cloud-init data travels in that.
    pub fn writes(&self, key: &str) -> bool {
        let uses_drive = !matches!(self.source, Source::Seed { .. });
        match key {
            "cipassword" => uses_drive && self.password.is_some(),
            _ => self.settings.contains_key(key) && (uses_drive || !wire::is_identity(key)),
        }
    }
}

impl fmt::Display for Vm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} on {})", self.name, self.vmid, self.node)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Started,
    Stopped,
    Template,
}

impl Role {
    pub fn kind(self) -> Kind {
        if self == Self::Template { Kind::TemplateVm } else { Kind::Vm }
    }
}

/// Where the guest's cloud-init reads from. It reads only one.
pub enum Source {
    Undeclared,
    /// Proxmox's own drive.
    Drive {
        storage: String,
    },
    Seed {
        storage: String,
        built: Box<Seeded>,
    },
}

/// It has no `Debug` or `Display`, so it cannot be printed by mistake.
#[derive(Clone)]
pub struct Password(pub String);

pub struct Disk {
    pub storage: String,
    /// What follows `STORAGE:` when the slot is empty.
    pub allocation: String,
    /// The volume that it is imported from.
    pub image: Option<String>,
    pub bytes: Option<u64>,
    pub options: Vec<(&'static str, String)>,
}

/// A value, and the way to compare it.
pub enum Setting {
    Text(String),
    /// A whole property string, in any order.
    Whole(String),
    /// Some properties of a string. The others stay as they are.
    Part(Vec<(&'static str, String)>),
    /// A machine type, which Proxmox may have pinned to a version.
    Machine(&'static str),
    /// Words in any order, with their separator.
    Words(Vec<String>, &'static str),
    Keys(Vec<String>),
}

impl Setting {
    /// An empty list is not owned.
    pub fn words(words: Vec<String>, separator: &'static str) -> Option<Self> {
        (!words.is_empty()).then_some(Self::Words(words, separator))
    }

    pub fn is_met_by(&self, key: &str, live: &str) -> bool {
        let properties = Properties::parse(key, live);
        match self {
            Self::Text(text) => text == live,
            Self::Whole(text) => Properties::parse(key, text).meaning() == properties.meaning(),
            Self::Part(owned) => properties.has(owned),
            Self::Machine(family) => {
                properties.get("type").is_some_and(|own| own.contains("q35")) == (*family == "q35")
            }
            // Proxmox splits its DNS lists at white space alone, so a comma there is drift.
            Self::Words(words, separator) => {
                let meaning = |text: &str| -> BTreeSet<String> {
                    text.replace(separator, " ").split_whitespace().map(wire::canonical).collect()
                };
                meaning(live) == meaning(&words.join(" "))
            }
            Self::Keys(keys) => {
                BTreeSet::from_iter(keys) == BTreeSet::from_iter(&sshkeys::decode(live))
            }
        }
    }

    /// What to write in place of `live`.
    pub fn value(&self, key: &str, live: Option<&str>) -> String {
        let amended = |owned: &[(&str, String)]| {
            // Only a new NIC gets the default model, since Proxmox unplugs one whose model changes.
            let blank = if wire::is_nic(key) { "virtio" } else { "" };
            Properties::parse(key, live.unwrap_or(blank)).with(owned).to_string()
        };
        match self {
            Self::Text(text) | Self::Whole(text) => text.clone(),
            Self::Part(owned) => amended(owned),
            Self::Machine(family) => amended(&[("type", (*family).to_owned())]),
            Self::Words(words, separator) => words.join(separator),
            Self::Keys(keys) => sshkeys::encode(keys),
        }
    }
}
