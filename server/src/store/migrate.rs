//! Brings a database up to this program's version, in one transaction.
//!
//! sqlx's own migrator does not fit. It creates a table and holds a session's lock at every start, which
//! neither a role with rights on the tables alone nor PgBouncer allows.

use super::connection::{Connection, Purpose};
use super::query::Query;
use super::{Cause, StoreError, version_1};
use crate::records::Rules;
use tracing::info;

/// Each takes the database from the version before to its own. A released one is never edited.
const MIGRATIONS: [&str; 2] = [include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];
pub const VERSION: i64 = MIGRATIONS.len() as i64;

/// A database that is up to date is only read.
pub async fn run(database: &mut Connection, rules: Rules) -> Result<(), StoreError> {
    database.begin(Purpose::Read).await?;
    let found = version(database).await?;
    database.commit().await?;
    if found == VERSION {
        return Ok(());
    }
    upgrade(database, rules).await.map_err(|error| match (error.cause(), error) {
        (Cause::Forbidden, StoreError::Sql(error)) => StoreError::MayNotMigrate(error),
        (_, error) => error,
    })
}

/// Zero for an empty database.
async fn version(database: &mut Connection) -> Result<i64, StoreError> {
    let tables = if database.is_postgres() {
        "SELECT 1 FROM pg_class WHERE relname = 'pilotlight' AND pg_table_is_visible(oid)"
    } else {
        "SELECT 1 FROM sqlite_schema WHERE name = 'pilotlight'"
    };
    if database.run(Query::new(tables)).await?.is_empty() {
        return Ok(0);
    }
    let rows = database.run(Query::new("SELECT version FROM pilotlight")).await?;
    let found = rows.first().map_or(Ok(0), |row| row.integer("version"))?;
    if found > VERSION {
        return Err(StoreError::Newer { found, known: VERSION });
    }
    Ok(found)
}

async fn upgrade(database: &mut Connection, rules: Rules) -> Result<(), StoreError> {
    database.begin(Purpose::Migrate).await?;
    if database.is_postgres() {
        // Replicas may start together.
        database.script("DO 'BEGIN PERFORM pg_advisory_xact_lock(7310593); END'").await?;
    }
    let found = version(database).await?;
    database.script("CREATE TABLE IF NOT EXISTS pilotlight (version BIGINT NOT NULL)").await?;
    if found == 1 {
        version_1::stop_its_writers(database).await?;
    }
    let bytewise = if database.is_postgres() { "COLLATE \"C\"" } else { "" };
    for migration in MIGRATIONS.iter().skip(usize::try_from(found).unwrap_or(0)) {
        database.script(&migration.replace("/*bytewise*/", bytewise)).await?;
    }
    if found < 2 {
        version_1::import(database, rules).await?;
    }
    database.run(Query::new("UPDATE pilotlight SET version = ?").with(VERSION)).await?;
    database.commit().await?;
    if (1..VERSION).contains(&found) {
        info!(event = "database_migrated", "from version {found} to {VERSION}");
    }
    Ok(())
}
