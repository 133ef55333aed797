//! Adds SSH keys to a file as lines of text, so that its comments and recipients stay as they are.

use super::selectors::Selectors;
use super::{Secrets, Shelf, SopsError, cipher};
use crate::Error;
use pilotlight_protocol::file::Mode;
use pilotlight_source::yaml::Yaml;
use pilotlight_system::atomic;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::time::SystemTime;

const PATH: [&str; 2] = ["cloud-init", "ssh-keys"];

impl Secrets {
    /// `keys` are by names that the file does not have.
    pub fn import(&mut self, keys: &BTreeMap<String, String>) -> Result<(), Error> {
        self.extend(keys).map_err(|error| Error::Secrets(self.path.clone(), error))
    }

    fn extend(&mut self, keys: &BTreeMap<String, String>) -> Result<(), SopsError> {
        let refuse = |reason: &str| SopsError::Import(reason.to_owned());
        let root = super::parse(&self.text)?;
        let selectors = Selectors::read(super::metadata(&root)?)?;
        let mut stored: Vec<(&str, String)> = Vec::new();
        for (name, line) in keys {
            let path = [PATH.as_slice(), &[name]].concat();
            let value = match selectors.encrypts(&path) {
                Some(true) => self.key.encrypt(line, &cipher::context(&path)),
                Some(false) => Some(line.clone()),
                None => return Err(refuse("comments decide what it encrypts")),
            };
            stored.push((name, value.ok_or_else(|| refuse("the system gives no random bytes"))?));
        }
        let text = if self.text.trim_start().starts_with('{') {
            into_json(&self.text, &stored)
        } else {
            into_yaml(&self.text, &root, &stored)
        };

        // Nothing is written unless it reads back as the old entries and the new.
        let mut expected = self.entries.clone();
        expected
            .extend(keys.iter().map(|(name, line)| ((Shelf::SshKeys, name.clone()), line.clone())));
        let reads_back = |text: &String| {
            let entries = super::parse(text).and_then(|root| super::verify(&root, &self.key));
            entries.is_ok_and(|entries| entries == expected)
        };
        let text = text.and_then(|text| self.sealed(&text)).filter(reads_back);
        let text = text.ok_or_else(|| {
            refuse("it is not laid out as sops writes it; save it once with sops")
        })?;
        if super::read(&self.path)? != self.text {
            return Err(refuse("it was edited meanwhile"));
        }
        self.replace_file(&text).map_err(|error| refuse(&error.kind().to_string()))?;
        (self.text, self.entries) = (text, expected);
        Ok(())
    }

    fn sealed(&self, text: &str) -> Option<String> {
        let root = super::parse(text).ok()?;
        let (old_mac, _) = super::seal(&root).ok()?;
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let mac = self.key.encrypt(&super::decrypt(&root, &self.key).ok()?.0, &now)?;
        let modified = root.get("sops")?.get("lastmodified")?;
        let (line, then) = (line_of(modified)?, modified.spelling()?);
        let dated = |(index, text): (usize, &str)| {
            if index == line { text.replace(then, &now) } else { text.to_owned() }
        };
        Some(text.replace(old_mac, &mac).split_inclusive('\n').enumerate().map(dated).collect())
    }

    fn replace_file(&self, text: &str) -> std::io::Result<()> {
        let path = self.path.canonicalize()?;
        let mode = Mode::from_bits((path.metadata()?.permissions().mode() & 0o777).into());
        atomic::write(&path, text.as_bytes(), mode.unwrap_or(Mode::PRIVATE))
    }
}

/// Counts from 0.
fn line_of(node: &Yaml) -> Option<usize> {
    node.at.position?.line.checked_sub(1)
}

fn into_json(text: &str, stored: &[(&str, String)]) -> Option<String> {
    let mut root: Value = serde_json::from_str(text).ok()?;
    let mut shelf = root.as_object_mut()?;
    for key in PATH {
        shelf = shelf.entry(key).or_insert(Map::new().into()).as_object_mut()?;
    }
    shelf.extend(stored.iter().map(|(name, value)| ((*name).to_owned(), value.as_str().into())));
    Some(format!("{root:#}\n"))
}

pub(super) fn into_yaml(text: &str, root: &Yaml, stored: &[(&str, String)]) -> Option<String> {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let indent_of = |key: &Yaml| Some(key.at.position?.column.saturating_sub(1));
    let (mut place, mut indent) = (line_of(root.as_map()?.entry("sops")?.0)?, 0);
    let (mut parent, mut added) = (Some(root), Vec::new());
    for name in PATH {
        let entry = parent.and_then(|parent| parent.as_map()?.entry(name));
        parent = entry.map(|(_, value)| value);
        let Some((key, value)) = entry else {
            added.push(format!("{:indent$}{name}:", ""));
            indent += 4;
            continue;
        };
        place = line_of(key)? + 1;
        match value.as_map().and_then(|map| map.iter().next()) {
            Some((first, _)) => indent = indent_of(first)?,
            None if value.is_null() || value.as_map().is_some() => {
                *lines.get_mut(line_of(key)?)? = format!("{:indent$}{name}:", "");
                indent += 4;
            }
            None => return None,
        }
    }
    added.extend(stored.iter().map(|(name, value)| {
        let quoted = if value.starts_with(cipher::START) {
            value.clone()
        } else {
            Value::from(value.as_str()).to_string()
        };
        format!("{:indent$}{name}: {quoted}", "")
    }));
    let (before, after) = lines.split_at_checked(place)?;
    Some([before, &added, after].concat().join("\n") + "\n")
}
