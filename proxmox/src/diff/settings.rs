//! Plain config keys, tags and the description.

use super::{Action, Change, Draft, Refusal};
use crate::desired::Setting;
use crate::wire::{self, OWNERSHIP_TAG, Properties, UNFINISHED};
use std::collections::BTreeSet;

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
    let is_raw_device = |change: &&Change| {
        change.key.starts_with("hostpci")
            && Properties::parse(&change.key, change.to.as_deref().unwrap_or_default())
                .get("host")
                .is_some()
    };
    match changes.iter().find(is_raw_device) {
        Some(Change { key, .. }) => Err(format!(
            "no token may write a PCI address into {key}; make a resource mapping, and name it in `mapping`"
        )),
        None => Ok(changes),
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
