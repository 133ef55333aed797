//! The cloud-config document. It starts from the author's keys as they were written, so it loses
//! nothing, not even a key that we do not model.

use super::gzip::gzip;
use crate::lower::cloud_init::{CloudConfig, Edit};
use crate::model::File;
use crate::model::document::Settings;
use base64::prelude::{BASE64_STANDARD, Engine};
use pilotlight_source::fields;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Value, Yaml};

pub fn document(config: &CloudConfig, settings: &Settings, at: &Location) -> Yaml {
    let mut keys = keys(config, settings, at);
    if !config.files.is_empty() {
        keys.set(
            "write_files",
            Yaml::new(config.files.iter().map(file_entry).collect::<Vec<_>>(), at),
        );
    }
    Yaml::new(keys, at)
}

/// All but `write_files`.
pub fn keys(config: &CloudConfig, settings: &Settings, at: &Location) -> Mapping {
    let mut keys = settings.merged.clone();
    for edit in &config.edits {
        match edit {
            Edit::Prepend { key, entries } => {
                let mut items: Vec<Yaml> =
                    entries.iter().map(|entry| Yaml::new(entry.as_str(), at)).collect();
                if let Some(own) = keys.remove(key) {
                    items.extend_from_slice(fields::one_or_many(&own));
                }
                keys.set(key, Yaml::new(items, at));
            }
            Edit::Append { key, entry } => {
                let mut items =
                    keys.remove(key).map_or(Vec::new(), |own| fields::one_or_many(&own).to_vec());
                items.push(Yaml::new(entry.as_str(), at));
                keys.set(key, Yaml::new(items, at));
            }
            Edit::Subshell { key } => {
                if let Some(Yaml { value: Value::List(commands), .. }) = keys.get_mut(key) {
                    commands.insert(0, Yaml::new("( :", at));
                    commands.push(Yaml::new(")", at));
                }
            }
            Edit::Remove { key } => {
                keys.remove(key);
            }
        }
    }
    keys
}

pub fn file_entry(file: &File) -> Yaml {
    let mut entry: Vec<(&str, Value)> = Vec::with_capacity(4);
    entry.push(("path", file.path.as_str().into()));
    entry.push(("owner", file.owner.to_string().into()));
    entry.push(("permissions", file.mode.to_string().into()));
    if file.append {
        entry.push(("append", true.into()));
    }
    if file.defer {
        entry.push(("defer", true.into()));
    }
    if let Some(download) = &file.download {
        entry.push(("source", download.as_written.value.clone()));
    }
    match std::str::from_utf8(&file.content) {
        // With a `source`, even empty content would be a fallback that hides a failed download.
        Ok("") if file.download.is_some() => {}
        Ok(text) if !text.contains('\0') => entry.push(("content", text.into())),
        _ => {
            let compressed = gzip(&file.content);
            let is_worth_it = compressed.len() < file.content.len() / 10 * 9;
            let (encoding, bytes): (&str, &[u8]) =
                if is_worth_it { ("gz+b64", &compressed) } else { ("b64", &file.content) };
            entry.push(("encoding", encoding.into()));
            entry.push(("content", BASE64_STANDARD.encode(bytes).into()));
        }
    }
    Yaml::map(entry, &file.at)
}
