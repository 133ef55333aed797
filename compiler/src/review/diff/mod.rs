//! `pilotlight diff`: two inputs or artefacts, compared by meaning, machine by machine.

mod compiled;
mod plan;
mod render;
mod sides;

use super::mask::Mask;
use crate::input::Host;
use crate::request::{Decryption, Request, Servers};
use indexmap::IndexMap;
use pilotlight_protocol::terminal::printable;
use pilotlight_source::diagnostic::{Code, Diagnostics, Severity};
use sides::{Nodes, Side};
use std::path::PathBuf;

/// Empty if they mean the same. An input is first built, for the given target or else as the other side was.
pub fn diff(
    [old, new]: &[PathBuf; 2],
    request: &Request,
    host: &Host,
    found: &mut Diagnostics,
) -> Option<String> {
    let mut said = Diagnostics::default();
    let (old, new) = (Side::read(old, host, &mut said), Side::read(new, host, &mut said));
    let nodes = old.zip(new).map(|(old, new)| {
        let mut request = Request { decryption: Decryption::IfThereIsAKey, ..request.clone() };
        if !request.is_target_given {
            request.target = old.built_for().or(new.built_for()).unwrap_or_default();
        }
        if request.servers == Servers::Unspecified
            && old.may_have_several()
            && new.may_have_several()
        {
            request.servers = Servers::Any;
        }
        (old.nodes(&new, &request, host, &mut said), new.nodes(&old, &request, host, &mut said))
    });
    // Warnings are for `check`, but what was not compared has to be said.
    for finding in said.into_vec() {
        if finding.severity == Severity::Error
            || matches!(finding.code, Code::Unchecked | Code::Skipped)
        {
            found.push(finding);
        }
    }
    let (old, new) = nodes.filter(|_| !found.has_errors())?;
    let mask = Mask::new(host);
    if let (Some((old_name, one)), Some((new_name, other)), 1, 1) =
        (old.first(), new.first(), old.len(), new.len())
        && (old_name.is_none()
            || new_name.is_none()
            || matches!(request.servers, Servers::Named(_)))
    {
        return Some(render::changes(one, other, &mask).concat());
    }
    Some(of_fleets(&old, &new, &mask))
}

/// Each change is shown once, under all the machines that have it.
fn of_fleets(old: &Nodes, new: &Nodes, mask: &Mask) -> String {
    let shown = |name: &Option<String>| printable(name.as_deref().unwrap_or("(without a name)"));
    let mut text = String::new();
    for name in old.keys().filter(|name| !new.contains_key(*name)) {
        text += &format!("- machine {}\n", shown(name));
    }
    let mut by_change: IndexMap<String, Vec<String>> = IndexMap::new();
    for (name, node) in new {
        match old.get(name) {
            None => text += &format!("+ machine {}\n", shown(name)),
            Some(before) => {
                for change in render::changes(before, node, mask) {
                    by_change.entry(change).or_default().push(shown(name));
                }
            }
        }
    }
    let mut by_machines: IndexMap<Vec<String>, String> = IndexMap::new();
    for (change, machines) in by_change {
        *by_machines.entry(machines).or_default() += &change;
    }
    for (machines, changes) in by_machines {
        let gap = if text.is_empty() { "" } else { "\n" };
        text += &format!("{gap}On {}:\n{changes}", machines.join(", "));
    }
    text
}
