//! Replaces a file whole or not at all: write, sync, rename.

use pilotlight_protocol::file::Mode;
use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// The next content of a file. Dropping it leaves the old file alone.
pub struct Draft {
    temporary: NamedTempFile,
    target: PathBuf,
}

impl Draft {
    pub fn new(target: &Path) -> io::Result<Self> {
        let temporary =
            tempfile::Builder::new().prefix(".pilotlight-").tempfile_in(directory_of(target))?;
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

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
