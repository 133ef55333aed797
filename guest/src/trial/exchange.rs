//! The directory through which a trial and its guest talk. A container sees it as a directory, and a VM
//! writes to its files through ports.

use crate::{Error, Guest, disk, output};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub const NAME: &str = "exchange";

pub struct Exchange(PathBuf);

impl Exchange {
    pub fn of(guest: &Guest) -> Self {
        Self::within(guest.directory())
    }

    pub fn within(directory: &Path) -> Self {
        Self(directory.join(NAME))
    }

    pub fn create(&self) -> Result<(), Error> {
        fs::create_dir(&self.0).map_err(Error::doing("make the guest's directory"))
    }

    /// nspawn's argument that shows it to the guest.
    pub fn bind_argument() -> String {
        format!("--bind={}/{NAME}:/run/trial", disk::MOUNT_POINT)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// What is there is the guest's, and may be a symlink, so it is replaced and not followed.
    pub fn write(&self, name: &str, text: &str) -> Result<(), Error> {
        let path = self.path(name);
        let _ = fs::remove_file(&path);
        let written = fs::write(&path, text)
            .and_then(|()| fs::set_permissions(&path, PermissionsExt::from_mode(0o700)));
        written.map_err(Error::doing("write to the guest"))
    }

    /// Of a long file, only the end.
    pub fn read(&self, name: &str) -> String {
        output::read_end(&self.path(name)).unwrap_or_default()
    }
}
