//! Writes what has changed in a ledger.

use super::connection::Connection;
use super::query::{Query, Value};
use super::{ANY_FQDN, StoreError, urgency};
use crate::records::{Address, Ledger, Line};
use pilotlight_protocol::fleet::short_name;
use serde::Serialize;

const NEWCOMERS: i64 = 1000;

pub async fn ledger(database: &mut Connection, ledger: &Ledger<'_>) -> Result<(), StoreError> {
    installations(database, ledger).await?;
    lines(database, ledger).await?;
    addresses(database, ledger).await?;
    machines_and_tickets(database, ledger).await?;
    newcomers(database, ledger).await?;

    let changed = &ledger.changed;
    let mut rows = Vec::new();
    for (installation, logs) in &changed.logs {
        rows.push([(*installation).into(), (*logs).into()]);
    }
    let or_update = "ON CONFLICT (installation) DO UPDATE SET logs = excluded.logs";
    insert(database, "INSERT INTO logs", rows, or_update).await?;

    let mut rows = Vec::new();
    for entry in &changed.history {
        rows.push([entry.name.into(), ledger.now.into(), entry.report.into()]);
    }
    insert(database, "INSERT INTO history", rows, "").await?;

    let mut rows = Vec::new();
    for notification in &changed.notifications {
        let (name, attempts) = (notification.node.as_str(), 0);
        let body = json(notification)?;
        rows.push([notification.id.into(), name.into(), ledger.now.into(), attempts.into(), body]);
    }
    insert(database, "INSERT INTO notifications", rows, "").await?;

    let counters = Query::new("UPDATE pilotlight SET last_id = ?, unlistings = unlistings + ?");
    database.run(counters.with(ledger.last_id).with(i64::from(changed.has_unlisted))).await?;
    Ok(())
}

async fn installations(database: &mut Connection, ledger: &Ledger<'_>) -> Result<(), StoreError> {
    let mut rows = Vec::new();
    for id in &ledger.changed.installations {
        let Some(installation) = ledger.installations.get(id) else { continue };
        rows.push([
            (*id).into(),
            installation.name().into(),
            installation.key_hash.as_str().into(),
            installation.standing.ended_at().into(),
            json(installation)?,
            ledger.changed.reports.get(id).copied().unwrap_or_default().into(),
        ]);
    }
    // When only its standing changes, an installation keeps its Report.
    let or_update = "ON CONFLICT (id) DO UPDATE SET
        name = excluded.name, ended_at = excluded.ended_at, state = excluded.state,
        report = CASE WHEN excluded.report = '' THEN installations.report ELSE excluded.report END";
    insert(database, "INSERT INTO installations", rows, or_update).await
}

async fn lines(database: &mut Connection, ledger: &Ledger<'_>) -> Result<(), StoreError> {
    let (mut rows, mut gone) = (Vec::new(), Vec::new());
    for (name, line) in &ledger.changed.lines {
        let Some(Line { summary, cause, search, report_bytes }) = line else {
            gone.push(name.as_str());
            continue;
        };
        rows.push([
            name.as_str().into(),
            short_name(name).into(),
            if summary.is_contested { ANY_FQDN.into() } else { summary.fqdn.as_deref().into() },
            urgency(summary.verdict).into(),
            cause.as_str().into(),
            summary.revision.as_deref().into(),
            Some(summary.machine_id.as_str()).filter(|id| !id.is_empty()).into(),
            summary.address.as_deref().into(),
            summary.reported_at.into(),
            summary.waiting_since.into(),
            i64::from(summary.is_listed).into(),
            i64::try_from(*report_bytes).unwrap_or(i64::MAX).into(),
            search.as_str().into(),
            json(summary)?,
            json(&ledger.nodes.get(name))?,
        ]);
    }
    let or_update = "ON CONFLICT (name) DO UPDATE SET
        fqdn = excluded.fqdn, urgency = excluded.urgency, cause = excluded.cause,
        revision = excluded.revision, machine_id = excluded.machine_id, address = excluded.address,
        reported_at = excluded.reported_at, waiting_since = excluded.waiting_since,
        is_listed = excluded.is_listed, report_bytes = excluded.report_bytes,
        search = excluded.search, summary = excluded.summary, state = excluded.state";
    insert(database, "INSERT INTO fleet", rows, or_update).await?;
    delete(database, "DELETE FROM fleet WHERE name IN", gone).await
}

async fn addresses(database: &mut Connection, ledger: &Ledger<'_>) -> Result<(), StoreError> {
    let (mut rows, mut gone) = (Vec::new(), Vec::new());
    for text in &ledger.changed.addresses {
        match ledger.addresses.get(text).filter(|address| **address != Address::default()) {
            Some(address) => {
                rows.push([text.as_str().into(), address.booting_node().into(), json(address)?]);
            }
            None => gone.push(text.as_str()),
        }
    }
    let or_update = "ON CONFLICT (address) DO UPDATE SET
        booting_node = excluded.booting_node, state = excluded.state";
    insert(database, "INSERT INTO addresses", rows, or_update).await?;
    delete(database, "DELETE FROM addresses WHERE address IN", gone).await
}

async fn machines_and_tickets(
    database: &mut Connection,
    ledger: &Ledger<'_>,
) -> Result<(), StoreError> {
    let mut rows = Vec::new();
    for name in &ledger.changed.machines {
        rows.push([name.as_str().into(), json(&ledger.machines.get(name))?]);
    }
    let or_update = "ON CONFLICT (name) DO UPDATE SET state = excluded.state";
    insert(database, "INSERT INTO machines", rows, or_update).await?;

    let mut rows = Vec::new();
    for build_id in &ledger.changed.tickets {
        rows.push([build_id.as_str().into(), json(&ledger.tickets.get(build_id))?]);
    }
    let or_update = "ON CONFLICT (build_id) DO UPDATE SET state = excluded.state";
    insert(database, "INSERT INTO tickets", rows, or_update).await
}

/// Anyone can make one up, so only the latest are kept.
async fn newcomers(database: &mut Connection, ledger: &Ledger<'_>) -> Result<(), StoreError> {
    if ledger.changed.newcomers.is_empty() {
        return Ok(());
    }
    let mut rows = Vec::new();
    for (id, newcomer) in &ledger.changed.newcomers {
        rows.push([(*id).into(), newcomer.seen_at.into(), json(newcomer)?]);
    }
    let or_update =
        "ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, state = excluded.state";
    insert(database, "INSERT INTO newcomers", rows, or_update).await?;
    let older = Query::new(
        "DELETE FROM newcomers WHERE id NOT IN (SELECT id FROM newcomers ORDER BY seen_at DESC LIMIT ?)",
    );
    database.run(older.with(NEWCOMERS)).await.map(drop)
}

fn json(value: &impl Serialize) -> Result<Value, StoreError> {
    Ok(Value::Text(Some(serde_json::to_string(value)?)))
}

async fn insert<const N: usize>(
    database: &mut Connection,
    start: &'static str,
    rows: Vec<[Value; N]>,
    end: &'static str,
) -> Result<(), StoreError> {
    if !rows.is_empty() {
        database.run(Query::new(start).rows(rows).then(end)).await?;
    }
    Ok(())
}

async fn delete(
    database: &mut Connection,
    start: &'static str,
    keys: Vec<&str>,
) -> Result<(), StoreError> {
    if !keys.is_empty() {
        database.run(Query::new(start).list(keys)).await?;
    }
    Ok(())
}
