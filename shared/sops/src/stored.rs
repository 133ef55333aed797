//! What can be told of a SOPS file without its key: which values it has, and when one changes.

use crate::document::{self, Document, MERGE_KEY, METADATA_KEY};
use crate::error::SopsError;
use pilotlight_source::fields;
use pilotlight_source::yaml::Yaml;
use std::collections::HashSet;
use std::path::Path;

pub struct StoredValue {
    pub path: Vec<String>,
    /// As it stands in the file. It is empty for an empty value, a null and a list.
    pub encrypted: String,
}

pub fn stored_values(path: &Path) -> Result<Vec<StoredValue>, SopsError> {
    let document = Document::parse(document::read_text(path)?)?;
    document.metadata()?;
    let mut values = Vec::new();
    for root in document.roots() {
        collect(root, &[], &mut values);
    }
    let mut seen = HashSet::new();
    values.retain(|value| seen.insert(value.path.clone()));
    values.retain(|value| value.path.first().is_some_and(|key| key != METADATA_KEY));
    Ok(values)
}

fn collect(node: &Yaml, path: &[String], values: &mut Vec<StoredValue>) {
    let Some(map) = node.as_map() else {
        let encrypted = node.spelling().unwrap_or_default().to_owned();
        return values.push(StoredValue { path: path.to_vec(), encrypted });
    };
    for (key, value) in map.iter().filter(|(key, _)| key.spelling() != Some(MERGE_KEY)) {
        let key = key.spelling().unwrap_or_default().to_owned();
        collect(value, &[path, &[key]].concat(), values);
    }
    for merged in node.get(MERGE_KEY).map(fields::one_or_many).unwrap_or_default() {
        collect(merged, path, values);
    }
}
