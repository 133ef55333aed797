//! Decrypts every value of a file, and works out the MAC over them.

use crate::cipher::{self, DataKey};
use crate::document::{Document, MERGE_KEY, METADATA_KEY};
use crate::error::SopsError;
use crate::selectors::Selectors;
use pilotlight_source::yaml::{Value, Yaml};
use pilotlight_system::digest::hex;
use sha2::{Digest, Sha256, Sha512};
use std::collections::BTreeMap;

/// Plain values by their paths. A null, a list, or a value that is no UTF-8 is empty here.
pub type Values = BTreeMap<Vec<String>, String>;

pub fn owned_path(path: &[&str]) -> Vec<String> {
    path.iter().map(|key| (*key).to_owned()).collect()
}

/// The file's values, if they match its stored MAC.
pub fn verified(document: &Document, key: &DataKey) -> Result<Values, SopsError> {
    let decrypted = decrypt(document, key)?;
    let seal = document.seal()?;
    match key.decrypt(seal.mac, seal.modified) {
        Some(stored) if stored.bytes == decrypted.mac.as_bytes() => Ok(decrypted.values),
        _ => Err(SopsError::Tampered("its MAC does not match".to_owned())),
    }
}

/// The MAC that the file's values have now, whichever is stored.
pub fn mac(document: &Document, key: &DataKey) -> Result<String, SopsError> {
    Ok(decrypt(document, key)?.mac)
}

struct Decrypted {
    mac: String,
    values: Values,
}

fn decrypt(document: &Document, key: &DataKey) -> Result<Decrypted, SopsError> {
    let metadata = document.metadata()?;
    let mac_only_encrypted =
        metadata.get("mac_only_encrypted").is_some_and(|flag| flag.value == Value::Bool(true));
    let mut walk = Walk {
        key,
        selectors: Selectors::read(metadata)?,
        mac_only_encrypted,
        mac: Sha512::new(),
        values: Values::new(),
        merged: Vec::new(),
    };
    if mac_only_encrypted {
        // sops starts such a MAC differently, so that the flag cannot be switched unnoticed.
        walk.mac.update(Sha256::digest("sops"));
    }
    let mut values = Values::new();
    for map in document.roots().filter_map(Yaml::as_map) {
        for (name, value) in map.iter() {
            if name.as_str() != Some(METADATA_KEY) {
                walk.visit(value, &mut vec![name.spelling().unwrap_or_default()])?;
            }
        }
        // A map's own entry wins over a merged one, and an earlier document over a later one.
        for (path, value) in
            std::mem::take(&mut walk.values).into_iter().chain(walk.merged.drain(..))
        {
            values.entry(path).or_insert(value);
        }
    }
    Ok(Decrypted { mac: hex(&walk.mac.finalize()).to_uppercase(), values })
}

struct Walk<'a> {
    key: &'a DataKey,
    selectors: Selectors,
    mac_only_encrypted: bool,
    mac: Sha512,
    values: Values,
    /// The values beneath a `<<`, by their paths without it.
    merged: Vec<(Vec<String>, String)>,
}

impl Walk<'_> {
    fn visit<'y>(&mut self, node: &'y Yaml, path: &mut Vec<&'y str>) -> Result<(), SopsError> {
        let bytes = match &node.value {
            Value::Map(map) => {
                for (name, value) in map.iter() {
                    path.push(name.spelling().unwrap_or_default());
                    self.visit(value, path)?;
                    path.pop();
                }
                return Ok(());
            }
            Value::List(items) => {
                // A list is no value that a path can name, but its items count for the MAC.
                for item in items {
                    self.visit(item, path)?;
                }
                Vec::new()
            }
            Value::Null => Vec::new(),
            _ => self.scalar(node, path)?,
        };
        let (mut name, value) = (owned_path(path), String::from_utf8(bytes).unwrap_or_default());
        if !path.contains(&MERGE_KEY) {
            self.values.insert(name, value);
        } else if path.last() != Some(&MERGE_KEY) {
            name.retain(|key| key != MERGE_KEY);
            self.merged.push((name, value));
        }
        Ok(())
    }

    fn scalar(&mut self, node: &Yaml, path: &[&str]) -> Result<Vec<u8>, SopsError> {
        let written = node.spelling().unwrap_or_default();
        let is_encrypted =
            self.selectors.encrypts(path).unwrap_or(written.starts_with(cipher::START));
        // sops leaves an empty string as it is.
        if !is_encrypted || written.is_empty() {
            if !self.mac_only_encrypted {
                self.mac.update(as_sops_hashes_it(node));
            }
            return Ok(written.into());
        }
        let Some(plain) = self.key.decrypt(written, &cipher::context(path)) else {
            return Err(SopsError::Tampered(format!("`{}` does not decrypt", path.join("."))));
        };
        if !plain.is_comment {
            self.mac.update(&plain.bytes);
        }
        Ok(plain.bytes)
    }
}

/// For sops' YAML reader, only `true` and `false` are booleans; `yes` and `off` are strings.
fn as_sops_hashes_it(scalar: &Yaml) -> String {
    let written = scalar.spelling().unwrap_or_default();
    match scalar.value {
        Value::Bool(true) if written.eq_ignore_ascii_case("true") => "True".to_owned(),
        Value::Bool(false) if written.eq_ignore_ascii_case("false") => "False".to_owned(),
        Value::Int(number) => number.to_string(),
        Value::Float(f64::INFINITY) => "+Inf".to_owned(),
        Value::Float(f64::NEG_INFINITY) => "-Inf".to_owned(),
        Value::Float(number) => number.to_string(),
        _ => written.to_owned(),
    }
}
