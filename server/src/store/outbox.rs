//! The notifications that the webhook has yet to take. Each is stored in the same transaction as the
//! verdict that it tells of.

use super::connection::{Connection, Purpose};
use super::query::Query;
use super::{Cause, Store, StoreError, load};
use pilotlight_system::clock::now;

pub struct Pending {
    pub id: i64,
    /// Before this one.
    pub attempts: i64,
    pub body: String,
}

pub struct Attempt {
    pub id: i64,
    /// `None` if it was delivered.
    pub again_at: Option<i64>,
}

struct Claim {
    most: i64,
    until: i64,
}

impl Store {
    /// Takes some notifications that are due. No other replica takes them before `until`, when they are
    /// due again, in case this one has died.
    pub async fn claim_notifications(&self, most: i64, until: i64) -> Result<Vec<Pending>, Cause> {
        // Mostly there is none, and looking needs no lock.
        let any =
            self.pool.transaction(Purpose::Read, &(), |database, ()| Box::pin(due(database, 1)));
        if any.await?.is_empty() {
            return Ok(Vec::new());
        }
        self.pool
            .transaction(Purpose::Write, &Claim { most, until }, |database, claim| {
                Box::pin(async move {
                    load::lock(database).await?;
                    let claimed = due(database, claim.most).await?;
                    if !claimed.is_empty() {
                        let query = Query::new(
                            "UPDATE notifications SET due_at = ?, attempts = attempts + 1 WHERE id IN",
                        );
                        let ids: Vec<i64> = claimed.iter().map(|pending| pending.id).collect();
                        database.run(query.with(claim.until).list(ids)).await?;
                    }
                    Ok(claimed)
                })
            })
            .await
    }

    pub async fn settle_notifications(&self, attempts: &[Attempt]) -> Result<(), Cause> {
        self.pool
            .transaction(Purpose::Write, attempts, |database, attempts| {
                Box::pin(async move {
                    for Attempt { id, again_at } in attempts {
                        let query = match again_at {
                            Some(at) => Query::new("UPDATE notifications SET due_at = ?").with(*at),
                            None => Query::new("DELETE FROM notifications"),
                        };
                        database.run(query.then("WHERE id = ?").with(*id)).await?;
                    }
                    Ok(())
                })
            })
            .await
    }

    pub async fn count_notifications(&self) -> Result<i64, Cause> {
        self.pool
            .transaction(Purpose::Read, &(), |database, ()| {
                Box::pin(async move {
                    let query = Query::new("SELECT COUNT(*) AS pending FROM notifications");
                    database.one(query).await?.integer("pending")
                })
            })
            .await
    }
}

/// Only a node's oldest is ever due, so that its `succeeded` cannot overtake its `failed`.
async fn due(database: &mut Connection, most: i64) -> Result<Vec<Pending>, StoreError> {
    let query = Query::new(
        "SELECT id, attempts, body FROM notifications WHERE due_at <= ? AND NOT EXISTS
            (SELECT 1 FROM notifications AS older
            WHERE older.name = notifications.name AND older.id < notifications.id)
        ORDER BY due_at, id LIMIT ?",
    );
    let mut due = Vec::new();
    for row in database.run(query.with(now()).with(most)).await? {
        due.push(Pending {
            id: row.integer("id")?,
            attempts: row.integer("attempts")?,
            body: row.text("body")?.to_owned(),
        });
    }
    Ok(due)
}
