//! The part of a SOPS file that manifests can refer to: SSH keys and passwords under `cloud-init`.

use pilotlight_sops::{Environment, SopsError, SopsFile};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{path}: {cause}")]
pub struct SecretsError {
    path: PathBuf,
    cause: SopsError,
}

/// Each kind has its own map beneath `cloud-init`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SecretKind {
    SshKeys,
    Passwords,
}

impl SecretKind {
    fn path(self) -> [&'static str; 2] {
        match self {
            Self::SshKeys => ["cloud-init", "ssh-keys"],
            Self::Passwords => ["cloud-init", "passwords"],
        }
    }

    /// What a ref to one of its entries starts with.
    pub fn prefix(self) -> String {
        self.path().join(".") + "."
    }
}

/// Whether a ref can name an entry that is called this.
pub fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && !name.starts_with('-')
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
}

pub struct Secrets(SopsFile);

impl Secrets {
    /// `None` if no file was named.
    pub fn open(
        path: Option<&Path>,
        environment: &Environment,
    ) -> Result<Option<Self>, SecretsError> {
        let Some(path) = path else { return Ok(None) };
        match SopsFile::open(path, environment) {
            Ok(file) => Ok(Some(Self(file))),
            Err(cause) => Err(SecretsError { path: path.to_owned(), cause }),
        }
    }

    pub fn get(&self, kind: SecretKind, name: &str) -> Option<&str> {
        let [top, map] = kind.path();
        self.0.get(&[top, map, name])
    }

    /// A part of the API token.
    pub fn credential(&self, name: &str) -> Option<&str> {
        let value = self.0.get(&["secrets", name]).or_else(|| self.0.get(&[name]))?;
        Some(value.trim()).filter(|value| !value.is_empty())
    }

    /// The values by name.
    pub fn entries(&self, kind: SecretKind) -> BTreeMap<&str, &str> {
        self.0.entries(&kind.path())
    }

    /// `keys` maps each new name to its key. The file must not have any of these names yet.
    pub fn add_ssh_keys(&mut self, keys: &BTreeMap<String, String>) -> Result<(), SecretsError> {
        let added = self.0.add(&SecretKind::SshKeys.path(), keys);
        added.map_err(|cause| SecretsError { path: self.0.path().to_owned(), cause })
    }
}
