//! Moves version 1's one record for each name into today's tables.

use super::connection::{Connection, Row};
use super::query::Query;
use super::{StoreError, load, save};
use crate::records::{Brief, Change, Fetch, Installation, Ledger, Rules, Stage, Standing};
use pilotlight_protocol::fleet::Summary;
use pilotlight_protocol::report::{Report, Verdict};
use pilotlight_protocol::versioned::Versioned;

const AT_A_TIME: i64 = 200;

/// A replica of the first release may still run, and must acknowledge nothing that the import misses.
pub async fn stop_its_writers(database: &mut Connection) -> Result<(), StoreError> {
    if database.is_postgres() {
        database.script("LOCK TABLE nodes, sightings, history").await?;
    }
    Ok(())
}

pub async fn import(database: &mut Connection, rules: Rules) -> Result<(), StoreError> {
    // None of these verdicts is news.
    let rules = Rules { has_webhook: false, ..rules };
    import_nodes(database, rules).await?;
    import_sightings(database, rules).await?;
    database.script("DROP TABLE nodes; DROP TABLE sightings").await
}

async fn import_nodes(database: &mut Connection, rules: Rules) -> Result<(), StoreError> {
    let mut after = String::new();
    loop {
        let query = Query::new("SELECT * FROM nodes WHERE name > ? ORDER BY name LIMIT ?");
        let rows = database.run(query.with(after.as_str()).with(AT_A_TIME)).await?;
        let Some(last) = rows.last() else { return Ok(()) };
        last.text("name")?.clone_into(&mut after);

        let mut wanted = load::Wanted::default();
        for row in &rows {
            wanted.addresses.insert(row.text("address")?.to_owned());
        }
        let mut ledger = load::ledger(database, wanted, rules).await?;
        for row in &rows {
            add_node(row, &mut ledger)?;
        }
        save::ledger(database, &ledger).await?;
    }
}

fn add_node<'a>(row: &'a Row, ledger: &mut Ledger<'a>) -> Result<(), StoreError> {
    let (name, address, json) = (row.text("name")?, row.text("address")?, row.text("report")?);
    let at = row.integer("reported_at")?;
    let brief = Brief::of(&Report::from_json(json.as_bytes())?, json.len());
    // Of these two, version 1 knew only that they exist.
    let unknown = Summary::unheard(name, Verdict::Silent, "its Report was not kept").as_report();
    let earlier_key_hash = row.text("earlier_key_hash")?;
    if !earlier_key_hash.is_empty() {
        let (id, standing) = (ledger.next_id(), Standing::Replaced { at });
        let earlier = Installation::new(id, earlier_key_hash, standing, Brief::of(&unknown, 0), at);
        ledger.add(earlier);
    }

    let id = ledger.next_id();
    ledger.add(Installation {
        sequence: u32::try_from(row.integer("sequence")?).unwrap_or(u32::MAX),
        address: address.to_owned(),
        has_had_verdict: brief.is_settled,
        ..Installation::new(id, row.text("key_hash")?, Standing::Current, brief, at)
    });
    ledger.changed.reports.insert(id, json);
    if row.integer("is_contested")? != 0 {
        let id = ledger.next_id();
        ledger.add(Installation::new(id, "", Standing::Twin, Brief::of(&unknown, 0), at));
    }
    ledger.change_address(address, |address| address.answer(name, 0, at));
    ledger.change_machine(name, |machine| machine.installed_at = Some(at));
    ledger.review(name);
    Ok(())
}

async fn import_sightings(database: &mut Connection, rules: Rules) -> Result<(), StoreError> {
    let mut after = String::new();
    loop {
        let query =
            Query::new("SELECT * FROM sightings WHERE address > ? ORDER BY address LIMIT ?");
        let rows = database.run(query.with(after.as_str()).with(AT_A_TIME)).await?;
        let Some(last) = rows.last() else { return Ok(()) };
        last.text("address")?.clone_into(&mut after);

        let mut fetches = Vec::new();
        for row in &rows {
            let name = row.text("name")?;
            fetches.push(Change::Fetch {
                address: row.text("address")?.to_owned(),
                name: (!name.is_empty()).then(|| name.to_owned()),
                fetch: Fetch {
                    at: row.integer("seen_at")?,
                    is_boot: row.integer("is_boot")? != 0,
                    unknown_profile: None,
                    stage: Stage::Seed,
                },
            });
        }
        let mut ledger = load::ledger(database, load::Wanted::by(&fetches), rules).await?;
        for fetch in &fetches {
            ledger.apply(fetch);
        }
        save::ledger(database, &ledger).await?;
    }
}
