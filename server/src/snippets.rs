//! Finds the snippets of a profile.

use crate::stamp::Stamp;
use pilotlight_protocol::snippet::{self, is_valid_name};
use pilotlight_system::clock::now;
use std::collections::HashMap;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};
use std::{fs, io};
use tracing::warn;

/// A file system's clock ticks coarsely, so two changes this close together can leave the same stamp.
const COARSEST_TICK_SECONDS: i64 = 2;

/// A profile is a directory, so its name is no longer than a file's can be.
pub fn is_profile_name(name: &str) -> bool {
    is_valid_name(name) && name.len() <= 255
}

pub struct Profiles {
    /// The directory that has a directory for each profile.
    root: Option<PathBuf>,
    /// Only for directories that exist, so no caller can make it grow.
    known: RwLock<HashMap<String, Known>>,
}

struct Known {
    stamp: Stamp,
    names: Arc<[String]>,
}

struct Scan {
    names: Vec<String>,
    /// False if the answer can change while the directory does not, as when a symlink's target goes.
    follows_from_entries: bool,
}

impl Profiles {
    pub fn new(static_dir: Option<&Path>) -> Self {
        let root = static_dir.map(|directory| directory.join(snippet::DIRECTORY));
        Self { root, known: RwLock::default() }
    }

    pub fn directory(&self, profile: &str) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join(profile))
    }

    /// A site with no profiles at all is as it should be. Beside others, a missing one may be a typo.
    pub fn has_any(&self) -> bool {
        self.root.as_ref().is_some_and(|root| root.is_dir())
    }

    /// Whether a boot from this profile would miss snippets that it is meant to have.
    pub fn is_unknown(&self, profile: &str) -> bool {
        is_profile_name(profile) && self.snippets(profile).is_err() && self.has_any()
    }

    /// The names of the files that can be served, in the order of their bytes.
    pub fn snippets(&self, profile: &str) -> io::Result<Arc<[String]>> {
        let directory = self.directory(profile).ok_or(io::ErrorKind::NotFound)?;
        // NFS may answer a mere `stat` from its cache, but asks its server at each `open`.
        let mut only_a_directory = fs::File::options();
        only_a_directory.read(true).custom_flags(nix::fcntl::OFlag::O_DIRECTORY.bits());
        let stamp = Stamp::from(&only_a_directory.open(&directory)?.metadata()?);
        if let Some(known) = self.known.read().unwrap_or_else(PoisonError::into_inner).get(profile)
            && known.stamp == stamp
        {
            return Ok(known.names.clone());
        }

        let has_settled = now() / 1000 - stamp.changed_seconds >= COARSEST_TICK_SECONDS;
        let scan = scan(&directory)?;
        let names: Arc<[String]> = scan.names.into();
        if has_settled && scan.follows_from_entries {
            let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
            known.insert(profile.to_owned(), Known { stamp, names: names.clone() });
        }
        Ok(names)
    }
}

fn scan(directory: &Path) -> io::Result<Scan> {
    let mut scan = Scan { names: Vec::new(), follows_from_entries: true };
    for entry in fs::read_dir(directory)? {
        if let Err(error) = entry.and_then(|entry| add(&entry, &mut scan)) {
            warn!(event = "snippet_skipped", "{}: {error}", directory.display());
            scan.follows_from_entries = false;
        }
    }
    scan.names.sort_unstable();
    Ok(scan)
}

fn add(entry: &fs::DirEntry, scan: &mut Scan) -> io::Result<()> {
    let name = entry.file_name();
    if name.as_encoded_bytes().starts_with(b".") {
        return Ok(());
    }
    let named = |error: io::Error| io::Error::other(format!("{name:?}: {error}"));
    let mut kind = entry.file_type().map_err(named)?;
    if kind.is_symlink() {
        scan.follows_from_entries = false;
        kind = fs::metadata(entry.path()).map_err(named)?.file_type();
    }
    if kind.is_file() {
        let rule = "a name has only ASCII letters, digits, `.`, `_` and `-`";
        let valid = name.to_str().filter(|name| is_valid_name(name));
        scan.names.push(valid.ok_or_else(|| named(io::Error::other(rule)))?.to_owned());
    }
    Ok(())
}
