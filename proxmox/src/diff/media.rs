//! The cloud-init drive or the seed in its slot, and the CD-ROM that makes way for it in `ide2`.

use super::{Action, Change, Consequence, Draft, Refusal};
use crate::desired::{Role, Source, Vm};
use crate::live::{Drive, DriveKind};
use crate::seed::Seed;
use crate::wire;

const SLOT: &str = "ide2";
const SPARE_SLOT: &str = "ide3";

fn slot_of(vm: &Vm) -> &str {
    vm.cloud_init_slot.as_deref().unwrap_or(SLOT)
}

fn takes_usual_slot(vm: &Vm) -> bool {
    !matches!(vm.source, Source::Undeclared) && slot_of(vm) == SLOT
}

/// Empties `ide2` if all that it holds is a medium, and detaches seeds that would be read by mistake.
pub fn make_room(draft: &mut Draft<'_>) -> Result<Vec<Change>, Refusal> {
    let (vm, live) = (draft.vm, draft.live());
    let needs_slot = match (&vm.source, live.cloud_init_drive()) {
        (Source::Seed { .. }, Some(drive)) => {
            return Err(format!(
                "cloud-init reads only one seed, and {} holds Proxmox's own drive; remove it{}, or drop `spec.config`",
                drive.slot,
                if vm.template.is_some() { " from the VM and its template" } else { "" },
            ));
        }
        (Source::Undeclared, _) | (Source::Drive { .. }, Some(_)) => false,
        _ => takes_usual_slot(vm),
    };
    let is_stray = |drive: &Drive| match (drive.kind, &vm.source) {
        (DriveKind::Seed(_), Source::Drive { .. }) => true,
        (DriveKind::Seed(_), Source::Seed { .. }) => drive.slot != slot_of(vm),
        (DriveKind::Seed(owner), Source::Undeclared) => owner != vm.vmid && vm.template.is_some(),
        _ => false,
    };
    let mut changes: Vec<Change> =
        live.drives().filter(is_stray).map(|drive| draft.delete(&drive.slot)).collect();
    let can_move =
        needs_slot && live.get(SPARE_SLOT).is_none() && !vm.disks.contains_key(SPARE_SLOT);
    if let Some(cdrom) = live.drive(SLOT).filter(|drive| can_move && drive.kind == DriveKind::Cdrom)
    {
        changes.extend([draft.delete(SLOT), draft.set(SPARE_SLOT, medium(&cdrom.volume))]);
    }
    if let Some(Change { key, .. }) =
        changes.first().filter(|_| live.get("protection") == Some("1"))
    {
        return Err(format!(
            "{key} has to be emptied, which `protection` forbids; empty it by hand, in the template too"
        ));
    }
    Ok(changes)
}

fn medium(volume: &str) -> String {
    format!("{volume},media=cdrom")
}

pub fn changes(draft: &mut Draft<'_>) -> Result<Vec<Change>, Refusal> {
    Ok(drive(draft)?.into_iter().chain(cdrom(draft)?).collect())
}

fn drive(draft: &mut Draft<'_>) -> Result<Option<Change>, Refusal> {
    let vm = draft.vm;
    let has_data = vm.password.is_some() || vm.settings.keys().any(|key| wire::is_identity(key));
    let wanted = slot_of(vm);
    match (&vm.source, draft.live().cloud_init_drive()) {
        (_, Some(Drive { slot, .. })) if vm.cloud_init_slot.is_some() && slot != wanted => {
            draft.anomaly(format!(
                "the cloud-init drive is on {slot}, not {wanted}; it is never moved"
            ));
        }
        (_, Some(Drive { slot, .. }))
            if vm.cloud_init_slot.is_none()
                && !slot.starts_with("ide")
                && (vm.template.is_none() || takes_usual_slot(vm)) =>
        {
            draft.anomaly(format!(
                "the cloud-init drive is on {slot}, not on IDE; it is never rewritten. If that is meant, give it `slot: {slot}`"
            ));
        }
        (Source::Drive { storage }, Some(live)) if live.storage != *storage => {
            draft.anomaly(format!(
                "the cloud-init drive is on `{}`, not `{storage}`; it is never moved",
                live.storage
            ));
        }
        (Source::Drive { storage }, Some(_))
            if draft.storages.takes(&vm.node, storage, "images").is_some() =>
        {
            draft.need_storage(storage, "images")?;
        }
        (Source::Drive { storage }, None) => match draft.live().drive(wanted) {
            Some(other) if draft.live().is_unfinished() => {
                return Err(format!(
                    "{wanted} holds {}, so the clone would boot without its own identity; free that slot",
                    other.volume
                ));
            }
            Some(other) => draft.anomaly(format!(
                "{wanted} holds {}, so the VM gets no cloud-init drive; free that slot",
                other.volume
            )),
            None => {
                draft.need_storage(storage, "images")?;
                return Ok(Some(draft.set(wanted, format!("{storage}:cloudinit"))));
            }
        },
        (Source::Undeclared, None) if has_data && vm.role != Role::Template => {
            let text = "without a cloud-init drive, the guest never sees its cloud-init data; enable `hardware.cloud-init`";
            draft.anomaly(text.to_owned());
        }
        _ => {}
    }
    Ok(None)
}

