//! Filters, searches and pages the fleet.

use super::connection::{Connection, Purpose, Row};
use super::query::Query;
use super::{ANY_FQDN, Cause, Store, StoreError, urgency};
use crate::records::as_served;
use pilotlight_protocol::fleet::{Fleet, Summary, short_name};
use pilotlight_protocol::report::{Report, Verdict};
use pilotlight_protocol::versioned::Versioned;
use std::collections::HashMap;

/// A page of Reports ends once it has this many bytes of them.
const PAGE_BYTES: i64 = 2 << 20;

/// Two things about a node depend on other rows, and so are looked up when it is read.
pub const SELECT_SUMMARY: &str = "SELECT summary, report_bytes,
    CAST(CASE WHEN EXISTS (SELECT 1 FROM fleet AS other
        WHERE other.machine_id = fleet.machine_id AND other.name <> fleet.name)
        THEN 1 ELSE 0 END AS BIGINT) AS shares_machine_id,
    CAST(CASE WHEN (SELECT booting_node FROM addresses WHERE addresses.address = fleet.address)
        = fleet.name THEN 1 ELSE 0 END AS BIGINT) AS may_be_booting
    FROM fleet";

/// A node has to match all that is given.
#[derive(Clone, Default)]
pub struct Filter {
    pub verdict: Option<Verdict>,
    pub cause: Option<String>,
    pub revision: Option<String>,
    /// Each is somewhere in its name, addresses, ids or problems.
    pub words: Vec<String>,
    /// Its name is one of these, whatever the domain of either.
    pub names: Vec<String>,
    /// Its name matches this, with `*` and `?`, with its domain or without.
    pub pattern: Option<String>,
    pub order: Order,
    pub after: Option<String>,
    pub offset: u32,
    pub limit: u32,
    pub wants_total: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Name,
    Urgency,
}

impl Filter {
    fn narrow(&self, mut query: Query) -> Query {
        query = query.then("WHERE 1 = 1");
        if let Some(verdict) = self.verdict {
            query = query.then("AND urgency = ?").with(urgency(verdict));
        }
        if let Some(cause) = &self.cause {
            query = query.then("AND cause = ?").with(cause.as_str());
        }
        if let Some(revision) = &self.revision {
            query = query.then("AND revision = ?").with(revision.as_str());
        }
        for word in &self.words {
            let anywhere = format!("%{}%", literal(&word.to_lowercase()));
            query = query.then("AND search LIKE ? ESCAPE '!'").with(anywhere.as_str());
        }
        if !self.names.is_empty() {
            query = query
                .then("AND short_name IN")
                .list(self.names.iter().map(|name| short_name(name)));
        }
        if let Some(pattern) = &self.pattern {
            // The range lets the index pass over the names that start differently.
            let start = pattern.split(['*', '?', '.']).next().unwrap_or_default();
            let end = format!("{start}~");
            query =
                query.then("AND short_name >= ? AND short_name < ?").with(start).with(end.as_str());
            let like = literal(pattern).replace('*', "%").replace('?', "_");
            query = query.then(
                "AND (name LIKE ? ESCAPE '!' OR short_name LIKE ? ESCAPE '!' OR fqdn LIKE ? ESCAPE '!' OR fqdn = ?)",
            );
            query =
                query.with(like.as_str()).with(like.as_str()).with(like.as_str()).with(ANY_FQDN);
        }
        query
    }
}

/// For `LIKE`, with `!` as its escape.
fn literal(text: &str) -> String {
    text.replace('!', "!!").replace('%', "!%").replace('_', "!_")
}

impl Store {
    pub async fn summaries(&self, filter: &Filter) -> Result<Fleet<Summary>, Cause> {
        self.pool
            .transaction(Purpose::Read, filter, |database, filter| {
                Box::pin(page(database, filter, i64::MAX))
            })
            .await
    }

    pub async fn reports(&self, filter: &Filter) -> Result<Fleet<Report>, Cause> {
        self.pool
            .transaction(Purpose::Read, filter, |database, filter| {
                Box::pin(async move {
                    let Fleet { nodes, next, total, warning } =
                        page(database, filter, PAGE_BYTES).await?;
                    Ok(Fleet {
                        nodes: reports_behind(database, &nodes).await?,
                        next,
                        total,
                        warning,
                    })
                })
            })
            .await
    }
}

async fn page(
    database: &mut Connection,
    filter: &Filter,
    most_report_bytes: i64,
) -> Result<Fleet<Summary>, StoreError> {
    let mut query = filter.narrow(Query::new(SELECT_SUMMARY));
    if let Some(after) = &filter.after {
        query = query.then("AND name > ?").with(after.as_str());
    }
    query = query.then(match filter.order {
        // Given a choice, the database may walk all the names in order, to save itself a small sort.
        Order::Name if !filter.names.is_empty() => "ORDER BY name || ''",
        Order::Name => "ORDER BY name",
        Order::Urgency => "ORDER BY urgency, name",
    });
    // One more tells whether there is another page.
    let (limit, offset) = (i64::from(filter.limit) + 1, i64::from(filter.offset));
    let rows = database.run(query.then("LIMIT ? OFFSET ?").with(limit).with(offset)).await?;

    let (mut nodes, mut report_bytes) = (Vec::new(), 0);
    for row in rows.iter().take(filter.limit as usize) {
        nodes.push(summary(row)?);
        report_bytes += row.integer("report_bytes")?;
        if report_bytes >= most_report_bytes {
            break;
        }
    }
    let has_next = nodes.len() < rows.len() && filter.order == Order::Name;
    let next = nodes.last().filter(|_| has_next).map(|last| last.node.clone());
    let mut total = None;
    if filter.wants_total {
        let count = filter.narrow(Query::new("SELECT COUNT(*) AS total FROM fleet"));
        total = Some(database.one(count).await?.integer("total")?);
    }
    Ok(Fleet { nodes, next, total, warning: None })
}

pub fn summary(row: &Row) -> Result<Summary, StoreError> {
    Ok(Summary {
        shares_machine_id: row.integer("shares_machine_id")? != 0,
        may_be_booting: row.integer("may_be_booting")? != 0,
        ..row.json("summary")?
    })
}

pub async fn reports_behind(
    database: &mut Connection,
    summaries: &[Summary],
) -> Result<Vec<Report>, StoreError> {
    let ids: Vec<i64> = summaries.iter().filter_map(|summary| summary.installation).collect();
    let mut own = stored_reports(database, ids).await?;
    let mut reports = Vec::new();
    for summary in summaries {
        reports.push(as_served(summary, summary.installation.and_then(|id| own.remove(&id))));
    }
    Ok(reports)
}

/// By installation.
pub async fn stored_reports(
    database: &mut Connection,
    ids: Vec<i64>,
) -> Result<HashMap<i64, Report>, StoreError> {
    let mut reports = HashMap::new();
    if !ids.is_empty() {
        let query = Query::new("SELECT id, report FROM installations WHERE report <> '' AND id IN");
        for row in database.run(query.list(ids)).await? {
            reports.insert(row.integer("id")?, Report::from_json(row.text("report")?.as_bytes())?);
        }
    }
    Ok(reports)
}
