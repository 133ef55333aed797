//! The database: SQLite, or PostgreSQL for several replicas. The server keeps no other state.

mod filed;
mod records;
mod writer;

pub use records::{Filing, Right, Sighting, Stored};

use crate::{Error, log};
use pilotlight_system::clock::now;
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyPool, Executor};
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use writer::Write;

const VERSION: i64 = 1;
const QUEUED_WRITES: usize = 4096;
const DAY_MILLISECONDS: i64 = 24 * 3600 * 1000;

pub struct Store {
    pool: AnyPool,
    writes: mpsc::Sender<Write>,
}

/// A node's name, address, time of report, whether its name is contested, and its summary as JSON.
pub type Row = (String, String, i64, i64, String);

impl Store {
    pub async fn open(database: &str, history_days: u16) -> Result<Self, Error> {
        sqlx::any::install_default_drivers();
        let is_postgres =
            database.starts_with("postgres://") || database.starts_with("postgresql://");
        let (url, settings) = match is_postgres {
            true => (database.to_owned(), "SET synchronous_commit = on"),
            false => {
                (sqlite_url(database)?, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            }
        };
        let options =
            AnyPoolOptions::new().max_connections(4).acquire_timeout(Duration::from_secs(10));
        let pool = options
            .after_connect(move |connection, _| {
                Box::pin(async move { connection.execute(settings).await.map(drop) })
            })
            .connect(&url)
            .await?;
        migrate(&pool, is_postgres).await?;
        prune(&pool, history_days).await?;
        let (writes, queue) = mpsc::channel(QUEUED_WRITES);
        tokio::spawn(writer::run(pool.clone(), queue));
        let pruned = pool.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(3600)).await;
                prune(&pruned, history_days)
                    .await
                    .unwrap_or_else(|error| log::event("database_error", error));
            }
        });
        Ok(Self { pool, writes })
    }

    /// Returns once the report is on disk. `None` if the database failed.
    pub async fn file(&self, filing: Filing) -> Option<Stored> {
        let (done, result) = oneshot::channel();
        self.writes.send(Write::Report(Box::new(filing), done)).await.ok()?;
        result.await.ok()
    }

    /// A boot never waits for the database, so this is dropped if the queue is full.
    pub fn note(&self, sighting: Sighting) {
        if self.writes.try_send(Write::Sighting(sighting)).is_err() {
            log::event("sighting_dropped", "the database is not keeping up");
        }
    }

    pub async fn summaries(&self) -> Result<Vec<Row>, Error> {
        Ok(sqlx::query_as("SELECT name, address, reported_at, is_contested, summary FROM nodes")
            .fetch_all(&self.pool)
            .await?)
    }

    /// Each address, with its name, time, and whether that was a boot.
    pub async fn sightings(&self) -> Result<Vec<(String, String, i64, i64)>, Error> {
        Ok(sqlx::query_as("SELECT address, name, seen_at, is_boot FROM sightings")
            .fetch_all(&self.pool)
            .await?)
    }

    pub async fn report(&self, name: &str) -> Result<Option<String>, Error> {
        Ok(sqlx::query_scalar("SELECT report FROM nodes WHERE name = $1")
            .bind(name)
            .fetch_optional(&self.pool)
            .await?)
    }

    /// The latest 100, newest first.
    pub async fn history(&self, name: &str) -> Result<Vec<(i64, String)>, Error> {
        let query = sqlx::query_as(
            "SELECT reported_at, report FROM history WHERE name = $1 ORDER BY reported_at DESC LIMIT 100",
        );
        Ok(query.bind(name).fetch_all(&self.pool).await?)
    }

    /// Returns whether there was anything to forget. The history stays.
    pub async fn forget(&self, name: &str) -> Result<bool, Error> {
        let mut rows = 0;
        for statement in [
            "DELETE FROM nodes WHERE name = $1",
            "DELETE FROM sightings WHERE name = $1 OR address = $1",
        ] {
            rows += sqlx::query(statement).bind(name).execute(&self.pool).await?.rows_affected();
        }
        Ok(rows > 0)
    }

    pub async fn is_reachable(&self) -> bool {
        self.pool.execute("SELECT version FROM pilotlight").await.is_ok()
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

/// Makes the file first, so that only its owner can read the nodes' logs.
fn sqlite_url(database: &str) -> Result<String, Error> {
    let path = database
        .strip_prefix("sqlite://")
        .or_else(|| database.strip_prefix("sqlite:"))
        .unwrap_or(database);
    let path = path.split('?').next().unwrap_or(path);
    if path.contains("://") || path.starts_with(':') {
        return Err(Error::Refused(
            "--database takes a file's path, sqlite:PATH or postgres://…".to_owned(),
        ));
    }
    let create = || {
        std::fs::File::options().create(true).append(true).mode(0o600).open(path)?;
        std::path::absolute(path)
    };
    let path = create().map_err(|error| Error::Io(format!("open {path}"), error))?;
    let parts = path.to_string_lossy();
    let parts = parts.split('/').map(|part| {
        percent_encoding::utf8_percent_encode(part, percent_encoding::NON_ALPHANUMERIC).to_string()
    });
    Ok(format!("sqlite://{}", parts.collect::<Vec<_>>().join("/")))
}

async fn migrate(pool: &AnyPool, is_postgres: bool) -> Result<(), Error> {
    let mut transaction = pool.begin().await?;
    if is_postgres {
        // Replicas may start together.
        transaction.execute("DO 'BEGIN PERFORM pg_advisory_xact_lock(7310593); END'").await?;
    }
    transaction.execute("CREATE TABLE IF NOT EXISTS pilotlight (version BIGINT NOT NULL)").await?;
    match sqlx::query_scalar::<_, i64>("SELECT version FROM pilotlight")
        .fetch_optional(&mut *transaction)
        .await?
    {
        None => {
            transaction.execute(include_str!("schema.sql")).await?;
        }
        Some(VERSION) => {}
        Some(version) => {
            return Err(Error::Refused(format!(
                "the database has version {version}, and this program knows up to {VERSION}; upgrade it"
            )));
        }
    }
    Ok(transaction.commit().await?)
}

async fn prune(pool: &AnyPool, history_days: u16) -> Result<(), Error> {
    let oldest = now() - i64::from(history_days) * DAY_MILLISECONDS;
    sqlx::query("DELETE FROM history WHERE reported_at < $1").bind(oldest).execute(pool).await?;
    Ok(())
}
