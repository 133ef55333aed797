//! Bounds on clients. `docs/limits.md` lists them for users.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// All the report bodies that are being read at one time.
pub const BYTES_BEING_READ: usize = 32 << 20;
/// All that are being stored.
pub const BYTES_BEING_STORED: usize = 16 << 20;
/// One build, which is kept in memory.
pub const ARTEFACT_BYTES: u64 = 4 << 30;
pub const CONNECTIONS: usize = 4096;
pub const HEADER_BYTES: usize = 16 << 10;
/// For a TLS handshake, a request's head, or the pause between two requests.
pub const HEADER_TIME: Duration = Duration::from_secs(10);
pub const BODY_TIME: Duration = Duration::from_secs(30);
/// This ends a client that reads too slowly.
pub const CONNECTION_TIME: Duration = Duration::from_secs(600);

const WINDOW: Duration = Duration::from_secs(10);
pub const REPORTS_FROM_ONE_NODE: u32 = 100;
pub const REFUSALS_TO_ONE_ADDRESS: u32 = 100;

/// Counts events by key. It forgets them all at the end of each window, which bounds its memory.
pub struct Counter<K>(Mutex<Window<K>>);

struct Window<K> {
    start: Instant,
    counts: HashMap<K, u32>,
}

impl<K> Default for Counter<K> {
    fn default() -> Self {
        Self(Mutex::new(Window { start: Instant::now(), counts: HashMap::new() }))
    }
}

impl<K: Hash + Eq> Counter<K> {
    /// Counts one more, and returns how many the key has had in this window.
    pub fn add(&self, key: K) -> u32 {
        let mut window = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if window.start.elapsed() > WINDOW {
            *window = Window { start: Instant::now(), counts: HashMap::new() };
        }
        let count = window.counts.entry(key).or_default();
        *count = count.saturating_add(1);
        *count
    }
}
