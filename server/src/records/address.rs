//! An address that the inventory gives no name, and the boots that it has yet to answer for.
//!
//! Behind NAT, many machines have one address, and a fetch does not say which of them made it. So there
//! the fetches are counted, and each report of a boot takes one off. Where only one node is known, its
//! report answers for them all, since a machine may well boot twice before it reports.

use super::Fetch;
use serde::{Deserialize, Serialize};

/// Two show that an address is shared. A few more keep that known when some are forgotten.
const NAMES: usize = 4;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Address {
    /// Some of the nodes that report from it.
    pub names: Vec<String>,
    pub unanswered_boots: u32,
    pub fetch: Option<Fetch>,
}

impl Address {
    fn is_shared(&self) -> bool {
        self.names.len() > 1
    }

    pub fn note(&mut self, fetch: &Fetch) {
        self.unanswered_boots = self.unanswered_boots.saturating_add(u32::from(fetch.is_boot));
        let mut merged = fetch.after(self.fetch.as_ref());
        // One machine's right profile does not mend its neighbour's wrong one.
        if self.is_shared() && merged.unknown_profile.is_none() {
            merged.unknown_profile = self.fetch.take().and_then(|earlier| earlier.unknown_profile);
        }
        self.fetch = Some(merged);
    }

    /// The node `name` has reported, after this many boots. Returns the fetch that it answers for.
    pub fn answer(&mut self, name: &str, boots: u32, now: i64) -> Option<Fetch> {
        if self.names.len() < NAMES && self.names.iter().all(|known| known != name) {
            self.names.push(name.to_owned());
        }
        self.unanswered_boots = self.unanswered_boots.saturating_sub(boots);
        if self.is_shared() && boots == 0 {
            return None;
        }
        let answered = self.fetch.take();
        if self.is_shared() && self.unanswered_boots > 0 {
            self.fetch = Some(Fetch { at: now, is_boot: true, unknown_profile: None });
        }
        answered
    }

    /// The fetch for which the address shows in the fleet, as a machine with no name yet.
    pub fn awaited(&self) -> Option<&Fetch> {
        self.fetch.as_ref().filter(|fetch| fetch.is_boot || self.names.is_empty())
    }

    /// The node that has most likely been rebooted or reinstalled, although it could be a newcomer.
    pub fn booting_node(&self) -> Option<&str> {
        match self.names.as_slice() {
            [only] if self.awaited().is_some() => Some(only),
            _ => None,
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.names.retain(|known| known != name);
        if self.names.is_empty() && self.fetch.is_none() {
            self.unanswered_boots = 0;
        }
    }
}
