//! Keeps a template's identity off its clones, and writes the password once.

use super::{Action, Change, Consequence, Draft};
use crate::desired::Setting;
use crate::live::Live;
use crate::wire::{self, sshkeys};

/// Deletes what a clone has inherited and its manifest does not declare.
pub fn changes(draft: &mut Draft<'_>) -> Vec<Change> {
    let (vm, live) = (draft.vm, draft.live().clone());
    let mut changes = Vec::new();
    if vm.template.is_none() && !live.is_unfinished() {
        return changes;
    }
    for (key, value) in live.config.iter().filter(|(key, _)| !vm.writes(key)) {
        // Once the mark is gone, only a value that the template has too can be called inherited.
        let is_inherited = live.is_unfinished() || is_the_templates(key, value, draft);
        match key.as_str() {
            "sshkeys" if vm.keeps_live_keys && is_inherited => {
                draft.diff.consequences.push(Consequence::TemplateKeys);
            }
            "cipassword" if live.is_unfinished() => changes.push(draft.delete(key)),
            "cicustom" if is_inherited => changes.push(draft.delete(key)),
            _ if wire::is_identity(key) && is_inherited => changes.push(draft.delete(key)),
            _ => {}
        }
    }
    changes
}

fn is_the_templates(key: &str, value: &str, draft: &Draft<'_>) -> bool {
    let own = match key {
        "sshkeys" => Setting::Keys(sshkeys::decode(value)),
        _ => Setting::Whole(value.to_owned()),
    };
    let is_same =
        |template: &Live| template.get(key).is_some_and(|theirs| own.is_met_by(key, theirs));
    draft.origin.before.iter().chain(&draft.origin.after).any(is_same)
}

/// A snippet takes the place of the whole document that Proxmox would generate.
pub fn mention_hidden_data(draft: &mut Draft<'_>) {
    let Some(snippets) = draft.live().properties("cicustom") else { return };
    let document = |key: &str| {
        if matches!(key, "ciuser" | "sshkeys" | "cipassword") { "user" } else { "network" }
    };
    let data = draft.vm.settings.keys().map(String::as_str).filter(|key| wire::is_identity(key));
    let hidden: Vec<&str> = data
        .chain(["cipassword"])
        .filter(|key| draft.vm.writes(key) && snippets.get(document(key)).is_some())
        .collect();
    if !hidden.is_empty() {
        draft
            .anomaly(format!("the snippets in cicustom hide {} from the guest", hidden.join(", ")));
    }
}

/// Proxmox masks the password, so one that is there counts as right, unless it is a template's.
pub fn set_password(draft: &mut Draft<'_>) {
    let live = draft.live();
    if draft.vm.writes("cipassword") && (live.get("cipassword").is_none() || live.is_unfinished()) {
        draft.diff.actions.push(Action::SetPassword);
        draft.diff.after.config.insert("cipassword".to_owned(), String::new());
    }
}
