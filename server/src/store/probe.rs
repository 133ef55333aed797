//! Finds out whether a report could be stored, by storing one and taking it back.

use super::connection::{Connection, Purpose};
use super::query::Query;
use super::{Cause, Store, StoreError, load, save};
use crate::records::{Arrival, Brief, Change, Right, Rules};
use pilotlight_protocol::fleet::Summary;
use pilotlight_protocol::report::Verdict;
use pilotlight_system::digest::sha256;
use std::time::Duration;
use tokio::time::Instant;

/// No node can have this name, key or address.
const NAME: &str = "(probe)";
/// The Report is made of this many digests: 32 KiB that do not compress to nothing.
const DIGESTS: u32 = 512;
/// Anyone can ask whether we are ready, and each probe is a synced write.
const BETWEEN_PROBES: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub struct Probe {
    began: Instant,
    result: Result<(), Cause>,
}

impl Store {
    /// Whether all that has come is stored, and a report could be stored now.
    /// Callers that come together share one probe.
    pub async fn probe(&self) -> Result<(), Cause> {
        let asked = Instant::now();
        let mut last = self.last_probe.lock().await;
        if let Some(probe) = *last {
            if probe.began >= asked {
                return probe.result;
            }
            tokio::time::sleep_until(probe.began + BETWEEN_PROBES).await;
        }
        let began = Instant::now();
        let mut result = self.catch_up().await;
        if result.is_ok() {
            let probe =
                self.pool.transaction(Purpose::Write, &self.pool.rules, |database, rules| {
                    Box::pin(run(database, rules))
                });
            result = probe.await;
        }
        *last = Some(Probe { began, result });
        result
    }
}

/// It takes the path of a real report, so it needs the same rights, locks and room.
async fn run(database: &mut Connection, rules: &Rules) -> Result<(), StoreError> {
    let report = Summary::unheard(NAME, Verdict::Succeeded, "").as_report();
    let change = Change::Report(Box::new(Arrival {
        key_hash: NAME.to_owned(),
        sequence: 1,
        boot: None,
        address: NAME.to_owned(),
        other_addresses: Vec::new(),
        unknown_profile: None,
        has_repairs: false,
        right: Right::Enrol,
        ticket: None,
        brief: Brief::of(&report, 0),
        digest: String::new(),
        report: (0..DIGESTS).map(|number| sha256(&number.to_le_bytes())).collect(),
        logs: Some(String::new()),
    }));
    let mut ledger = load::ledger(database, load::Wanted::by([&change]), *rules).await?;
    let last_id = ledger.last_id;
    ledger.apply(&change);
    ledger.last_id = last_id;
    save::ledger(database, &ledger).await?;
    for statement in [
        "DELETE FROM logs WHERE installation IN (SELECT id FROM installations WHERE name = ?)",
        "DELETE FROM installations WHERE name = ?",
        "DELETE FROM fleet WHERE name = ?",
        "DELETE FROM machines WHERE name = ?",
        "DELETE FROM addresses WHERE address = ?",
        "DELETE FROM history WHERE name = ?",
        "DELETE FROM notifications WHERE name = ?",
    ] {
        database.run(Query::new(statement).with(NAME)).await?;
    }
    Ok(())
}
