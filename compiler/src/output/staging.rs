//! The output of `--all-servers`. It is written into a hidden directory, which then takes the place of the
//! earlier output, so that a failed build changes nothing and no machine of an earlier one stays behind.

use super::{cannot_write, make_directory};
use crate::emit::Artefact;
use crate::pipeline::Compiled;
use crate::review::is_an_artefact;
use pilotlight_protocol::file::Mode;
use pilotlight_protocol::index::{INDEX_NAME, Index, IndexEntry};
use pilotlight_protocol::versioned::Versioned;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::files::{self, Disk};
use pilotlight_system::digest::sha256;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const PREFIX: &str = ".pilotlight-";

pub struct Staging {
    /// With no symlink in it.
    output: PathBuf,
    directory: TempDir,
}

/// What an output directory holds, by paths relative to it.
#[derive(Default)]
struct Listing {
    /// The files that its index lists, and the index.
    ours: BTreeSet<String>,
    others: Vec<String>,
}

impl Staging {
    /// It lies beside the output where the two can be swapped, and otherwise inside it.
    pub fn new(output: &Path) -> Result<Self, Diagnostic> {
        let failed = |error: io::Error| cannot_write(output, &error);
        let output =
            output.canonicalize().or_else(|_| std::path::absolute(output)).map_err(failed)?;
        let parent = output.parent().unwrap_or(&output);
        make_directory(parent)?;
        let stage_in = |place: &Path| {
            tempfile::Builder::new()
                .prefix(PREFIX)
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(place)
        };
        let directory = match stage_in(parent) {
            Ok(beside) if !output.exists() || can_swap(beside.path(), &output) => beside,
            _ => stage_in(&output).map_err(failed)?,
        };
        Ok(Self { output, directory })
    }

    pub fn add(&self, name: &str, compiled: &Compiled) -> Result<IndexEntry, Diagnostic> {
        let Compiled { request, artefact, secrecy, .. } = compiled;
        let mut entry = IndexEntry {
            name: name.to_owned(),
            target: request.target.name().to_owned(),
            revision: request.revision.clone().map(|revision| revision.0).unwrap_or_default(),
            files: Vec::new(),
            sha256: Vec::new(),
            clear_secrets: secrecy.clear_secrets.clone(),
            seal_key_id: secrecy.seal_key_id.clone(),
            report_url: request.report_url.clone().map(|url| url.0),
        };
        match artefact {
            Artefact::File { bytes, mode, extension } => {
                entry.files.push(self.write(format!("{name}.{extension}"), bytes, *mode)?);
                entry.sha256.push(sha256(bytes));
            }
            Artefact::Directory(entries) => {
                make_directory(&self.directory.path().join(name))?;
                for (file, bytes) in entries {
                    entry.files.push(self.write(format!("{name}/{file}"), bytes, Mode::PRIVATE)?);
                    entry.sha256.push(sha256(bytes));
                }
            }
        }
        Ok(entry)
    }

    fn write(&self, name: String, bytes: &[u8], mode: Mode) -> Result<String, Diagnostic> {
        let file = OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(mode.bits())
            .open(self.directory.path().join(&name));
        file.and_then(|mut file| file.write_all(bytes))
            .map_err(|error| cannot_write(&self.output.join(&name), &error))?;
        Ok(name)
    }

    pub fn commit(self, machines: Vec<IndexEntry>, found: &mut Diagnostics) -> Option<()> {
        let index = Index { version: Index::VERSION, machines };
        let json = serde_json::to_string_pretty(&index).unwrap_or_default() + "\n";
        found.take(self.write(INDEX_NAME.to_owned(), json.as_bytes(), Mode::PRIVATE))?;
        let new: BTreeSet<&str> =
            index.machines.iter().flat_map(|machine| &machine.files).map(String::as_str).collect();
        let old = Listing::of(&self.output);
        // The first release wrote no index, so a file that looks like our output counts as ours.
        for name in
            old.others.iter().filter(|name| *name == INDEX_NAME || new.contains(name.as_str()))
        {
            let path = self.output.join(name);
            if !Disk::default().read(&path).is_ok_and(|file| is_an_artefact(&file)) {
                let message = "`build` did not write this, and would replace it";
                found.error(
                    Code::Output,
                    &files::location(&path),
                    message,
                    "move it away, or choose another directory",
                );
                return None;
            }
        }
        found.take(self.replace(&old, &new).map_err(|error| cannot_write(&self.output, &error)))?;

        let is_kept = |name: &&String| {
            !name.starts_with('.')
                && !new.contains(name.as_str())
                && !new.contains(format!("{name}/user-data").as_str())
        };
        let kept: Vec<String> = old.others.iter().filter(is_kept).cloned().collect();
        if !kept.is_empty() {
            let message = format!(
                "no index lists these, so they stay: {}",
                crate::input::list_of_names(&kept)
            );
            found.note(Code::Ignored, &files::location(&self.output), message);
        }
        Some(())
    }

