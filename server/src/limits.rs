//! Bounds on clients. `docs/limits.md` lists them for users.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

pub const REPORT_BYTES: usize = 4 << 20;
/// All the report bodies that are being read or stored at one time.
pub const BYTES_IN_FLIGHT: usize = 32 << 20;
/// The same, from callers with neither the join token nor a trusted address.
pub const STRANGERS_BYTES_IN_FLIGHT: usize = 8 << 20;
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
pub struct Counter(Mutex<(Instant, HashMap<String, u32>)>);

impl Default for Counter {
    fn default() -> Self {
        Self(Mutex::new((Instant::now(), HashMap::new())))
    }
}

impl Counter {
    /// Adds to the key's count in this window, and returns the sum.
    pub fn add(&self, key: &str, events: u32) -> u32 {
        let (start, counts) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if start.elapsed() > WINDOW {
            (*start, *counts) = (Instant::now(), HashMap::new());
        }
        match counts.get_mut(key) {
            Some(count) => *count = count.saturating_add(events),
            None if events > 0 => drop(counts.insert(key.to_owned(), events)),
            None => {}
        }
        counts.get(key).copied().unwrap_or(0)
    }
}
