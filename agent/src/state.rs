//! Progress on disk.

use crate::error::{Error, IoContext};
use pilotlight_shared::atomic;
use pilotlight_shared::file::Mode;
use pilotlight_shared::report::StepReport;
use pilotlight_shared::versioned::Versioned;
use serde::{Deserialize, Serialize};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    pub version: u32,
    pub instance_id: String,
    pub boot_id: String,
    /// SHA-256 of the Plan that `steps` belong to.
    pub plan: String,
    pub steps: Vec<StepReport>,
    /// Failures outside any step.
    pub errors: Vec<String>,
}

impl Versioned for State {
    const NAME: &'static str = "agent state";
    const VERSION: u32 = 1;
}

pub fn parse<T: Versioned>(json: &[u8], path: &Path) -> Result<T, Error> {
    T::from_json(json).map_err(|source| Error::Format { path: path.to_owned(), source })
}

pub struct Store {
    directory: PathBuf,
}

impl Store {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory }
    }

    pub fn load(&self) -> Result<Option<State>, Error> {
        let path = self.directory.join("state.json");
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            json => parse(&json.context("read", &path)?, &path).map(Some),
        }
    }

    pub fn save(&self, state: &State) -> Result<(), Error> {
        let path = self.directory.join("state.json");
        atomic::write(&path, &serde_json::to_vec(state)?, Mode::PRIVATE).context("write", &path)
    }

    /// Waits until no other agent is applying. The lock lasts as long as the file is open.
    pub fn lock(&self) -> Result<File, Error> {
        fs::create_dir_all(&self.directory).context("create", &self.directory)?;
        let path = self.directory.join("lock");
        let mut options = File::options();
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, Mode::PRIVATE.bits());
        let file = options.create(true).append(true).open(&path).context("open", &path)?;
        file.lock().context("lock", &path)?;
        Ok(file)
    }

    pub fn is_locked(&self) -> bool {
        let file = File::open(self.directory.join("lock"));
        file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
