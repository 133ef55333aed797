//! The differences, for a reviewer.

use super::plan::Unfolded;
use crate::review::contents::{Item, Name};
use crate::review::mask::{Mask, is_secret_name};
use pilotlight_protocol::terminal::printable;
use pilotlight_system::digest::sha256;
use pilotlight_system::redact::{self, MASK};
use similar::{ChangeTag, TextDiff};
use std::collections::BTreeSet;
use std::time::Duration;

const CONTEXT_LINES: usize = 2;
/// Past this, the line diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn differences(old: &Unfolded, new: &Unfolded, mask: &Mask) -> String {
    let mut lines: Vec<String> = Vec::new();
    let (before, after, empty) = (&old.items, &new.items, Item::default());
    for place @ Name { kind, name } in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (before.get(place), after.get(place));
        if old == new {
            continue;
        }
        let sign = if old.is_none() {
            '+'
        } else if new.is_none() {
            '-'
        } else {
            '~'
        };
        lines.push(format!("{sign} {kind} {name}"));
        let (old, new) = (old.unwrap_or(&empty), new.unwrap_or(&empty));
        lines.extend(properties(old, new, *kind == "variable" && redact::holds_secret(name), mask));
        let file_name = name.rsplit('/').next().unwrap_or_default();
        if old.content == new.content {
            continue;
        }
        if *kind == "runner" {
            lines.push("    pilotlight's own shell, which runs the steps".to_owned());
        } else if *kind == "file" && is_secret_name(file_name) {
            lines.push(
                "    the content differs, and is not shown, as its name says that it is secret"
                    .to_owned(),
            );
        } else {
            lines.extend(content(&old.content, &new.content, mask));
        }
    }
    let common = |order: &[String], other: &Unfolded| -> Vec<String> {
        order
            .iter()
            .filter(|name| other.items.contains_key(&Name::new("step", name)))
            .cloned()
            .collect()
    };
    if common(&old.order, new) != common(&new.order, old) {
        lines.push("~ the order of the steps".to_owned());
        lines.extend(content(
            (old.order.join("\n") + "\n").as_bytes(),
            (new.order.join("\n") + "\n").as_bytes(),
            mask,
        ));
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}

fn properties(old: &Item, new: &Item, is_secret: bool, mask: &Mask) -> Vec<String> {
    let shown = |value: &String| {
        if is_secret { MASK.to_owned() } else { mask.lines(value).collect::<Vec<_>>().join("\\n") }
    };
    let names: BTreeSet<&String> = old.properties.keys().chain(new.properties.keys()).collect();
    let line = |name: &String| match (old.properties.get(name), new.properties.get(name)) {
        (old, new) if old == new => None,
        (Some(old), Some(new)) => Some(format!("    {name}: {} -> {}", shown(old), shown(new))),
        (None, Some(new)) => Some(format!("    + {name}: {}", shown(new))),
        (old, None) => Some(format!("    - {name}: {}", shown(old?))),
    };
    names.into_iter().filter_map(line).collect()
}

fn content(old: &[u8], new: &[u8], mask: &Mask) -> Vec<String> {
    let [Some(old), Some(new)] =
        [old, new].map(|bytes| str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')))
    else {
        let describe =
            |bytes: &[u8]| format!("{} bytes, SHA-256 {:.12}", bytes.len(), sha256(bytes));
        return vec![format!("    binary: {} -> {}", describe(old), describe(new))];
    };
    // The true lines are compared, so a changed secret shows as a change.
    let [old_shown, new_shown]: [Vec<String>; 2] =
        [old, new].map(|text| mask.lines(text).collect());
    let [old, new]: [Vec<&str>; 2] = [old, new].map(|text| text.split_inclusive('\n').collect());
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    let mut lines = Vec::new();
    for (index, group) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        if index > 0 {
            lines.push("    | …".to_owned());
        }
        for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let (sign, shown) = match change.tag() {
                ChangeTag::Delete => {
                    ('-', change.old_index().and_then(|index| old_shown.get(index)))
                }
                ChangeTag::Insert => {
                    ('+', change.new_index().and_then(|index| new_shown.get(index)))
                }
                ChangeTag::Equal => {
                    (' ', change.new_index().and_then(|index| new_shown.get(index)))
                }
            };
            let ending = match change.value() {
                line if line.ends_with("\r\n") => " (CRLF)",
                line if line.ends_with('\n') => "",
                _ => " (no newline)",
            };
            lines.push(format!("    |{sign}{}{ending}", shown.map_or("", String::as_str)));
        }
    }
    lines
}
