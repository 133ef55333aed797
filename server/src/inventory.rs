//! Keeps the inventory at hand, and reads it again whenever its file changes.

use crate::machines::Machines;
use crate::stamp::Stamp;
use pilotlight_source::inventory::InventoryError;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use tracing::error;

/// A boot waits this long for a changed inventory to be read. After that it gets the earlier version.
const PATIENCE: Duration = Duration::from_millis(200);

struct Loaded {
    /// Of the last version that was tried, whether or not it could be read.
    stamp: Option<Stamp>,
    machines: Arc<Machines>,
    /// Set while another thread reads the file.
    reading_since: Option<Instant>,
    /// Why that version could not be read, if it could not.
    error: Option<String>,
}

pub struct WatchedInventory {
    /// Without a file, there are no machines.
    path: Option<PathBuf>,
    loaded: watch::Sender<Loaded>,
}

impl WatchedInventory {
    pub fn open(path: Option<PathBuf>) -> Result<Self, InventoryError> {
        let mut loaded =
            Loaded { stamp: None, machines: Arc::default(), reading_since: None, error: None };
        if let Some(path) = &path {
            loaded.stamp = Stamp::of(path);
            loaded.machines = Arc::new(Machines::read(path, 0)?);
        }
        Ok(Self { path, loaded: watch::Sender::new(loaded) })
    }

    /// For a machine that is booting, which a large inventory must not hold up.
    pub async fn soon(self: &Arc<Self>) -> Arc<Machines> {
        if let Some(since) = self.read_if_changed() {
            let _ = timeout_at(since + PATIENCE, self.latest()).await;
        }
        self.loaded.borrow().machines.clone()
    }

    /// For the gate, which must not miss a machine that was just added.
    pub async fn latest(self: &Arc<Self>) -> Arc<Machines> {
        while self.read_if_changed().is_some() {
            let _ = self.loaded.subscribe().wait_for(|loaded| loaded.reading_since.is_none()).await;
        }
        self.loaded.borrow().machines.clone()
    }

    pub fn error(&self) -> Option<String> {
        let error = self.loaded.borrow().error.clone()?;
        Some(format!(
            "the server cannot read its inventory, and goes by an earlier version: {error}"
        ))
    }

    pub fn has_file(&self) -> bool {
        self.path.is_some()
    }

    /// Returns since when the file is being read, if it is.
    fn read_if_changed(self: &Arc<Self>) -> Option<Instant> {
        let path = self.path.as_deref()?;
        let stamp = Stamp::of(path);
        let mut reading_since = None;
        self.loaded.send_if_modified(|loaded| {
            let begins = loaded.reading_since.is_none() && loaded.stamp != stamp;
            if begins {
                loaded.stamp = stamp;
                loaded.reading_since = Some(Instant::now());
                let (this, path) = (self.clone(), path.to_owned());
                let version = loaded.machines.version + 1;
                tokio::task::spawn_blocking(move || this.read(&path, version));
            }
            reading_since = loaded.reading_since;
            begins
        });
        reading_since
    }

    /// A version that cannot be read is logged, and the last good one stays in force.
    fn read(&self, path: &Path, version: u64) {
        let mut result = Machines::read(path, version).map(Arc::new);
        if let Err(error) = &result {
            error!(event = "inventory_unreadable", "{error}; the earlier version stays in force");
        }
        // The old version is freed afterwards, and not while requests wait for the lock.
        self.loaded.send_modify(|loaded| {
            if let Ok(machines) = &mut result {
                std::mem::swap(&mut loaded.machines, machines);
            }
            loaded.error = result.as_ref().err().map(ToString::to_string);
            loaded.reading_since = None;
        });
    }
}
