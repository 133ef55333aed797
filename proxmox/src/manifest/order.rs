//! `proxops/depends-on`, and the order that follows from it.

use super::section::Section;
use crate::desired::{Kind, Reference, Vm};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::fields;
use pilotlight_source::yaml::Yaml;
use std::collections::{HashMap, HashSet};

const DEPENDS_ON: &str = "proxops/depends-on";

/// `known` has all the manifests that were passed.
pub fn read(metadata: &Section<'_>, known: &HashSet<Reference>) -> Vec<Reference> {
    let annotations = metadata.get("annotations");
    let found = &mut metadata.found.borrow_mut();
    let Some(annotations) =
        annotations.and_then(|map| fields::map(map, "metadata.annotations", found))
    else {
        return Vec::new();
    };
    for (key, _) in annotations.iter() {
        let name = key.spelling().unwrap_or_default();
        if name != DEPENDS_ON && (name.starts_with("proxops/") || name.contains("depends")) {
            let message = format!("the annotation `{name}` has no effect");
            found.warning(
                Code::UnknownKey,
                &key.at,
                message,
                format!("did you mean `{DEPENDS_ON}`?"),
            );
        }
    }
    let Some(value) = annotations.get(DEPENDS_ON) else { return Vec::new() };
    let list = (!value.is_null()).then(|| fields::scalar(value, DEPENDS_ON, found)).flatten();
    let mut references = Vec::new();
    for entry in list.unwrap_or_default().split(',').map(str::trim).filter(|text| !text.is_empty())
    {
        let parsed = entry.split_once(':').and_then(|(kind, name)| {
            Some(Reference { kind: Kind::parse(kind)?, name: name.trim().to_owned() })
        });
        match parsed {
            Some(reference) if known.contains(&reference) => references.push(reference),
            // One file of a repository may be applied by itself.
            Some(reference) => {
                let message =
                    format!("{reference} is not among these manifests, so nothing waits for it");
                found.warning(Code::BadRef, &value.at, message, "pass its manifest too");
            }
            None => {
                let message = format!("`{entry}` names no manifest");
                found.error(Code::BadRef, &value.at, message, "write each like VM:db");
            }
        }
    }
    references
}

/// Sets each VM's `round`.
pub fn settle(vms: &mut [(Vm, &Yaml)], found: &mut Diagnostics) {
    let all: HashSet<Reference> = vms.iter().map(|(vm, _)| vm.reference()).collect();
    let mut dependents: HashMap<Reference, Vec<Reference>> = HashMap::new();
    let mut unmet: HashMap<Reference, usize> = HashMap::new();
    for (vm, _) in vms.iter() {
        for first in vm.depends_on.iter().cloned().chain(vm.template_reference()) {
            if all.contains(&first) {
                dependents.entry(first).or_default().push(vm.reference());
                *unmet.entry(vm.reference()).or_default() += 1;
            }
        }
    }
    let mut ready: Vec<Reference> = all.into_iter().filter(|vm| !unmet.contains_key(vm)).collect();
    let (mut rounds, mut round) = (HashMap::new(), 0);
    while !ready.is_empty() {
        for vm in std::mem::take(&mut ready) {
            for dependent in dependents.remove(&vm).unwrap_or_default() {
                let count = unmet.entry(dependent.clone()).or_default();
                *count = count.saturating_sub(1);
                if *count == 0 {
                    ready.push(dependent);
                }
            }
            rounds.insert(vm, round);
        }
        round += 1;
    }
    for (vm, root) in vms {
        match rounds.get(&vm.reference()) {
            Some(round) => vm.round = *round,
            None => {
                let message =
                    format!("{} waits for manifests that depend on each other", vm.reference());
                let fix = format!("remove one `{DEPENDS_ON}` from the circle");
                found.error(Code::BadRef, &root.at, message, fix);
            }
        }
    }
}
