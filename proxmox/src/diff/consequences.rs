//! What follows for a VM that exists, beyond the changed keys.

use super::{Action, Change, Diff};
use crate::desired::{Role, Source, Vm};
use crate::live::{DriveKind, Live};
use crate::wire::{self, Properties};
use std::fmt;

#[derive(Clone, PartialEq)]
pub enum Consequence {
    DriveRegenerated,
    NewInstanceId,
    SameInstanceId,
    /// For these keys.
    RestartNeeded(Vec<String>),
    TemplateKeys,
    /// For this key.
    NicReplaced(String),
    SameEfiKeys,
    IdeUnderOvmf,
    CannotMigrate,
}

impl Consequence {
    pub fn code(&self) -> &'static str {
        match self {
            Self::DriveRegenerated => "drive-regenerated",
            Self::NewInstanceId => "new-instance-id",
            Self::SameInstanceId => "same-instance-id",
            Self::RestartNeeded(_) => "restart-needed",
            Self::TemplateKeys => "template-keys",
            Self::NicReplaced(_) => "nic-replaced",
            Self::SameEfiKeys => "same-efi-keys",
            Self::IdeUnderOvmf => "ide-under-ovmf",
            Self::CannotMigrate => "cannot-migrate",
        }
    }

    pub fn is_warning(&self) -> bool {
        matches!(
            self,
            Self::TemplateKeys | Self::SameEfiKeys | Self::IdeUnderOvmf | Self::CannotMigrate
        )
    }

    /// Whether it means nothing for a VM that has never run.
    pub fn is_about_earlier_boots(&self) -> bool {
        matches!(self, Self::DriveRegenerated | Self::NewInstanceId | Self::SameInstanceId)
    }
}

impl fmt::Display for Consequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DriveRegenerated => "the cloud-init drive is regenerated, at the next start if not before",
            Self::NewInstanceId => {
                "the guest gets a new instance id: at its next boot, first-boot modules run again and its SSH host keys change"
            }
            Self::SameInstanceId => {
                "the instance id stays, so a guest that has booted keeps its old config and network, even after a restart; the old seed stays on the storage"
            }
            Self::RestartNeeded(keys) => {
                return write!(f, "a restart from Proxmox is needed for {}; apply restarts nothing", keys.join(", "));
            }
            Self::TemplateKeys => "`\"*\"` keeps the template's SSH keys, so their holders can log in to this clone",
            Self::NicReplaced(key) => {
                return write!(f, "{key} gets another model or MAC: a running guest loses that link at once, and may not configure the new one");
            }
            Self::SameEfiKeys => {
                "only the setting changes: the EFI disk keeps the keys that it has, so Secure Boot stays as it is until you change it in the firmware or replace that disk"
            }
            Self::IdeUnderOvmf => {
                "under OVMF, many guests miss a cloud-init drive on IDE at their first boot; give it `slot: scsi1`, or another free slot"
            }
            Self::CannotMigrate => "the seed is on a storage that is not shared, so the VM cannot migrate",
        })
    }
}

pub fn add(vm: &Vm, before: &Live, diff: &mut Diff) {
    if vm.role == Role::Template {
        return;
    }
    let changes: Vec<Change> = diff.actions.iter().flat_map(Action::changes).cloned().collect();
    let is_seed = |live: &Live, slot: &str| {
        live.drive(slot).is_some_and(|drive| matches!(drive.kind, DriveKind::Seed(_)))
    };
    let keeps_running = before.is_running && vm.role == Role::Started;
    let mut waiting: Vec<String> = before.pending.clone();
    let mut is_drive_stale = diff.actions.contains(&Action::SetPassword);
    if is_drive_stale {
        waiting.push("cipassword".to_owned());
    }
    for change in &changes {
        let feeds_drive = feeds_drive(change) && diff.after.cloud_init_drive().is_some();
        is_drive_stale |= feeds_drive;
        if replaces_nic(change) && (before.is_running || !before.is_unfinished()) {
            diff.consequences.push(Consequence::NicReplaced(change.key.clone()));
        }
        // A guest that had a seed already would take nothing from this one at a restart.
        let is_first_seed = is_seed(&diff.after, &change.key) && !is_seed(before, &change.key);
        let is_read_at_boot = feeds_drive || is_first_seed;
        if (is_read_at_boot || !applies_at_once(change, before)) && !waiting.contains(&change.key) {
            waiting.push(change.key.clone());
        }
    }

    let had_drive = before.cloud_init_drive().is_some();
    if is_drive_stale && had_drive {
        diff.consequences.push(Consequence::DriveRegenerated);
        // Proxmox does it at each start, but a reboot from inside the guest is no start.
        if keeps_running {
            diff.actions.push(Action::Regenerate);
        }
    }
    let new_seed = changes.iter().find(|change| is_seed(&diff.after, &change.key));
    let id_consequence = match (&vm.source, new_seed) {
        (Source::Seed { .. }, Some(change)) if is_seed(before, &change.key) => {
            Some(Consequence::SameInstanceId)
        }
        (Source::Seed { .. }, Some(_)) => Some(Consequence::NewInstanceId),
        _ => (diff.after.cloud_init_drive().is_some() && (is_drive_stale || !had_drive))
            .then_some(Consequence::NewInstanceId),
    };
    if !before.is_unfinished() || before.is_running {
        diff.consequences.extend(id_consequence);
    }
    if keeps_running && !waiting.is_empty() {
        diff.consequences.push(Consequence::RestartNeeded(waiting));
    }
}

fn replaces_nic(Change { key, from, to }: &Change) -> bool {
    let identity = |value: &String| {
        let properties = Properties::parse(key, value);
        ["model", "macaddr"].map(|name| properties.get(name).map(wire::canonical))
    };
    wire::is_nic(key) && from.is_some() && from.as_ref().map(identity) != to.as_ref().map(identity)
}

/// Whether it changes the data that Proxmox generates, and hashes into the instance id.
fn feeds_drive(Change { key, from, to }: &Change) -> bool {
    let mac = |value: &Option<String>| {
        Properties::parse(key, value.as_ref()?).get("macaddr").map(wire::canonical)
    };
    wire::is_identity(key)
        || matches!(key.as_str(), "name" | "cipassword" | "cicustom" | "citype" | "ciupgrade")
        || (wire::is_nic(key) && mac(from) != mac(to))
}

fn applies_at_once(Change { key, from, to }: &Change, live: &Live) -> bool {
    let hotplug = live.get("hotplug").filter(|list| *list != "1").unwrap_or("network,disk,usb");
    match key.as_str() {
        "balloon" | "cpulimit" | "cpuunits" | "description" | "hookscript" | "name" | "onboot"
        | "protection" | "shares" | "startup" | "tags" => true,
        "cipassword" | "cicustom" | "citype" | "ciupgrade" => true,
        "memory" => hotplug.contains("memory"),
        "vcpus" => hotplug.contains("cpu"),
        _ if wire::is_identity(key) => true,
        _ if wire::is_nic(key) => hotplug.contains("network"),
        _ if from.is_none() && wire::is_disk_slot(key) => {
            hotplug.contains("disk") && !key.starts_with("ide") && !key.starts_with("sata")
        }
        _ => [from, to]
            .iter()
            .all(|value| value.as_ref().is_some_and(|value| value.contains("media=cdrom"))),
    }
}
