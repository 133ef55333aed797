//! Replaces a file whole or not at all: write, sync, rename.

use pilotlight_protocol::file::Mode;
use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tempfile::NamedTempFile;

const PREFIX: &str = ".pilotlight-";

/// The next content of a file. Dropping it leaves the old file alone.
pub struct Draft {
    temporary: NamedTempFile,
    target: PathBuf,
}

impl Draft {
    pub fn new(target: &Path) -> io::Result<Self> {
        let temporary =
            tempfile::Builder::new().prefix(PREFIX).tempfile_in(directory_of(target))?;
        // The lock tells `sweep` that somebody is at work. Not every file system has locks.
        let _ = temporary.as_file().lock();
        Ok(Self { temporary, target: target.to_owned() })
    }

    pub fn file(&mut self) -> &mut File {
        self.temporary.as_file_mut()
    }

    pub fn commit(mut self, mode: Mode) -> io::Result<()> {
        self.file().set_permissions(Permissions::from_mode(mode.bits()))?;
        self.file().sync_all()?;
        self.temporary.persist(&self.target)?;
        File::open(directory_of(&self.target))?.sync_all()
    }
}

pub fn write(target: &Path, content: &[u8], mode: Mode) -> io::Result<()> {
    let mut draft = Draft::new(target)?;
    draft.file().write_all(content)?;
    draft.commit(mode)
}

/// Removes the drafts that a kill or a power cut has left in a directory.
pub fn sweep(directory: &Path) {
    let is_abandoned = |path: &Path| File::open(path).is_ok_and(|file| file.try_lock().is_ok());
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        let is_draft = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_file());
        if is_draft && is_abandoned(&entry.path()) {
            // A draft that was made this very moment has no lock yet.
            std::thread::sleep(Duration::from_millis(200));
            if is_abandoned(&entry.path()) {
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
