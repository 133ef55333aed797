//! What the machines of a fleet share is read once.

use super::directory::Layer;
use super::variables::Vault;
use crate::model::agent::Agent;
use crate::request::{AgentSource, WebUrl};
use pilotlight_source::diagnostic::Diagnostics;
use pilotlight_source::files::Listing;
use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

pub struct Cache {
    pub layers: Memo<LayerKey, Vec<Layer>>,
    pub ssh_keys: Memo<PathBuf, Listing>,
    pub vaults: Memo<PathBuf, Option<Vault>>,
    pub agents: Memo<AgentKey, Agent>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct LayerKey {
    pub root: Option<PathBuf>,
    pub library: Option<PathBuf>,
    /// `None` for the root itself.
    pub module: Option<String>,
    pub instance_data: Option<PathBuf>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct AgentKey {
    pub source: Option<AgentSource>,
    pub is_for_installimage: bool,
    pub binary: Option<PathBuf>,
    pub report_url: Option<WebUrl>,
    pub report_ca: Option<PathBuf>,
    pub seal: bool,
}

impl Cache {
    /// For one node nothing is kept, which saves copying its files.
    pub fn for_nodes(count: usize) -> Self {
        let keeps = count > 1;
        Self {
            layers: Memo::new(keeps),
            ssh_keys: Memo::new(keeps),
            vaults: Memo::new(keeps),
            agents: Memo::new(keeps),
        }
    }
}

pub struct Memo<K, V>(Option<Mutex<HashMap<K, Made<V>>>>);

struct Made<V> {
    value: Arc<V>,
    found: Diagnostics,
}

impl<K: Eq + Hash, V> Memo<K, V> {
    fn new(keeps: bool) -> Self {
        Self(keeps.then(Mutex::default))
    }

    /// Each caller gets the findings of `make` too.
    pub fn get(
        &self,
        key: K,
        found: &mut Diagnostics,
        make: impl FnOnce(&mut Diagnostics) -> V,
    ) -> Arc<V> {
        let Some(kept) = &self.0 else { return Arc::new(make(found)) };
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        let made = kept.entry(key).or_insert_with(|| {
            let mut found = Diagnostics::default();
            Made { value: Arc::new(make(&mut found)), found }
        });
        for finding in made.found.iter() {
            found.push(finding.clone());
        }
        made.value.clone()
    }
}
