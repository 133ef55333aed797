//! An opened SOPS file: its values, and adding to them.

use crate::cipher::{self, DataKey};
use crate::decrypt::{self, Values, owned_path};
use crate::document::{self, Document};
use crate::environment::Environment;
use crate::error::SopsError;
use crate::selectors::Selectors;
use crate::{edit, identities};
use pilotlight_protocol::file::Mode;
use pilotlight_system::atomic;
use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// A file whose MAC has been checked. It has no `Debug`, since it holds the plain values.
pub struct SopsFile {
    path: PathBuf,
    document: Document,
    key: DataKey,
    values: Values,
}

impl SopsFile {
    pub fn open(path: &Path, environment: &Environment) -> Result<Self, SopsError> {
        let document = Document::parse(document::read_text(path)?)?;
        let key = identities::data_key(document.metadata()?, environment)?;
        let values = decrypt::verified(&document, &key)?;
        Ok(Self { path: path.to_owned(), document, key, values })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Only those who can open the file know this. With it in a digest, nobody else can test a guess
    /// at a value against that digest.
    pub fn salt(&self) -> &str {
        &self.key.salt
    }

    /// `None` if nothing, or a map, is there. A null, a list, or a value that is no UTF-8 is empty.
    pub fn get(&self, path: &[&str]) -> Option<&str> {
        self.values.get(&owned_path(path)).map(String::as_str)
    }

    /// The values directly in the map at `parent`, by name.
    pub fn entries(&self, parent: &[&str]) -> BTreeMap<&str, &str> {
        let mut entries = BTreeMap::new();
        for (path, value) in &self.values {
            if let Some((name, above)) = path.split_last()
                && above == parent
            {
                entries.insert(name.as_str(), value.as_str());
            }
        }
        entries
    }

    /// Writes `entries` to the map at `parent`, which must not have their names yet.
    pub fn add(
        &mut self,
        parent: &[&str],
        entries: &BTreeMap<String, String>,
    ) -> Result<(), SopsError> {
        let stored = self.as_stored(parent, entries)?;
        let bad_layout =
            || not_added("it is not laid out as sops writes it; save it once with sops");
        let edited = self.edited(parent, &stored).ok_or_else(bad_layout)?;
        let values = decrypt::verified(&edited, &self.key).map_err(|_| bad_layout())?;
        // Nothing is written unless the edited part reads back as the old entries and the new.
        if part(&values, parent) != part(&self.values_with(parent, entries), parent) {
            return Err(bad_layout());
        }
        if document::read_text(&self.path)? != self.document.text {
            return Err(not_added("it was edited meanwhile"));
        }
        replace(&self.path, &edited.text).map_err(|error| not_added(&error.kind().to_string()))?;
        self.document = edited;
        self.values = values;
        Ok(())
    }

    /// Encrypts those of the entries that the file's rules ask for.
    fn as_stored(
        &self,
        parent: &[&str],
        entries: &BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, String>, SopsError> {
        let selectors = Selectors::read(self.document.metadata()?)?;
        let mut stored = BTreeMap::new();
        for (name, plain) in entries {
            let path = [parent, &[name]].concat();
            let value = match selectors.encrypts(&path) {
                Some(true) => self
                    .key
                    .encrypt(plain, &cipher::context(&path))
                    .ok_or_else(|| not_added("the system gives no random bytes"))?,
                Some(false) => plain.clone(),
                None => return Err(not_added("comments decide what it encrypts")),
            };
            stored.insert(name.clone(), value);
        }
        Ok(stored)
    }

    fn edited(&self, parent: &[&str], stored: &BTreeMap<String, String>) -> Option<Document> {
        let unsealed = Document::parse(edit::insert(&self.document, parent, stored)?).ok()?;
        Document::parse(edit::reseal(&unsealed, &self.key)?).ok()
    }

    /// The values that the file should have once `entries` are added.
    fn values_with(&self, parent: &[&str], entries: &BTreeMap<String, String>) -> Values {
        let mut values = self.values.clone();
        // A null on the way to the entries becomes a map, and so is no longer a value.
        let parent_path = owned_path(parent);
        values.retain(|path, _| !parent_path.starts_with(path));
        for (name, plain) in entries {
            values.insert(owned_path(&[parent, &[name]].concat()), plain.clone());
        }
        values
    }
}

fn not_added(reason: &str) -> SopsError {
    SopsError::NotAdded(reason.to_owned())
}

/// The values under the top-level key that `parent` starts with. Others may be spelled differently
/// after an edit, as when JSON's `1e-07` is written back as `1e-7`.
fn part(values: &Values, parent: &[&str]) -> Values {
    let mut part = values.clone();
    if let Some(top) = parent.first() {
        part.retain(|path, _| path.first().is_some_and(|key| key == top));
    }
    part
}

/// Keeps the file's mode, and a symlink to it.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize()?;
    let bits = path.metadata()?.permissions().mode() & 0o777;
    atomic::write(&path, text.as_bytes(), Mode::from_bits(bits.into()).unwrap_or(Mode::PRIVATE))
}

#[cfg(test)]
mod tests {
    use super::*;

    const METADATA: &str = "sops:\n    lastmodified: \"2001-01-01T00:00:00Z\"\n    mac: unsealed\n";

    /// A file in `directory` with the plain `content`, sealed with a data key of zeros.
    fn sealed(directory: &Path, content: &str) -> SopsFile {
        let key = DataKey::new(&[0; 32]).unwrap();
        let text = format!("{content}{METADATA}    encrypted_regex: ^token$\n");
        let text = edit::reseal(&Document::parse(text).unwrap(), &key).unwrap();
        let path = directory.join("secrets.yaml");
        std::fs::write(&path, &text).unwrap();
        let document = Document::parse(text).unwrap();
        let values = decrypt::verified(&document, &key).unwrap();
        SopsFile { path, document, key, values }
    }

    fn token() -> BTreeMap<String, String> {
        BTreeMap::from([("token".to_owned(), "hidden value".to_owned())])
    }

    #[test]
    fn adds_a_value_at_any_path() {
        let directory = tempfile::tempdir().unwrap();
        for content in ["", "k3s:\n", "k3s: {}\n", "k3s:\n  agent:\n", "k3s:\n  port: 1\n"] {
            let mut file = sealed(directory.path(), &format!("name: web\n{content}"));
            file.add(&["k3s", "agent"], &token()).unwrap();
            assert_eq!(file.get(&["k3s", "agent", "token"]), Some("hidden value"), "{content}");
            assert_eq!(file.get(&["k3s", "agent"]), None);
            assert_eq!(file.entries(&[]), BTreeMap::from([("name", "web")]));
            assert!(!std::fs::read_to_string(file.path()).unwrap().contains("hidden value"));
        }
    }

    #[test]
    fn leaves_the_file_alone_if_a_value_is_in_the_way() {
        let directory = tempfile::tempdir().unwrap();
        let mut file = sealed(directory.path(), "k3s: text\n");
        let before = std::fs::read(file.path()).unwrap();
        assert!(matches!(file.add(&["k3s"], &token()), Err(SopsError::NotAdded(_))));
        assert_eq!(std::fs::read(file.path()).unwrap(), before);
    }
}
