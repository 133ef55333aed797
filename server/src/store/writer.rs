//! The one task that writes. Whatever has queued up while a commit was syncing shares the next one.

use super::filed::Filed;
use super::records::{Filing, Right, Sighting, Stored};
use crate::log;
use pilotlight_system::clock::now;
use sqlx::{AnyConnection, AnyPool};
use tokio::sync::{mpsc, oneshot};

const BATCH: usize = 256;

pub enum Write {
    Report(Box<Filing>, oneshot::Sender<Stored>),
    Sighting(Sighting),
}

pub async fn run(pool: AnyPool, mut queue: mpsc::Receiver<Write>) {
    let mut batch = Vec::new();
    while queue.recv_many(&mut batch, BATCH).await > 0 {
        // Two replicas' batches can deadlock, which PostgreSQL ends by failing one of them.
        let mut results = commit(&pool, &batch).await;
        if results.is_err() {
            results = commit(&pool, &batch).await;
        }
        let results =
            results.inspect_err(|error| log::event("database_error", error)).unwrap_or_default();
        let waiting = batch
            .drain(..)
            .filter_map(|write| if let Write::Report(_, done) = write { Some(done) } else { None });
        for (done, result) in waiting.zip(results) {
            // A client that has left will send its report again.
            let _ = done.send(result);
        }
    }
}

async fn commit(pool: &AnyPool, batch: &[Write]) -> sqlx::Result<Vec<Stored>> {
    let mut transaction = pool.begin().await?;
    let mut results = Vec::new();
    let mut filed = Filed::default();
    for write in batch {
        match write {
            Write::Report(filing, _) => {
                if !filed.has_room_for(filing) {
                    filed.follow_up(&mut transaction).await?;
                }
                let stored = file(filing, &mut transaction).await?;
                if stored == Stored::Yes {
                    filed.add(filing);
                }
                results.push(stored);
            }
            Write::Sighting(sighting) => {
                filed.follow_up(&mut transaction).await?;
                note(sighting, &mut transaction).await?;
            }
        }
    }
    filed.follow_up(&mut transaction).await?;
    transaction.commit().await?;
    Ok(results)
}

/// Each decision is made inside one statement, so that replicas cannot race.
async fn file(filing: &Filing, database: &mut AnyConnection) -> sqlx::Result<Stored> {
    const UPDATE: &str =
        "UPDATE nodes SET sequence = $3, address = $4, reported_at = $5, is_contested = 0, summary = $6, report = $7
        WHERE name = $1 AND key_hash = $2 AND sequence < $3 AND $8 = 0";
    const UPSERT: &str = "INSERT INTO nodes VALUES ($1, $2, '', $3, $4, $5, 0, $6, $7) ON CONFLICT (name) DO UPDATE SET
        earlier_key_hash = CASE WHEN nodes.key_hash = $2 THEN nodes.earlier_key_hash ELSE nodes.key_hash END,
        key_hash = $2, sequence = $3, address = $4, reported_at = $5, is_contested = 0, summary = $6, report = $7
        WHERE CASE WHEN nodes.key_hash = $2 THEN nodes.sequence < $3 ELSE $8 = 1 AND nodes.earlier_key_hash <> $2 END";
    let Filing { name, key_hash, sequence, address, right, summary, report, .. } = filing;
    let time = now();
    let query = sqlx::query(if *right == Right::Nothing { UPDATE } else { UPSERT })
        .bind(name)
        .bind(key_hash)
        .bind(sequence)
        .bind(address);
    let query =
        query.bind(time).bind(summary).bind(report).bind(i64::from(*right == Right::Replace));
    if query.execute(&mut *database).await?.rows_affected() == 0 {
        let keys = sqlx::query_as::<_, (String, String)>(
            "SELECT key_hash, earlier_key_hash FROM nodes WHERE name = $1",
        );
        return Ok(match keys.bind(name).fetch_optional(&mut *database).await? {
            Some((key, earlier)) if key == *key_hash || earlier == *key_hash => Stored::Superseded,
            Some(_) if *right != Right::Nothing => {
                let contest = sqlx::query("UPDATE nodes SET is_contested = 1 WHERE name = $1");
                contest.bind(name).execute(database).await?;
                Stored::NameTaken
            }
            _ => Stored::NotEnrolled,
        });
    }
    Ok(Stored::Yes)
}

/// The first sighting keeps its time, so a node that reboots in a loop still falls silent.
async fn note(sighting: &Sighting, database: &mut AnyConnection) -> sqlx::Result<()> {
    let statement = "INSERT INTO sightings VALUES ($1, $2, $3, $4) ON CONFLICT (address) DO UPDATE SET name = $2, seen_at = $3, is_boot = $4
        WHERE sightings.is_boot < $4 OR sightings.name <> $2";
    sqlx::query(statement)
        .bind(&sighting.address)
        .bind(&sighting.name)
        .bind(now())
        .bind(i64::from(sighting.is_boot))
        .execute(database)
        .await
        .map(drop)
}
