//! Counts the fleet: by verdict, by cause and by revision.

use super::connection::{Connection, Purpose, Row};
use super::query::Query;
use super::{Cause, Store, StoreError, urgency};
use pilotlight_protocol::report::Verdict;
use pilotlight_system::clock::now;
use serde::Serialize;
use utoipa::ToSchema;

const PROBLEMS: i64 = 20;
const REVISIONS: i64 = 5;

#[derive(Serialize, ToSchema)]
pub struct Overview {
    /// The server's time, against which a page with a wrong clock can still tell ages.
    now: i64,
    silent_after_ms: u64,
    verdicts: Vec<Count>,
    /// The 20 most urgent and most common.
    problems: Vec<Problem>,
    /// Five: first those that several nodes have, and of them the last to be reported.
    revisions: Vec<Rollout>,
}

#[derive(Serialize, ToSchema)]
pub struct Count {
    pub verdict: Verdict,
    pub nodes: i64,
}

/// Nodes that have the same problem.
#[derive(Serialize, ToSchema)]
pub struct Problem {
    verdict: Verdict,
    cause: String,
    nodes: i64,
    /// The first of them by name.
    example: String,
}

#[derive(Serialize, ToSchema)]
pub struct Rollout {
    revision: String,
    verdicts: Vec<Count>,
}

impl Store {
    /// One for each verdict, the most urgent first.
    pub async fn counts(&self) -> Result<Vec<Count>, Cause> {
        self.pool
            .transaction(Purpose::Read, &(), |database, ()| Box::pin(counts(database, None)))
            .await
    }

    pub async fn overview(&self) -> Result<Overview, Cause> {
        let silent_after_ms = self.pool.rules.silent_after.as_millis() as u64;
        self.pool
            .transaction(Purpose::Read, &(), |database, ()| {
                Box::pin(async move {
                    Ok(Overview {
                        now: now(),
                        silent_after_ms,
                        verdicts: counts(database, None).await?,
                        problems: problems(database).await?,
                        revisions: revisions(database).await?,
                    })
                })
            })
            .await
    }
}

fn verdict(row: &Row) -> Result<Verdict, StoreError> {
    let stored = row.integer("urgency")?;
    let known = Verdict::BY_URGENCY.into_iter().find(|verdict| urgency(*verdict) == stored);
    Ok(known.unwrap_or(Verdict::Failed))
}

async fn counts(
    database: &mut Connection,
    revision: Option<&str>,
) -> Result<Vec<Count>, StoreError> {
    let mut query = Query::new("SELECT urgency, COUNT(*) AS nodes FROM fleet");
    if let Some(revision) = revision {
        query = query.then("WHERE revision = ?").with(revision);
    }
    let mut counts = Vec::from(Verdict::BY_URGENCY.map(|verdict| Count { verdict, nodes: 0 }));
    for row in database.run(query.then("GROUP BY urgency")).await? {
        let verdict = verdict(&row)?;
        if let Some(count) = counts.iter_mut().find(|count| count.verdict == verdict) {
            count.nodes = row.integer("nodes")?;
        }
    }
    Ok(counts)
}

async fn problems(database: &mut Connection) -> Result<Vec<Problem>, StoreError> {
    let query = Query::new(
        "SELECT urgency, cause, COUNT(*) AS nodes, MIN(name) AS example FROM fleet WHERE urgency < ?
        GROUP BY urgency, cause ORDER BY urgency, nodes DESC, example LIMIT ?",
    );
    let mut problems = Vec::new();
    for row in database.run(query.with(urgency(Verdict::Running)).with(PROBLEMS)).await? {
        problems.push(Problem {
            verdict: verdict(&row)?,
            cause: row.text("cause")?.to_owned(),
            nodes: row.integer("nodes")?,
            example: row.text("example")?.to_owned(),
        });
    }
    Ok(problems)
}

async fn revisions(database: &mut Connection) -> Result<Vec<Rollout>, StoreError> {
    let query = Query::new(
        "SELECT revision FROM fleet WHERE revision IS NOT NULL GROUP BY revision
        ORDER BY COUNT(*) > 1 DESC, MAX(reported_at) DESC, revision LIMIT ?",
    );
    let mut rollouts = Vec::new();
    for row in database.run(query.with(REVISIONS)).await? {
        let revision = row.text("revision")?;
        let verdicts = counts(database, Some(revision)).await?;
        rollouts.push(Rollout { revision: revision.to_owned(), verdicts });
    }
    Ok(rollouts)
}
