//! Reads what is known under one name.

use super::connection::{Connection, Purpose};
use super::list::{self, SELECT_SUMMARY};
use super::query::Query;
use super::{Cause, Store, StoreError, machines};
use crate::records::{Installation, MachineRecord, Progress, Standing};
use pilotlight_protocol::fleet::{History, HistoryEntry, Logs, Summary};
use pilotlight_protocol::report::{Report, Verdict};
use serde::Serialize;
use utoipa::ToSchema;

const HISTORY_ENTRIES: i64 = 100;
const INSTALLATIONS: i64 = 20;
const MACHINE_ID_TWINS: i64 = 10;

/// What the page shows of a node, besides its Report.
#[derive(Serialize, ToSchema)]
pub struct Details {
    /// `null` for a node that has been forgotten.
    summary: Option<Summary>,
    /// Some of the other nodes that have its machine id.
    same_machine_id: Vec<String>,
    /// The latest 20, the newest first.
    installations: Vec<InstallationLine>,
    /// How far its last network boot has come.
    progress: Progress,
    /// Since when a boot with `once` has led to its disk.
    installed_at: Option<i64>,
    /// When `reinstall` was asked for, until the new installation has its verdict.
    reinstall_at: Option<i64>,
}

#[derive(Serialize, ToSchema)]
pub struct InstallationLine {
    id: i64,
    standing: Standing,
    verdict: Verdict,
    detail: String,
    revision: Option<String>,
    instance_id: String,
    address: String,
    began_at: i64,
    reported_at: i64,
    has_logs: bool,
}

/// One installation under a name: that with this id, or else the one behind the name's verdict.
struct Which<'a> {
    name: &'a str,
    id: Option<i64>,
}

impl Store {
    /// With an `id`, the Report is as that installation sent it.
    pub async fn report(&self, name: &str, id: Option<i64>) -> Result<Option<Report>, Cause> {
        self.pool
            .transaction(Purpose::Read, &Which { name, id }, |database, which| {
                Box::pin(report(database, which))
            })
            .await
    }

    pub async fn logs(&self, name: &str, id: Option<i64>) -> Result<Option<Logs>, Cause> {
        self.pool
            .transaction(Purpose::Read, &Which { name, id }, |database, which| {
                Box::pin(logs(database, which))
            })
            .await
    }

    pub async fn details(&self, name: &str) -> Result<Option<Details>, Cause> {
        self.pool
            .transaction(Purpose::Read, name, |database, name| Box::pin(details(database, name)))
            .await
    }

    /// Of one name, or of the whole fleet.
    pub async fn history(&self, name: Option<&str>) -> Result<History, Cause> {
        self.pool
            .transaction(Purpose::Read, &name, |database, name| Box::pin(history(database, *name)))
            .await
    }
}

async fn summary(database: &mut Connection, name: &str) -> Result<Option<Summary>, StoreError> {
    let rows = database.run(Query::new(SELECT_SUMMARY).then("WHERE name = ?").with(name)).await?;
    rows.first().map(list::summary).transpose()
}

async fn report(
    database: &mut Connection,
    which: &Which<'_>,
) -> Result<Option<Report>, StoreError> {
    if let Some(id) = which.id {
        let report = list::stored_reports(database, vec![id]).await?.remove(&id);
        return Ok(report.filter(|report| report.node == which.name));
    }
    let Some(summary) = summary(database, which.name).await? else { return Ok(None) };
    Ok(list::reports_behind(database, &[summary]).await?.pop())
}

async fn logs(database: &mut Connection, which: &Which<'_>) -> Result<Option<Logs>, StoreError> {
    let id = match which.id {
        Some(id) => Some(id),
        None => match summary(database, which.name).await? {
            Some(summary) => summary.installation,
            None => return Ok(None),
        },
    };
    let query = Query::new(
        "SELECT logs FROM logs JOIN installations ON id = installation WHERE id = ? AND name = ?",
    );
    let rows = database.run(query.with(id).with(which.name)).await?;
    Ok(Some(Logs { logs: rows.first().map_or(Ok(Vec::new()), |row| row.json("logs"))? }))
}

async fn details(database: &mut Connection, name: &str) -> Result<Option<Details>, StoreError> {
    let summary = summary(database, name).await?;
    let mut same_machine_id = Vec::new();
    if let Some(summary) = summary.as_ref().filter(|summary| summary.shares_machine_id) {
        let query = Query::new("SELECT name FROM fleet WHERE machine_id = ? AND name <> ? LIMIT ?");
        let query = query.with(summary.machine_id.as_str()).with(name).with(MACHINE_ID_TWINS);
        for row in database.run(query).await? {
            same_machine_id.push(row.text("name")?.to_owned());
        }
        same_machine_id.sort();
    }

    let query = Query::new(
        "SELECT state FROM installations
        WHERE name = ? ORDER BY ended_at IS NULL DESC, id DESC LIMIT ?",
    );
    let mut installations = Vec::new();
    for row in database.run(query.with(name).with(INSTALLATIONS)).await? {
        let Installation { id, standing, address, began_at, reported_at, brief, has_logs, .. } =
            row.json("state")?;
        installations.push(InstallationLine {
            id,
            standing,
            verdict: brief.summary.verdict,
            detail: brief.summary.detail,
            revision: brief.summary.revision,
            instance_id: brief.instance_id,
            address,
            began_at,
            reported_at,
            has_logs,
        });
    }
    if summary.is_none() && installations.is_empty() {
        return Ok(None);
    }
    let MachineRecord { progress, installed_at, reinstall, .. } =
        machines::machine(database, name).await?;
    let reinstall_at = reinstall.map(|reinstall| reinstall.at);
    Ok(Some(Details {
        summary,
        same_machine_id,
        installations,
        progress,
        installed_at,
        reinstall_at,
    }))
}

async fn history(database: &mut Connection, name: Option<&str>) -> Result<History, StoreError> {
    let mut query = Query::new("SELECT reported_at, report FROM history");
    if let Some(name) = name {
        query = query.then("WHERE name = ?").with(name);
    }
    let query = query.then("ORDER BY reported_at DESC LIMIT ?").with(HISTORY_ENTRIES);
    let mut history = Vec::new();
    for row in database.run(query).await? {
        let (reported_at, report) = (row.integer("reported_at")?, row.json("report")?);
        history.push(HistoryEntry { reported_at, report });
    }
    Ok(History { history })
}
