//! Copies the inventory's names into the database, where the fleet is counted and filtered.

use crate::inventory::WatchedInventory;
use crate::machines::Machines;
use crate::records::Change;
use crate::store::{Cause, Store};
use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// Half of a file that is being rewritten is valid too. So a name is added at once, but taken off only
/// when the file has stood still for this long.
const SETTLE_TIME: Duration = Duration::from_secs(10);
const NAMES_AT_A_TIME: usize = 500;
/// How long a reader waits for the copy.
const PATIENCE: Duration = Duration::from_secs(20);

/// How far the copy has come.
#[derive(Default)]
pub struct Listing(watch::Sender<Progress>);

#[derive(Default)]
struct Progress {
    /// The version of the inventory whose names are all in the database.
    version: Option<u64>,
    /// How often names had been taken off the database's list, when that version was copied.
    unlistings: i64,
    /// Why the last attempt failed, if it did.
    failure: Option<Cause>,
}

/// What the copying task remembers between its rounds.
pub struct Copied {
    version: u64,
    unlistings: i64,
    /// When to take off the names that this version lacks, if that is still to do.
    removal_at: Option<Instant>,
}

impl Listing {
    /// A fleet that lacks a listed machine would let the gate pass without it.
    pub async fn wait_for(&self, machines: &Machines, store: &Store) -> Result<(), Cause> {
        let unlistings = if machines.by_name.is_empty() { 0 } else { store.unlistings().await? };
        let is_there = |progress: &Progress| {
            progress.version >= Some(machines.version) && progress.unlistings >= unlistings
        };
        let mut changes = self.0.subscribe();
        let wait = async {
            while !is_there(&changes.borrow_and_update()) {
                let _ = changes.changed().await;
                if let Some(cause) = changes.borrow().failure {
                    return Err(cause);
                }
            }
            Ok(())
        };
        tokio::time::timeout(PATIENCE, wait).await.unwrap_or(Err(Cause::Stalled))
    }

    /// One round of the copying task.
    pub async fn update(
        &self,
        inventory: &Arc<WatchedInventory>,
        copied: &mut Option<Copied>,
        store: &Store,
    ) {
        let machines = inventory.latest().await;
        let settle_time = if inventory.has_file() { SETTLE_TIME } else { Duration::ZERO };
        let result = copy_if_needed(&machines, settle_time, copied.as_ref(), store).await;
        self.0.send_modify(|progress| {
            progress.failure = result.as_ref().err().copied();
            if let Ok(copied) = &result {
                progress.unlistings = copied.unlistings;
                progress.version = Some(machines.version);
            }
        });
        if let Ok(now_copied) = result {
            *copied = Some(now_copied);
        }
    }
}

async fn copy_if_needed(
    machines: &Machines,
    settle_time: Duration,
    copied: Option<&Copied>,
    store: &Store,
) -> Result<Copied, Cause> {
    let unlistings = store.unlistings().await?;
    let removal_at = match copied {
        Some(copied) if copied.version == machines.version => copied.removal_at,
        _ => Some(Instant::now() + settle_time),
    };
    let removes = removal_at.is_some_and(|at| at <= Instant::now());
    // A replica with another inventory may have taken off names that are in ours.
    let is_as_before = copied.is_some_and(|copied| {
        copied.version == machines.version && copied.unlistings == unlistings
    });
    if removes || !is_as_before {
        copy(machines, removes, store).await?;
    }
    Ok(Copied {
        version: machines.version,
        unlistings,
        removal_at: removal_at.filter(|_| !removes),
    })
}

async fn copy(machines: &Machines, removes: bool, store: &Store) -> Result<(), Cause> {
    let mut missing: HashSet<&str> = machines.by_name.keys().map(AsRef::as_ref).collect();
    let mut extra = Vec::new();
    let mut after = String::new();
    loop {
        let listed = store.listed_after(&after).await?;
        let Some(last) = listed.last() else { break };
        after.clone_from(last);
        for name in listed {
            if !missing.remove(name.as_str()) && removes {
                extra.push(name);
            }
        }
    }
    // In order, neighbours share the pages of the database's indexes.
    let mut missing = Vec::from_iter(missing);
    missing.sort_unstable();
    for names in missing.chunks(NAMES_AT_A_TIME) {
        store.apply(Change::List(names.iter().map(|name| (*name).to_owned()).collect())).await?;
    }
    for names in extra.chunks(NAMES_AT_A_TIME) {
        store.apply(Change::Unlist(names.to_vec())).await?;
    }
    Ok(())
}
