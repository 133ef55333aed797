//! What the background tasks ask of the database. Each call does a bounded piece of the work, so that
//! reports get their turn in between.

use super::connection::{Connection, Purpose};
use super::query::Query;
use super::{Cause, Store, StoreError, urgency};
use pilotlight_protocol::report::Verdict;
use pilotlight_system::clock::now;

const AT_A_TIME: i64 = 500;
const LISTED_AT_A_TIME: i64 = 5000;

impl Store {
    /// Some of the nodes whose time to report has run out.
    pub async fn newly_silent(&self) -> Result<Vec<String>, Cause> {
        let select = "SELECT name FROM fleet WHERE urgency = ? AND waiting_since < ? LIMIT ?";
        self.by_wait(select, Verdict::Running).await
    }

    /// Some of the nodes that are silent only by a shorter `--silent-after` than today's.
    pub async fn silent_too_early(&self) -> Result<Vec<String>, Cause> {
        let select = "SELECT name FROM fleet WHERE urgency = ? AND waiting_since >= ? LIMIT ?";
        self.by_wait(select, Verdict::Silent).await
    }

    async fn by_wait(&self, select: &'static str, verdict: Verdict) -> Result<Vec<String>, Cause> {
        let overdue_before = self.pool.rules.overdue_before(now());
        self.pool
            .transaction(Purpose::Read, &(), |database, ()| {
                let query = Query::new(select).with(urgency(verdict)).with(overdue_before);
                Box::pin(names(database, query.with(AT_A_TIME)))
            })
            .await
    }

    /// The next names that are on record as being in the inventory, in the order of their bytes.
    pub async fn listed_after(&self, after: &str) -> Result<Vec<String>, Cause> {
        self.pool
            .transaction(Purpose::Read, after, |database, after| {
                let query = Query::new(
                    "SELECT name FROM fleet WHERE is_listed = 1 AND name > ? ORDER BY name LIMIT ?",
                );
                Box::pin(names(database, query.with(after).with(LISTED_AT_A_TIME)))
            })
            .await
    }

    /// How often any replica has taken names off that list.
    pub async fn unlistings(&self) -> Result<i64, Cause> {
        self.pool
            .transaction(Purpose::Read, &(), |database, ()| {
                Box::pin(async move {
                    let query = Query::new("SELECT unlistings FROM pilotlight");
                    database.one(query).await?.integer("unlistings")
                })
            })
            .await
    }

    /// Deletes the verdicts from before `oldest`, and the installations that ended before it.
    pub async fn prune(&self, oldest: i64) -> Result<(), Cause> {
        loop {
            let piece = self.pool.transaction(Purpose::Write, &oldest, |database, oldest| {
                Box::pin(prune_some(database, *oldest))
            });
            if piece.await? == 0 {
                return Ok(());
            }
        }
    }
}

async fn names(database: &mut Connection, query: Query) -> Result<Vec<String>, StoreError> {
    let mut names = Vec::new();
    for row in database.run(query).await? {
        names.push(row.text("name")?.to_owned());
    }
    Ok(names)
}

/// Returns how many rows it deleted.
async fn prune_some(database: &mut Connection, oldest: i64) -> Result<usize, StoreError> {
    let verdicts = Query::new(
        "DELETE FROM history WHERE reported_at IN
            (SELECT reported_at FROM history WHERE reported_at < ? ORDER BY reported_at LIMIT ?)
        RETURNING reported_at",
    );
    let verdicts = database.run(verdicts.with(oldest).with(AT_A_TIME)).await?;
    let ended = Query::new(
        "DELETE FROM installations WHERE ended_at < ? AND id IN
            (SELECT id FROM installations WHERE ended_at < ? LIMIT ?)
        RETURNING id",
    );
    let mut ids = Vec::new();
    for row in database.run(ended.with(oldest).with(oldest).with(AT_A_TIME)).await? {
        ids.push(row.integer("id")?);
    }
    let deleted = verdicts.len() + ids.len();
    if !ids.is_empty() {
        database.run(Query::new("DELETE FROM logs WHERE installation IN").list(ids)).await?;
    }
    Ok(deleted)
}
