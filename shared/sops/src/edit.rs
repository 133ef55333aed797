//! Changes a file as lines of text, so that its comments and recipients stay as they are.
//!
//! Each function gives `None` if the file is not laid out as sops writes it.

use crate::cipher::{self, DataKey};
use crate::decrypt;
use crate::document::{Document, METADATA_KEY};
use pilotlight_source::yaml::Yaml;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::time::SystemTime;

/// How far sops indents each level.
const INDENT: usize = 4;

/// The text with `entries` in the map at `parent`, which is made if it is missing. The entries'
/// values are written as they are given, and the MAC is left as it was.
pub fn insert(
    document: &Document,
    parent: &[&str],
    entries: &BTreeMap<String, String>,
) -> Option<String> {
    if document.text.trim_start().starts_with('{') {
        insert_in_json(&document.text, parent, entries)
    } else {
        insert_in_yaml(document, parent, entries)
    }
}

/// The text with the present time, and with a MAC that fits its values.
pub fn reseal(document: &Document, key: &DataKey) -> Option<String> {
    let old = document.seal().ok()?;
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let mac = key.encrypt(&decrypt::mac(document, key).ok()?, &now)?;
    // The same time may stand elsewhere in the file, so only its own line is changed.
    let time_line = line_of(document.metadata().ok()?.get("lastmodified")?)?;
    let mut text = String::new();
    for (index, line) in document.text.replace(old.mac, &mac).split_inclusive('\n').enumerate() {
        if index == time_line {
            text.push_str(&line.replace(old.modified, &now));
        } else {
            text.push_str(line);
        }
    }
    Some(text)
}

fn insert_in_json(
    text: &str,
    parent: &[&str],
    entries: &BTreeMap<String, String>,
) -> Option<String> {
    let mut root: Value = serde_json::from_str(text).ok()?;
    let mut map = root.as_object_mut()?;
    for key in parent {
        map = map.entry(*key).or_insert(Map::new().into()).as_object_mut()?;
    }
    for (name, value) in entries {
        map.insert(name.clone(), value.as_str().into());
    }
    Some(format!("{root:#}\n"))
}

fn insert_in_yaml(
    document: &Document,
    parent: &[&str],
    entries: &BTreeMap<String, String>,
) -> Option<String> {
    let mut lines: Vec<String> = document.text.lines().map(str::to_owned).collect();
    let mut map = document.root.as_map();
    // New lines go at the top of the deepest map of the path that exists. If none does, they go
    // just above the metadata.
    let (metadata_key, _) = map?.entry(METADATA_KEY)?;
    let mut place = line_of(metadata_key)?;
    let mut indent = 0;
    let mut added = Vec::new();
    for name in parent {
        let heading = format!("{:indent$}{name}:", "");
        let Some((key, value)) = map.and_then(|map| map.entry(name)) else {
            added.push(heading);
            indent += INDENT;
            map = None;
            continue;
        };
        map = value.as_map();
        if map.is_none() && !value.is_null() {
            return None;
        }
        place = line_of(key)? + 1;
        if let Some((first_key, _)) = map.and_then(|map| map.iter().next()) {
            indent = first_key.at.position?.column.saturating_sub(1);
        } else {
            // No entry can follow `name: {}` or `name: null`.
            *lines.get_mut(line_of(key)?)? = heading;
            indent += INDENT;
        }
    }
    for (name, value) in entries {
        added.push(format!("{:indent$}{name}: {}", "", quoted(value)));
    }
    let (before, after) = lines.split_at_checked(place)?;
    Some([before, &added, after].concat().join("\n") + "\n")
}

/// sops writes an encrypted value bare. For any other, a JSON string is valid YAML too.
fn quoted(value: &str) -> String {
    if value.starts_with(cipher::START) { value.to_owned() } else { Value::from(value).to_string() }
}

/// Counts from 0.
fn line_of(node: &Yaml) -> Option<usize> {
    node.at.position?.line.checked_sub(1)
}
