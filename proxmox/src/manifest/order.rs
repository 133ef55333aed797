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
    let Some(value) = metadata.get("annotations").and_then(|map| map.get(DEPENDS_ON)) else {
        return Vec::new();
    };
    let found = &mut metadata.found.borrow_mut();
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
    let places: HashMap<Reference, usize> =
        vms.iter().enumerate().map(|(place, (vm, _))| (vm.reference(), place)).collect();
    let (mut dependents, mut unmet) = (vec![Vec::new(); vms.len()], vec![0_usize; vms.len()]);
    for (place, (vm, _)) in vms.iter().enumerate() {
        let template = vm.template_reference();
        for first in vm.depends_on.iter().chain(&template).filter_map(|name| places.get(name)) {
            dependents[*first].push(place);
            unmet[place] += 1;
        }
    }
    let mut ready: Vec<usize> = (0..vms.len()).filter(|place| unmet[*place] == 0).collect();
    let mut round = 0;
    while !ready.is_empty() {
        for place in std::mem::take(&mut ready) {
            vms[place].0.round = round;
            for dependent in &dependents[place] {
                unmet[*dependent] -= 1;
                ready.extend((unmet[*dependent] == 0).then_some(*dependent));
            }
        }
        round += 1;
    }
    for ((vm, root), _) in vms.iter().zip(unmet).filter(|(_, unmet)| *unmet > 0) {
        let message = format!("{} waits for manifests that depend on each other", vm.reference());
        found.error(
            Code::BadRef,
            &root.at,
            message,
            format!("remove one `{DEPENDS_ON}` from the circle"),
        );
    }
}
