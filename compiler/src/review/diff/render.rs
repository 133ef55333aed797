//! The differences, for a reviewer.

use super::plan::Unfolded;
use crate::input::texts::rewrite_texts;
use crate::review::contents::{Item, Name};
use crate::review::mask::{Mask, is_secret_name};
use pilotlight_protocol::terminal::printable;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset};
use pilotlight_system::digest::sha256;
use pilotlight_system::redact::{self, MASK};
use similar::{ChangeTag, TextDiff};
use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::time::Duration;

const CONTEXT_LINES: usize = 2;
/// Past this, the line diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

/// One text for each thing that differs.
pub fn changes(old: &Unfolded, new: &Unfolded, mask: &Mask) -> Vec<String> {
    let (before, after) = (&old.items, &new.items);
    let mask = &LazyCell::new(|| with_secrets_of([old, new], mask));
    let has_secrets = !(old.secrets.secrets.is_empty() && new.secrets.secrets.is_empty());
    let mut changes: Vec<Vec<String>> = Vec::new();
    if let Some((old, new)) =
        old.identity.as_ref().zip(new.identity.as_ref()).filter(|(old, new)| old != new)
    {
        let [old, new] = [old, new].map(|identity| Item {
            properties: identity
                .iter()
                .map(|(name, value)| ((*name).to_owned(), value.clone()))
                .collect(),
            content: Vec::new(),
        });
        changes.push(
            [vec!["~ the inventory's entry".to_owned()], properties(&old, &new, false, mask)]
                .concat(),
        );
    }
    if let Some((old, new)) = old.format.zip(new.format).filter(|(old, new)| old != new) {
        changes.push(vec![format!("~ the target: {} -> {}", old.name(), new.name())]);
    }
    let cannot_compare_secrets = old.has_stand_ins != new.has_stand_ins;
    for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (before.get(name), after.get(name));
        if cannot_compare_secrets && let Some((old, new)) = old.zip(new) {
            if name.kind == "secret" {
                changes.push(vec![
                    format!("? secret {}", name.name),
                    "    without the key, it cannot be compared with the other side's".to_owned(),
                ]);
            }
            let [one, other] = [old, new].map(|item| without_values(item, name, mask));
            if name.kind == "secret" || (one.is_some() && one == other) {
                continue;
            }
        }
        if old != new {
            changes.push(change(name, old, new, has_secrets, mask));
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
        let [old, new] = [old, new].map(|side| side.order.join("\n") + "\n");
        changes.push(
            [
                vec!["~ the order of the steps".to_owned()],
                content(old.as_bytes(), new.as_bytes(), mask),
            ]
            .concat(),
        );
    }
    let as_text = |lines: Vec<String>| lines.iter().map(|line| printable(line) + "\n").collect();
    changes.into_iter().map(as_text).collect()
}

/// The value of a secret variable may stand in any file.
fn with_secrets_of(sides: [&Unfolded; 2], mask: &Mask) -> Mask {
    let mut mask = mask.clone();
    for side in sides {
        mask.learn_list(&side.secrets);
        for (name, item) in side.items.iter().filter(|(name, _)| name.kind == "variable") {
            mask.learn(&name.name, item.properties.get("value").map_or("", String::as_str));
        }
    }
    mask
}

fn change(
    Name { kind, name }: &Name,
    old: Option<&Item>,
    new: Option<&Item>,
    has_secrets: bool,
    mask: &Mask,
) -> Vec<String> {
    let sign = match (old, new) {
        (None, _) => '+',
        (_, None) => '-',
        _ => '~',
    };
    let shown = if *kind == "check" { mask.lines(name).collect() } else { mask.mask_known(name) };
    let (mut lines, empty) = (vec![format!("{sign} {kind} {shown}")], Item::default());
    let (old, new) = (old.unwrap_or(&empty), new.unwrap_or(&empty));
    lines.extend(properties(old, new, *kind == "variable" && redact::holds_secret(name), mask));
    if old.content == new.content {
        return lines;
    }
    let file_name = name.rsplit('/').next().unwrap_or_default();
    match *kind {
        "secret" if sign == '~' => lines.push("    the secret has changed".to_owned()),
        "secret" => {}
        "runner" => lines.push("    pilotlight's own shell, which runs the steps".to_owned()),
        "file" if is_secret_name(file_name) && !file_name.starts_with("pilotlight-") => {
            lines.push(
                "    the content differs, and is not shown, as its name says that it is secret"
                    .to_owned(),
            );
        }
        "file" | "unit" | "text" => lines.extend(content(&old.content, &new.content, mask)),
        _ if has_secrets => {
            let [old, new] = [old, new].map(|item| without_secrets(&item.content, mask));
            if old == new {
                lines.push("    only a secret in it, or its layout, has changed".to_owned());
            }
            lines.extend(content(&old, &new, mask));
        }
        _ => lines.extend(content(&old.content, &new.content, mask)),
    }
    lines
}

/// The item without its secrets, each of which may have had several lines, or quotes around it. `None` if it
/// has none.
fn without_values(item: &Item, name: &Name, mask: &Mask) -> Option<Vec<String>> {
    let content = if name.kind == "file" {
        item.content.clone()
    } else {
        without_secrets(&item.content, mask)
    };
    let text =
        mask.mask_known(&format!("{:?}\n{}", item.properties, String::from_utf8_lossy(&content)));
    let pieces = text.split(MASK).map(|piece| piece.trim_matches(['\'', '\n']));
    text.contains(MASK)
        .then(|| pieces.filter(|piece| !piece.is_empty()).map(str::to_owned).collect())
}

/// YAML has many ways to spell a string, so a secret is masked before it is written.
fn without_secrets(yaml: &[u8], mask: &Mask) -> Vec<u8> {
    let document = yaml::read(&String::from_utf8_lossy(yaml), &Location::new(""));
    let Some(mut root) =
        document.ok().map(|document| document.root).filter(|root| root.as_map().is_some())
    else {
        return yaml.to_vec();
    };
    rewrite_texts(&mut root, &mut |text, _| mask.mask_known(text));
    yaml::write(&root, Charset::Utf8).unwrap_or_default().into_bytes()
}

pub fn describe(bytes: &[u8]) -> String {
    format!("{} bytes, SHA-256 {:.12}", bytes.len(), sha256(bytes))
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
