//! An address that the inventory gives no name, and the boots that it has yet to answer for.
//!
//! Behind NAT, many machines have one address, and a fetch does not say which of them made it. So there
//! the fetches are counted, and each report of a boot takes one off. Where only one node is known, its
//! report answers for them all, since a machine may well boot twice before it reports.

use super::{Fetch, Stage};
use serde::{Deserialize, Serialize};

/// How many names an address remembers. Two show that it is shared, and a few more keep that known
/// when some of the nodes are forgotten.
const NAMES: usize = 4;
const UNKNOWN_PROFILES: usize = 64;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Address {
    /// Some of the nodes that report from it.
    pub names: Vec<String>,
    pub unanswered_boots: u32,
    pub fetch: Option<Fetch>,
    /// One for each boot that got no snippets, until a report is held to account for it.
    pub unknown_profiles: Vec<String>,
}

impl Address {
    pub fn is_shared(&self) -> bool {
        self.names.len() > 1
    }

    pub fn note(&mut self, fetch: &Fetch) {
        if fetch.is_boot {
            self.unanswered_boots = self.unanswered_boots.saturating_add(1);
            if self.unknown_profiles.len() < UNKNOWN_PROFILES {
                self.unknown_profiles.extend(fetch.unknown_profile.clone());
            }
        }
        self.fetch = Some(fetch.after(self.fetch.as_ref()));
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
            self.fetch = Some(Fetch::boot(now, Stage::Seed));
        }
        answered
    }

    /// Takes one boot from an unknown profile off the list: from this profile, or else from any.
    pub fn take_unknown_profile(&mut self, profile: Option<&str>) -> Option<String> {
        let is_it = |asked: &String| profile.is_none_or(|profile| profile == asked);
        let place = self.unknown_profiles.iter().position(is_it)?;
        Some(self.unknown_profiles.remove(place))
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
            *self = Self::default();
        }
    }
}
