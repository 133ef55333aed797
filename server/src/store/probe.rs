//! Finds out whether a report could be stored, by storing one and taking it back.

use super::connection::Connection;
use super::query::Query;
use super::{StoreError, load, save};
use crate::records::{Arrival, Brief, Change, Right, Rules};
use pilotlight_protocol::fleet::Summary;
use pilotlight_protocol::report::Verdict;
use pilotlight_system::digest::sha256;

/// No node can have this name, key or address.
const NAME: &str = "(probe)";
/// The Report is made of this many digests: 32 KiB that do not compress to nothing.
const DIGESTS: u32 = 512;

/// It takes the path of a real report, so it needs the same rights, locks and room.
pub async fn run(database: &mut Connection, rules: &Rules) -> Result<(), StoreError> {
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
