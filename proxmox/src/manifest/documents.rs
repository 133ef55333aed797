//! Finds the YAML documents that the arguments name.

use crate::limits;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::files::{Disk, identity};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Yaml};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub struct Document {
    pub root: Yaml,
    /// The directory that its relative paths start from.
    pub base: Rc<Path>,
}

pub fn read(paths: &[PathBuf], found: &mut Diagnostics) -> Vec<Document> {
    let mut reader =
        Reader { disk: Disk::default(), seen: HashSet::new(), documents: Vec::new(), found };
    for path in paths {
        reader.visit(path, 0);
    }
    reader.documents
}

struct Reader<'a> {
    disk: Disk,
    seen: HashSet<PathBuf>,
    documents: Vec<Document>,
    found: &'a mut Diagnostics,
}

impl Reader<'_> {
    fn visit(&mut self, path: &Path, depth: usize) {
        let is_full = self.seen.len() > limits::MANIFEST_FILES || self.disk.is_exhausted();
        if is_full || !self.seen.insert(identity(path)) {
            return;
        }
        let at = Location::new(path.to_string_lossy());
        if depth > limits::DIRECTORY_DEPTH || self.seen.len() > limits::MANIFEST_FILES {
            let message = format!(
                "the manifests lie over {} levels deep, or in over {} files",
                limits::DIRECTORY_DEPTH,
                limits::MANIFEST_FILES
            );
            return self.found.error(Code::Limit, &at, message, "name fewer directories");
        }
        let visited =
            if path.is_dir() { self.directory(path, &at, depth) } else { self.file(path, depth) };
        self.found.take(visited);
    }

    fn directory(&mut self, path: &Path, at: &Location, depth: usize) -> Result<(), Diagnostic> {
        let listing =
            path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut entries: Vec<PathBuf> = listing.map_err(|error| {
            Diagnostic::error(
                Code::Unreadable,
                at,
                format!("cannot list this: {}", error.kind()),
                "check its permissions",
            )
        })?;
        entries.sort();
        // A config directory's own YAML files are not manifests.
        if depth > 0
            && ["write_files", "cloud-config.yaml", "cloud.d"]
                .iter()
                .any(|name| path.join(name).exists())
        {
            return Ok(());
        }
        for entry in entries {
            let name = entry.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let is_yaml = entry.is_file() && (name.ends_with(".yaml") || name.ends_with(".yml"));
            if !name.starts_with('.') && (is_yaml || entry.is_dir()) {
                self.visit(&entry, depth + 1);
            }
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, depth: usize) -> Result<(), Diagnostic> {
        let file = self.disk.read_argument(path)?;
        let base: Rc<Path> = path.parent().unwrap_or(path).into();
        for yaml::Document { root, duplicates } in yaml::read_all(&file.text()?, &file.at)? {
            for duplicate in duplicates {
                let message = format!(
                    "this key is given again, which discards the value at {}",
                    duplicate.discarded
                );
                self.found.error(
                    Code::DuplicateKey,
                    &duplicate.key.at,
                    message,
                    "join the two, or remove one",
                );
            }
            match root.get("resources").and_then(Yaml::as_list) {
                Some(listed) => {
                    for entry in listed {
                        let wrong = || Diagnostic::wrong_type(entry, "resources entry", "a path");
                        self.visit(&base.join(entry.as_str().ok_or_else(wrong)?), depth + 1);
                    }
                }
                None if root.get("kind").is_none()
                    && ["sops", "pve", "log", "reconcile"]
                        .iter()
                        .any(|key| root.get(key).is_some()) =>
                {
                    let message = "this is no manifest, but a secrets file or ProxOps' own config";
                    self.found.note(Code::Ignored, &file.at, message);
                }
                None => self.documents.push(Document { root, base: base.clone() }),
            }
        }
        Ok(())
    }
}
