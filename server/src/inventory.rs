//! Keeps the inventory at hand, and reads it again whenever its file changes.

use crate::log;
use pilotlight_source::inventory::{Inventory, InventoryError, Machine};
use pilotlight_system::clock;
use std::collections::HashMap;
use std::fs;
use std::net::IpAddr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

/// One version of the inventory, arranged for looking up.
#[derive(Default)]
pub struct Machines {
    by_address: HashMap<IpAddr, Arc<Machine>>,
    /// Each host name, and since when this server has expected it.
    pub expected: HashMap<String, i64>,
}

impl Machines {
    fn read(path: &Path, earlier: &Self) -> Result<Self, InventoryError> {
        let mut machines = Self::default();
        for machine in Inventory::read(path)?.machines {
            if let Some(name) = &machine.hostname {
                let since = earlier.expected.get(name).copied().unwrap_or_else(clock::now);
                machines.expected.insert(name.clone(), since);
            }
            let machine = Arc::new(machine);
            for address in &machine.addresses {
                machines.by_address.insert(*address, machine.clone());
            }
        }
        Ok(machines)
    }

    pub fn at(&self, address: IpAddr) -> Option<&Machine> {
        self.by_address.get(&address).map(Arc::as_ref)
    }
}

/// Tells one version of a file from the next, also when a ConfigMap swaps it.
#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    bytes: u64,
    modified: SystemTime,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let modified = metadata.modified().ok()?;
        Some(Self { inode: metadata.ino(), bytes: metadata.len(), modified })
    }
}

#[derive(Default)]
struct Loaded {
    /// Of the last version that was tried, whether or not it could be read.
    stamp: Option<Stamp>,
    machines: Arc<Machines>,
}

pub struct WatchedInventory {
    /// Without a file, there are no machines.
    path: Option<PathBuf>,
    loaded: Mutex<Loaded>,
}

impl WatchedInventory {
    pub fn open(path: Option<PathBuf>) -> Result<Self, InventoryError> {
        let mut loaded = Loaded::default();
        if let Some(path) = &path {
            loaded.stamp = Stamp::of(path);
            loaded.machines = Arc::new(Machines::read(path, &Machines::default())?);
        }
        Ok(Self { path, loaded: Mutex::new(loaded) })
    }

    /// A version that cannot be read is logged, and the last good one stays in force.
    pub fn current(&self) -> Arc<Machines> {
        let stamp = self.path.as_deref().and_then(Stamp::of);
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(path) = &self.path
            && stamp != loaded.stamp
        {
            loaded.stamp = stamp;
            match Machines::read(path, &loaded.machines) {
                Ok(newer) => loaded.machines = Arc::new(newer),
                Err(error) => log::event(
                    "inventory_unreadable",
                    format_args!("{error}; the earlier version stays in force"),
                ),
            }
        }
        loaded.machines.clone()
    }
}
