//! Age-encrypted SOPS files, in YAML or JSON, with no sops binary.

mod cipher;
mod identities;
mod import;
mod selectors;

use crate::Error;
use cipher::DataKey;
use pilotlight_source::files::Disk;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Value, Yaml};
use pilotlight_system::digest::hex;
use selectors::Selectors;
use sha2::{Digest, Sha256, Sha512};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// No message quotes a value.
#[derive(Debug, thiserror::Error)]
pub enum SopsError {
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    Key(String),
    #[error("the file was changed without sops: {0}. Restore it")]
    Tampered(String),
    #[error("cannot add keys, and the file is unchanged: {0}")]
    Import(String),
}

/// A map beneath `cloud-init`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shelf {
    SshKeys,
    Passwords,
}

impl Shelf {
    pub fn prefix(self) -> &'static str {
        match self {
            Self::SshKeys => "cloud-init.ssh-keys.",
            Self::Passwords => "cloud-init.passwords.",
        }
    }
}

pub fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && !name.starts_with('-')
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
}

type Entries = BTreeMap<(Shelf, String), String>;

/// A file whose MAC has been checked.
pub struct Secrets {
    path: PathBuf,
    text: String,
    key: DataKey,
    entries: Entries,
}

impl Secrets {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let open = || {
            let text = read(path)?;
            let root = parse(&text)?;
            let key = identities::unwrap(metadata(&root)?)?;
            let entries = verify(&root, &key)?;
            Ok(Self { path: path.to_owned(), text, key, entries })
        };
        open().map_err(|error| Error::Secrets(path.to_owned(), error))
    }

    pub fn get(&self, shelf: Shelf, name: &str) -> Option<&str> {
        self.entries.get(&(shelf, name.to_owned())).map(String::as_str)
    }

    /// Names and values.
    pub fn on(&self, shelf: Shelf) -> impl Iterator<Item = (&str, &str)> {
        let entries = self.entries.iter().filter(move |((own, _), _)| *own == shelf);
        entries.map(|((_, name), value)| (name.as_str(), value.as_str()))
    }
}

/// For `tests/fuzz`, whose seeds have a data key of zeros.
pub fn fuzz(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let (Ok(root), Some(key)) = (parse(&text), DataKey::new(&[0; 32])) {
        let _ = verify(&root, &key);
        import::into_yaml(&text, &root, &[("name", "value".to_owned())]);
    }
}

fn read(path: &Path) -> Result<String, SopsError> {
    let file =
        Disk::default().read_stream(path).map_err(|error| SopsError::Malformed(error.message))?;
    file.text().map_err(|error| SopsError::Malformed(error.to_string()))
}

fn parse(text: &str) -> Result<Yaml, SopsError> {
    let document = yaml::read(text, &Location::new("line"))
        .map_err(|error| SopsError::Malformed(error.to_string()))?;
    match document.duplicates.first() {
        Some(duplicate) => {
            Err(SopsError::Tampered(format!("a key is given twice, at {}", duplicate.key.at)))
        }
        None => Ok(document.root),
    }
}

fn metadata(root: &Yaml) -> Result<&Yaml, SopsError> {
    let plain =
        || SopsError::Malformed("this is no SOPS file; encrypt it with `sops encrypt`".to_owned());
    root.get("sops").ok_or_else(plain)
}

/// The MAC as it is stored, and the time that it is bound to.
fn seal(root: &Yaml) -> Result<(&str, &str), SopsError> {
    let field = |name: &str| {
        let text =
            metadata(root)?.get(name).and_then(Yaml::spelling).filter(|text| !text.is_empty());
        text.ok_or_else(|| SopsError::Tampered(format!("`sops.{name}` is missing")))
    };
    Ok((field("mac")?, field("lastmodified")?))
}

fn verify(root: &Yaml, key: &DataKey) -> Result<Entries, SopsError> {
    let (mac, entries) = decrypt(root, key)?;
    let (stored, modified) = seal(root)?;
    let is_intact =
        key.decrypt(stored, modified).is_some_and(|stored| stored.bytes == mac.as_bytes());
    is_intact
        .then_some(entries)
        .ok_or_else(|| SopsError::Tampered("its MAC does not match".to_owned()))
}

/// The MAC that the values have, and the entries that refs can name.
fn decrypt(root: &Yaml, key: &DataKey) -> Result<(String, Entries), SopsError> {
    let metadata = metadata(root)?;
    let covers_plain =
        metadata.get("mac_only_encrypted").is_none_or(|flag| flag.value != Value::Bool(true));
    let mut walk = Walk {
        key,
        selectors: Selectors::read(metadata)?,
        covers_plain,
        mac: Sha512::new(),
        entries: BTreeMap::new(),
    };
    if !covers_plain {
        walk.mac.update(Sha256::digest("sops"));
    }
    for (name, value) in root.as_map().iter().flat_map(|map| map.iter()) {
        if name.as_str() != Some("sops") {
            walk.visit(value, &mut vec![name.spelling().unwrap_or_default()])?;
        }
    }
    Ok((hex(&walk.mac.finalize()).to_uppercase(), walk.entries))
}

struct Walk<'a> {
    key: &'a DataKey,
    selectors: Selectors,
    covers_plain: bool,
    mac: Sha512,
    entries: Entries,
}

impl Walk<'_> {
    fn visit<'y>(&mut self, node: &'y Yaml, path: &mut Vec<&'y str>) -> Result<(), SopsError> {
        let text = match &node.value {
            Value::Map(map) => {
                return map.iter().try_for_each(|(name, value)| {
                    path.push(name.spelling().unwrap_or_default());
                    self.visit(value, path)?;
                    path.pop();
                    Ok(())
                });
            }
            Value::List(items) => {
                // A list is no value for a ref, but its items count for the MAC.
                items.iter().try_for_each(|item| self.visit(item, path))?;
                Vec::new()
            }
            Value::Null => Vec::new(),
            _ => self.leaf(node, path)?,
        };
        if let Some(place) = shelf(path) {
            self.entries.insert(place, String::from_utf8(text).unwrap_or_default());
        }
        Ok(())
    }

    fn leaf(&mut self, node: &Yaml, path: &[&str]) -> Result<Vec<u8>, SopsError> {
        let written = node.spelling().unwrap_or_default();
        let is_encrypted =
            self.selectors.encrypts(path).unwrap_or(written.starts_with(cipher::START));
        if is_encrypted && !written.is_empty() {
            let plain = self.key.decrypt(written, &cipher::context(path));
            let plain = plain.ok_or_else(|| {
                SopsError::Tampered(format!("`{}` does not decrypt", path.join(".")))
            })?;
            if !plain.is_comment {
                self.mac.update(&plain.bytes);
            }
            return Ok(plain.bytes);
        }
        if self.covers_plain {
            // As Go prints it. For Go, only `true` and `false` are booleans.
            self.mac.update(match node.value {
                Value::Bool(true) if written.eq_ignore_ascii_case("true") => "True".to_owned(),
                Value::Bool(false) if written.eq_ignore_ascii_case("false") => "False".to_owned(),
                Value::Int(number) => number.to_string(),
                Value::Float(number) => number.to_string(),
                _ => written.to_owned(),
            });
        }
        Ok(written.into())
    }
}

fn shelf(path: &[&str]) -> Option<(Shelf, String)> {
    match path {
        ["cloud-init", "ssh-keys", name] => Some((Shelf::SshKeys, (*name).to_owned())),
        ["cloud-init", "passwords", name] => Some((Shelf::Passwords, (*name).to_owned())),
        _ => None,
    }
}