fn cdrom(draft: &mut Draft<'_>) -> Result<Option<Change>, Refusal> {
    let Some(volume) = &draft.vm.cdrom else { return Ok(None) };
    let is_free = match draft.live().drive(SLOT) {
        Some(drive) => drive.kind == DriveKind::Cdrom,
        None => !takes_usual_slot(draft.vm) && !draft.vm.disks.contains_key(SLOT),
    };
    let has_moved =
        draft.live().drive(SPARE_SLOT).is_some_and(|drive| drive.kind == DriveKind::Cdrom);
    let yields = has_moved && takes_usual_slot(draft.vm);
    let slot = if is_free && !yields { SLOT } else { SPARE_SLOT };
    if draft.vm.cloud_init_slot.as_deref() == Some(slot) {
        return Err(format!("the CD-ROM needs {slot} too; give cloud-init another `slot`"));
    }
    match draft.live().drive(slot) {
        Some(live) if live.volume == *volume => {}
        None if volume == "none" && !draft.live().digest.is_empty() => {}
        Some(live) if live.kind != DriveKind::Cdrom => {
            draft.anomaly(format!("{slot} holds {}, so the CD-ROM has no slot", live.volume));
        }
        _ => {
            if volume != "none" {
                draft.need_volume(volume, "iso")?;
            }
            return Ok(Some(draft.set(slot, medium(volume))));
        }
    }
    Ok(None)
}

/// Comes after the NICs, since the seed names them by MAC.
pub fn attach_seed(draft: &mut Draft<'_>) -> Result<(), Refusal> {
    let Source::Seed { storage, built } = &draft.vm.source else { return Ok(()) };
    let slot = slot_of(draft.vm);
    let seed = Seed::new(draft.vm, storage, built, draft.live())?;
    let attach = match draft.live().drive(slot) {
        Some(live) if live.volume == seed.volume => None,
        Some(live) if !matches!(live.kind, DriveKind::Seed(_)) => {
            return Err(format!("{slot} holds {}, and the seed needs that slot", live.volume));
        }
        _ => Some(draft.set(slot, medium(&seed.volume))),
    };
    if !draft.storages.holds(&draft.vm.node, &seed.volume) {
        draft.need_storage(storage, "iso")?;
        draft.diff.actions.push(Action::Upload(seed));
    }
    draft.configure(Vec::from_iter(attach));
    Ok(())
}

/// Of a drive or seed that is being attached, also by a clone.
pub fn warn(draft: &mut Draft<'_>) {
    let actions = &draft.diff.actions;
    let is_new = |drive: &Drive| {
        matches!(actions.first(), Some(Action::Clone { .. }))
            || actions.iter().flat_map(Action::changes).any(|change| change.key == drive.slot)
    };
    let is_read = |drive: &Drive| matches!(drive.kind, DriveKind::CloudInit | DriveKind::Seed(_));
    let Some(drive) = draft.live().drives().find(is_read).filter(is_new) else { return };
    let is_chosen = draft.vm.cloud_init_slot.is_some();
    if drive.slot.starts_with("ide") && !is_chosen && draft.live().get("bios") == Some("ovmf") {
        draft.diff.consequences.push(Consequence::IdeUnderOvmf);
    }
    let is_local = !draft.storages.shared.contains(&drive.storage);
    if drive.kind != DriveKind::CloudInit
        && is_local
        && draft.storages.has_other_node_than(&draft.vm.node)
    {
        draft.diff.consequences.push(Consequence::CannotMigrate);
    }
}
