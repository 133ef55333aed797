//! The agent's files.

use crate::error::{Error, IoContext};
use pilotlight_protocol::check::{IMPLIED_PATH, Implied};
use pilotlight_protocol::file::{Mode, OWN_DIRECTORY};
use pilotlight_protocol::plan::{PLAN_PATH, Plan};
use pilotlight_protocol::secrets::{SECRETS_PATH, SecretList};
use pilotlight_protocol::versioned::Versioned;
use pilotlight_system::atomic;
use serde::Serialize;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// A document with a file of its own in the store.
pub trait Stored: Versioned + Serialize {
    const FILE: &'static str;
}

#[derive(Clone)]
pub struct Store {
    directory: PathBuf,
    /// In memory, so it still works when the disk is full.
    runtime: PathBuf,
}

/// Holds a shared lock on the file of `Store::lock`, until it is dropped.
pub struct IdleGuard {
    /// `None` if the file cannot be opened, as when no agent has applied in this boot.
    _lock: Option<File>,
}

pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => bytes.map(Some).context("read", path),
    }
}

pub fn remove_if_present(path: &Path) -> Result<(), Error> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.context("remove", path),
    }
}

impl Store {
    pub fn new(directory: Option<PathBuf>) -> Self {
        let runtime =
            directory.as_ref().map_or("/run/pilotlight".into(), |directory| directory.join("run"));
        Self { directory: directory.unwrap_or(OWN_DIRECTORY.into()), runtime }
    }

    /// Where a file is that the compiler's output put at `usual_path`, or that has this name.
    pub fn path(&self, usual_path: &str) -> PathBuf {
        self.directory.join(usual_path.rsplit('/').next().unwrap_or(usual_path))
    }

    pub fn load<T: Stored>(&self) -> Result<Option<T>, Error> {
        self.load_from(T::FILE)
    }

    pub fn plan(&self) -> Result<Option<Plan>, Error> {
        self.load_from(PLAN_PATH)?.map(|plan| crate::unseal::whole_plan(plan, self)).transpose()
    }

    /// `None` beside a Plan from a compiler that knew no checks.
    pub fn implied(&self) -> Result<Option<Implied>, Error> {
        self.load_from(IMPLIED_PATH)
    }

    /// `None` on a node that has no secret.
    pub fn secrets(&self) -> Result<Option<SecretList>, Error> {
        self.load_from(SECRETS_PATH)
    }

    fn load_from<T: Versioned>(&self, usual_path: &str) -> Result<Option<T>, Error> {
        let path = self.path(usual_path);
        let json = read_if_present(&path)?;
        json.map(|json| T::from_json(&json).map_err(|source| Error::Format { path, source }))
            .transpose()
    }

    pub fn save<T: Stored>(&self, document: &T) -> Result<(), Error> {
        let path = self.path(T::FILE);
        fs::create_dir_all(&self.directory).context("create", &self.directory)?;
        atomic::write(&path, &serde_json::to_vec(document)?, Mode::PRIVATE).context("write", &path)
    }

    pub fn remove<T: Stored>(&self) -> Result<(), Error> {
        remove_if_present(&self.path(T::FILE))?;
        File::open(&self.directory)
            .and_then(|directory| directory.sync_all())
            .context("sync", &self.directory)
    }

    /// Writes out what the node's scripts and cloud-init have written. Without this, a power cut could
    /// keep our record of a success and lose the work.
    pub fn sync_node(&self) {
        let mounts = self.implied().ok().flatten().unwrap_or_default().mounts;
        let mut synced = Vec::new();
        for directory in [self.directory.as_path(), Path::new("/")]
            .into_iter()
            .chain(mounts.keys().map(Path::new))
        {
            if let Ok(file) = File::open(directory)
                && let Ok(device) = file.metadata().map(|metadata| metadata.dev())
                && !synced.contains(&device)
            {
                synced.push(device);
                // An error here belongs to some earlier write, which may have been anybody's.
                let _ = nix::unistd::syncfs(&file);
            }
        }
    }

    /// Waits until no other agent is applying. The lock lasts as long as the file is open.
    pub fn lock(&self) -> Result<File, Error> {
        self.lock_named("lock")
    }

    pub fn lock_named(&self, name: &str) -> Result<File, Error> {
        fs::create_dir_all(&self.runtime).context("create", &self.runtime)?;
        let path = self.runtime.join(name);
        let file = File::options()
            .mode(Mode::PRIVATE.bits())
            .create(true)
            .append(true)
            .open(&path)
            .context("open", &path)?;
        file.lock().context("lock", &path)?;
        Ok(file)
    }

    /// Whether another process holds this lock now.
    pub fn is_locked(&self, name: &str) -> bool {
        File::open(self.runtime.join(name))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Keeps any agent from starting to apply. `None` if one is applying now.
    pub fn hold_idle(&self) -> Option<IdleGuard> {
        let file = File::open(self.runtime.join("lock")).ok();
        let is_busy = file
            .as_ref()
            .is_some_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)));
        (!is_busy).then_some(IdleGuard { _lock: file })
    }

    /// Keeps a failure of the agent itself for the Report, or clears it. `task` is `apply` or `run`.
    pub fn note_own_error(&self, task: &str, error: Option<&Error>) {
        let path = self.runtime.join(format!("{task}.error"));
        // If this fails too, the log and the exit status are all that is left.
        let _ = match error {
            Some(error) => {
                fs::create_dir_all(&self.runtime).and_then(|()| fs::write(path, error.to_string()))
            }
            None => fs::remove_file(path),
        };
    }

    pub fn own_errors(&self) -> Vec<String> {
        ["apply", "run"]
            .iter()
            .filter_map(|task| fs::read_to_string(self.runtime.join(format!("{task}.error"))).ok())
            .collect()
    }
}
