//! A SOPS file as it is stored, before anything is decrypted.

use crate::error::SopsError;
use pilotlight_source::files::Disk;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Value, Yaml};
use std::path::Path;

/// The top-level key under which sops keeps its own data.
pub const METADATA_KEY: &str = "sops";

pub const MERGE_KEY: &str = "<<";

pub struct Document {
    pub text: String,
    pub root: Yaml,
    /// The file's further YAML documents. The first one's MAC covers them too.
    pub more: Vec<Yaml>,
}

/// What protects a file against changes.
pub struct Seal<'a> {
    /// Encrypted, and bound to `modified`.
    pub mac: &'a str,
    pub modified: &'a str,
}

pub fn read_text(path: &Path) -> Result<String, SopsError> {
    let file =
        Disk::default().read_stream(path).map_err(|error| SopsError::Malformed(error.message))?;
    file.text().map_err(|error| SopsError::Malformed(error.to_string()))
}

impl Document {
    pub fn parse(text: String) -> Result<Self, SopsError> {
        let at = Location::new("line");
        let parsed = yaml::read_like_sops(&text, &at)
            .map_err(|error| SopsError::Malformed(error.to_string()))?;
        if let Some(duplicate) = parsed.iter().find_map(|document| document.duplicates.first()) {
            let reason = format!("a key is given twice, at {}", duplicate.key.at);
            return Err(SopsError::Tampered(reason));
        }
        let mut roots = parsed.into_iter().map(|document| document.root);
        let root = roots.next().unwrap_or_else(|| Yaml::new(Value::Null, &at));
        Ok(Self { text, root, more: roots.collect() })
    }

    pub fn roots(&self) -> impl Iterator<Item = &Yaml> {
        std::iter::once(&self.root).chain(&self.more)
    }

    pub fn metadata(&self) -> Result<&Yaml, SopsError> {
        self.root.get(METADATA_KEY).ok_or_else(|| {
            SopsError::Malformed("this is no SOPS file; encrypt it with `sops encrypt`".to_owned())
        })
    }

    pub fn seal(&self) -> Result<Seal<'_>, SopsError> {
        Ok(Seal { mac: self.required("mac")?, modified: self.required("lastmodified")? })
    }

    fn required(&self, name: &str) -> Result<&str, SopsError> {
        match self.metadata()?.get(name).and_then(Yaml::spelling) {
            Some(text) if !text.is_empty() => Ok(text),
            _ => Err(SopsError::Tampered(format!("`sops.{name}` is missing"))),
        }
    }
}
