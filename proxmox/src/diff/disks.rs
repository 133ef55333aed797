//! Disks are added and grown, and never shrunk, moved or deleted.

use super::{Action, Change, Consequence, Draft, Refusal};
use crate::desired::Disk;
use crate::live::{Drive, DriveKind};
use crate::wire::{Properties, size};

/// LVM rounds a volume up to its extents.
const ROUNDING: u64 = 4 * size::MIB;

pub fn changes(draft: &mut Draft<'_>) -> Result<Vec<Change>, Refusal> {
    let vm = draft.vm;
    let mut changes = Vec::new();
    for (slot, disk) in &vm.disks {
        let storage = &disk.storage;
        match draft.live().drive(slot) {
            None => {
                draft.need_storage(storage, "images")?;
                disk.image.iter().try_for_each(|image| draft.need_volume(image, "import"))?;
                let new = Properties::parse(slot, &format!("{storage}:{}", disk.allocation));
                changes.push(draft.set(slot, new.with(&disk.options).to_string()));
            }
            Some(live) if live.kind != DriveKind::Disk || live.storage != *storage => {
                draft.anomaly(format!(
                    "{slot} holds {}, not a disk on `{storage}`; it is never moved or replaced",
                    live.volume
                ));
            }
            // The type decides the volume's size, and which firmware can read it.
            Some(live) if slot == "efidisk0" && has_other_type(&live, disk) => {
                draft.anomaly(format!("{slot} was made with another type; it is never replaced"));
            }
            Some(live) if !live.properties.has(&disk.options) => {
                if slot == "efidisk0" {
                    draft.diff.consequences.push(Consequence::SameEfiKeys);
                }
                changes.push(draft.set(slot, live.properties.with(&disk.options).to_string()));
            }
            Some(_) => {}
        }
    }
    // A clone's disks are its template's to declare.
    if vm.template.is_none() {
        let undeclared = draft
            .live()
            .drives()
            .filter(|drive| drive.kind == DriveKind::Disk && !vm.disks.contains_key(&drive.slot));
        for drive in undeclared.collect::<Vec<_>>() {
            draft.anomaly(format!(
                "{} ({}) is not in the manifest; it stays",
                drive.slot, drive.volume
            ));
        }
    }
    Ok(changes)
}

fn has_other_type(live: &Drive, disk: &Disk) -> bool {
    let mut types = disk.options.iter().filter(|(name, _)| *name == "efitype");
    types.any(|own| !live.properties.has(std::slice::from_ref(own)))
}

pub fn grow(draft: &mut Draft<'_>) {
    for (slot, disk) in &draft.vm.disks {
        let live = draft.live().drive(slot);
        let live = live.filter(|live| live.kind == DriveKind::Disk && live.storage == disk.storage);
        let (Some(live), Some(bytes)) = (live, disk.bytes) else { continue };
        let is_being_imported = live.properties.get("import-from").is_some();
        let Some(has) = live.bytes().or(is_being_imported.then_some(0)) else { continue };
        let sizes =
            format!("{slot} has {}, not {}", size::for_people(has), size::for_people(bytes));
        if has >= bytes + ROUNDING {
            draft.anomaly(format!("{sizes}; a disk is never shrunk"));
        } else if has < bytes && draft.live().is_template() {
            draft.anomaly(format!("{sizes}; a template's disk cannot grow"));
        } else if has < bytes {
            draft.diff.actions.push(Action::Grow { slot: slot.clone(), bytes });
        }
    }
}
