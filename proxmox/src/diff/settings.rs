//! Plain config keys, tags and the description.

use super::{Action, Change, Draft, Refusal};
use crate::desired::Setting;
use crate::wire::{self, OWNERSHIP_TAG, Properties, UNFINISHED};
use std::collections::BTreeSet;

#[rustfmt::skip]
const FOR_ROOT: &[&str] = &[
    "affinity", "amd-sev", "arch", "args", "hookscript", "hugepages", "intel-tdx", "ivshmem", "keephugepages",
    "spice_enhancements", "vmgenid",
];

pub fn changes(draft: &Draft<'_>) -> Result<Vec<Change>, Refusal> {
    let (vm, live) = (draft.vm, draft.live());
    // A new VM gets each declared key, even where that is Proxmox's default today.
    let exists = !live.digest.is_empty();
    let is_met = |key: &str, setting: &Setting| {
        let default = wire::default_value(key, vm.vmid).filter(|_| exists);
        live.get(key).or(default.as_deref()).is_some_and(|value| setting.is_met_by(key, value))
    };
    let description = vm.description.as_ref().filter(|text| {
        !live.is_unfinished() && live.get("description").map(str::trim) != Some(text.trim())
    });
    let changes: Vec<Change> = vm
        .settings
        .iter()
        .filter(|(key, setting)| vm.writes(key) && !is_met(key, setting))
        .map(|(key, setting)| draft.set(key, setting.value(key, live.get(key))))
        .chain(tags(draft))
        .chain(description.map(|text| draft.set("description", text)))
        .collect();
    changes.iter().try_for_each(check_allowed)?;
    Ok(changes)
}

/// Proxmox keeps some settings for `root@pam` in person, and checks a device's old value too.
fn check_allowed(Change { key, from, to }: &Change) -> Result<(), Refusal> {
    let is = |family: &str| wire::index(key, family).is_some();
    let is_real_device = |value: &str| {
        let properties = Properties::parse(if is("usb") { "hostpci" } else { key }, value);
        let has_address = properties.get("host").is_some_and(|host| host != "spice");
        (is("serial") && value != "socket")
            || ((is("hostpci") || is("usb"))
                && (has_address || properties.get("romfile").is_some()))
    };
    if from.as_deref().is_some_and(is_real_device) {
        Err(format!(
            "{key} holds a device of the host, which no token may change; remove it as root@pam"
        ))
    } else if is("hostpci") && to.as_deref().is_some_and(is_real_device) {
        Err(format!(
            "no token may write a PCI address into {key}; make a resource mapping, and name it in `mapping`"
        ))
    } else if to.as_deref().is_some_and(is_real_device)
        || is("parallel")
        || FOR_ROOT.contains(&key.as_str())
    {
        Err(format!(
            "no token may write {key}; set it as root@pam with `qm set`, in the template if there is one"
        ))
    } else {
        Ok(())
    }
}

/// A manifest without tags owns only the ownership tag, but a new clone drops its template's.
fn tags(draft: &Draft<'_>) -> Option<Change> {
    let live = draft.live();
    let mut wanted: BTreeSet<&str> = draft.vm.tags.iter().map(String::as_str).collect();
    if wanted.is_empty() && !live.is_unfinished() {
        wanted.extend(live.tags());
    }
    wanted.insert(OWNERSHIP_TAG);
    let folded = BTreeSet::from_iter(wanted.iter().map(|tag| tag.to_lowercase()));
    let differs = folded != live.tags().map(str::to_lowercase).collect();
    differs.then(|| draft.set("tags", Vec::from_iter(wanted).join(";")))
}

pub fn clear_mark(draft: &mut Draft<'_>) {
    let live = draft.live();
    if let Some(marked) = live.get("description").filter(|_| live.is_unfinished()) {
        let remainder = || marked.replace(UNFINISHED, "").trim().to_owned();
        let description = draft.vm.description.clone().unwrap_or_else(remainder);
        draft.diff.actions.push(Action::Finish { description });
    }
}