    fn replace(&self, old: &Listing, new: &BTreeSet<&str>) -> io::Result<()> {
        let (staged, output) = (self.directory.path(), &self.output);
        sync_file_system(staged)?;
        let is_beside = staged.parent() != Some(output);
        if !output.exists() {
            fs::rename(staged, output)?;
        } else if !(is_beside && old.others.is_empty() && swap(staged, output).is_ok()) {
            // The index comes last, so that it never lists a file that is not there yet.
            for name in new.iter().copied().chain([INDEX_NAME]) {
                let path = output.join(name);
                DirBuilder::new()
                    .recursive(true)
                    .mode(0o700)
                    .create(path.parent().unwrap_or(output))?;
                fs::rename(staged.join(name), path)?;
            }
            for stale in
                old.ours.iter().filter(|name| *name != INDEX_NAME && !new.contains(name.as_str()))
            {
                fs::remove_file(output.join(stale))?;
                // A seed's directory goes with its last file.
                if let Some((seed, _)) = stale.split_once('/') {
                    let _ = fs::remove_dir(output.join(seed));
                }
            }
        }
        sync_file_system(output)
    }
}

/// A shell that is in the output directory would be left in one that is gone.
fn can_swap(staged: &Path, output: &Path) -> bool {
    let owner_and_place =
        |path: &Path| path.metadata().ok().map(|own| (own.dev(), own.uid(), own.gid()));
    output.is_dir()
        && owner_and_place(staged) == owner_and_place(output)
        && std::env::current_dir().is_ok_and(|current| !current.starts_with(output))
}

fn swap(staged: &Path, output: &Path) -> io::Result<()> {
    fs::set_permissions(staged, output.metadata()?.permissions())?;
    Ok(renameat_with(CWD, staged, CWD, output, RenameFlags::EXCHANGE)?)
}

/// One call for all files takes far less time than one for each.
#[cfg(target_os = "linux")]
fn sync_file_system(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(File::open(path)?)?)
}

#[cfg(not(target_os = "linux"))]
fn sync_file_system(path: &Path) -> io::Result<()> {
    rustix::fs::sync();
    File::open(path)?.sync_all()
}

impl Listing {
    /// It goes by what is there, so an index cannot lead it out of the directory.
    fn of(output: &Path) -> Self {
        let index =
            fs::read(output.join(INDEX_NAME)).ok().and_then(|json| Index::from_json(&json).ok());
        let mut listed: BTreeSet<String> = BTreeSet::new();
        if let Some(index) = index {
            listed.insert(INDEX_NAME.to_owned());
            listed.extend(index.machines.into_iter().flat_map(|machine| machine.files));
        }
        let mut listing = Self::default();
        for name in names_in(output) {
            let is_seed =
                listed.contains(&format!("{name}/user-data")) && !output.join(&name).is_symlink();
            let paths = if is_seed {
                names_in(&output.join(&name)).iter().map(|file| format!("{name}/{file}")).collect()
            } else {
                vec![name]
            };
            for path in paths {
                if listed.contains(&path) && !output.join(&path).is_dir() {
                    listing.ours.insert(path);
                } else {
                    listing.others.push(path);
                }
            }
        }
        listing
    }
}

/// A directory that cannot be listed may hold anything, so it counts as having an entry.
fn names_in(directory: &Path) -> Vec<String> {
    match files::list(directory) {
        Ok(entries) => entries.into_iter().map(|entry| entry.name).collect(),
        Err(_) => vec![".".to_owned()],
    }
}
