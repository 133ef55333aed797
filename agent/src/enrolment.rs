//! This instance's identity towards the control plane, which knows only the key's hash.

use crate::error::Error;
use crate::settings;
use crate::store::{Store, Stored};
use pilotlight_protocol::plan::CA_PATH;
use pilotlight_protocol::versioned::Versioned;
use pilotlight_system::digest::hex;
use pilotlight_system::http::{Http, HttpError};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

/// The daemon reports while a step unseals, and the two must not make a key each.
pub const LOCK: &str = "enrolment.lock";
const LONGEST_BACKOFF_SECONDS: u64 = 60;

#[derive(Serialize, Deserialize)]
pub struct Enrolment {
    version: u32,
    instance_id: String,
    pub key: String,
    pub sequence: u32,
}

impl Versioned for Enrolment {
    const NAME: &'static str = "enrolment";
    const VERSION: u32 = 1;
}

impl Stored for Enrolment {
    const FILE: &'static str = "enrolment.json";
}

impl Enrolment {
    /// The later of the stored one and `remembered`, or else a new one.
    pub fn of(instance_id: &str, remembered: Option<Self>, store: &Store) -> Result<Self, Error> {
        let known = [store.load().ok().flatten(), remembered].into_iter().flatten();
        let known = known.filter(|known: &Self| known.instance_id == instance_id);
        if let Some(known) = known.max_by_key(|known| known.sequence) {
            return Ok(known);
        }
        let mut key = [0; 32];
        getrandom::fill(&mut key)
            .map_err(|error| HttpError::Setting(format!("cannot make a key: {error}")))?;
        let instance_id = instance_id.to_owned();
        Ok(Self { version: Self::VERSION, instance_id, key: hex(&key), sequence: 0 })
    }
}

pub fn client(url: &str, store: &Store) -> Result<Http, Error> {
    let shipped = Some(store.path(CA_PATH)).filter(|path| path.exists());
    let ca_file = settings::get("PILOTLIGHT_CA_FILE", store)?.map(PathBuf::from).or(shipped);
    Ok(Http::new(url, ca_file.as_deref())?)
}

/// Between half and all of a time that doubles, so that a fleet does not come back in step.
pub fn backoff(failures: u32) -> Duration {
    let milliseconds = 2_u64.saturating_pow(failures - 1).min(LONGEST_BACKOFF_SECONDS) * 1000;
    Duration::from_millis(milliseconds / 2 + getrandom::u64().unwrap_or(0) % (milliseconds / 2))
}
