//! Network files. Each is tried in `/run`, which a power cut clears, before it goes into `/etc`.

use crate::error::{Error, IoContext};
use crate::store::{read_if_present, remove_if_present};
use pilotlight_protocol::file::Mode;
use pilotlight_system::atomic::Draft;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, fchown, symlink};
use std::path::{Path, PathBuf};

#[derive(Clone, Serialize, Deserialize)]
pub struct Content {
    pub bytes: Vec<u8>,
    mode: Mode,
    owner: (u32, u32),
}

impl Content {
    pub fn read(path: &Path) -> Result<Option<Self>, Error> {
        let Some(bytes) = read_if_present(path)? else { return Ok(None) };
        let metadata = fs::metadata(path).context("inspect", path)?;
        let mode = Mode::from_bits((metadata.mode() & 0o7777).into()).unwrap_or(Mode::PRIVATE);
        Ok(Some(Self { bytes, mode, owner: (metadata.uid(), metadata.gid()) }))
    }

    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            let mut draft = Draft::new(path)?;
            draft.file().write_all(&self.bytes)?;
            fchown(draft.file(), Some(self.owner.0), Some(self.owner.1))?;
            draft.commit(self.mode)
        };
        write().context("write", path)
    }
}

pub struct NewFile {
    /// Below `/etc` and `/run` alike.
    pub relative: PathBuf,
    pub content: Content,
}

impl NewFile {
    pub fn private(relative: PathBuf, text: String) -> Self {
        Self {
            relative,
            content: Content { bytes: text.into(), mode: Mode::PRIVATE, owner: (0, 0) },
        }
    }

    pub fn networkd(name: &str, text: String) -> Self {
        Self {
            relative: Path::new("systemd/network").join(name),
            content: Content { bytes: text.into(), mode: Mode::PUBLIC, owner: (0, 0) },
        }
    }

    pub fn paths(&self) -> [PathBuf; 2] {
        ["/run", "/etc"].map(|base| Path::new(base).join(&self.relative))
    }

    pub fn try_out(&self) -> Result<(), Error> {
        let [trial, lasting] = self.paths();
        self.content.write(&trial)?;
        // netplan prefers /run, but networkd prefers /etc.
        if self.relative.starts_with("systemd") { remove_if_present(&lasting) } else { Ok(()) }
    }

    pub fn keep(&self) -> Result<(), Error> {
        let [trial, lasting] = self.paths();
        self.content.write(&lasting)?;
        remove_if_present(&trial)
    }
}

/// What was at a path.
#[derive(Serialize, Deserialize)]
pub enum Backup {
    Nothing,
    File(Content),
    Symlink(PathBuf),
}

impl Backup {
    pub fn of(path: &Path) -> Result<Self, Error> {
        match fs::read_link(path) {
            Ok(target) => Ok(Self::Symlink(target)),
            Err(_) => Ok(Content::read(path)?.map_or(Self::Nothing, Self::File)),
        }
    }

    pub fn restore(&self, path: &Path) -> Result<(), Error> {
        match self {
            Self::Nothing => remove_if_present(path),
            Self::File(content) => content.write(path),
            Self::Symlink(target) => remove_if_present(path)
                .and_then(|()| symlink(target, path).context("restore", path)),
        }
    }
}

/// The files of `directory` that count, by name: one in `/run` hides one in `/etc` or `/lib`.
pub fn effective(directory: &str, extension: &str) -> BTreeMap<OsString, PathBuf> {
    let listings = ["/lib", "/etc", "/run"]
        .into_iter()
        .filter_map(|base| Path::new(base).join(directory).read_dir().ok());
    let entries = listings
        .flatten()
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|found| found == extension));
    entries.map(|entry| (entry.file_name(), entry.path())).collect()
}
