//! One connection to SQLite or PostgreSQL, on which every call has a deadline.
//!
//! PgBouncer may hand each transaction to another backend. So no setting outlasts a transaction, no
//! statement has a name, and nothing is asked outside a transaction.

use super::StoreError;
use super::query::{Query, Value};
use crate::Error;
use serde::de::DeserializeOwned;
use sqlx::postgres::{PgConnectOptions, PgConnection, PgRow};
use sqlx::sqlite::{
    SqliteConnectOptions, SqliteConnection, SqliteJournalMode, SqliteRow, SqliteSynchronous,
};
use sqlx::{AssertSqlSafe, ConnectOptions, Executor, Row as _};
use std::fmt;
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

const CALL_TIME: Duration = Duration::from_secs(5);
/// Shorter than a call's, so that the database itself says that it is locked.
const LOCK_TIME: Duration = Duration::from_secs(3);
/// A migration may rewrite or index a whole table in one statement.
const MIGRATION_CALL_TIME: Duration = Duration::from_secs(600);

/// Where the database is. It shows without its password.
pub enum Location {
    Sqlite(SqliteConnectOptions),
    Postgres(PgConnectOptions),
}

impl Location {
    pub fn parse(database: &str) -> Result<Self, Error> {
        if database.starts_with("postgres://") || database.starts_with("postgresql://") {
            let options: PgConnectOptions = database.parse().map_err(Error::DatabaseUrl)?;
            // PgBouncer refuses a client that asks for this, and we store no floats.
            return Ok(Self::Postgres(
                options.extra_float_digits(None).disable_statement_logging(),
            ));
        }
        let path = database.strip_prefix("sqlite://").or(database.strip_prefix("sqlite:"));
        let path = path.unwrap_or(database).split('?').next().unwrap_or_default();
        // libpq's other form, `host=… password=…`, must not become the name of a file.
        let is_libpq = ["host=", "dbname=", "password="].iter().any(|key| path.contains(key));
        if path.contains("://") || path.starts_with(':') || is_libpq {
            return Err(Error::DatabaseKind);
        }
        let cannot_open = |error| Error::Io(format!("open {path}"), error);
        let path = std::path::absolute(path).map_err(cannot_open)?;
        // The file is made here, so that only its owner can read the nodes' logs.
        if !path.is_file() {
            let mut file = std::fs::File::options();
            file.create(true).append(true).mode(0o600).open(&path).map_err(cannot_open)?;
        }
        let options = SqliteConnectOptions::new()
            .filename(path)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(LOCK_TIME)
            // A hardened service may have nowhere else to sort.
            .pragma("temp_store", "MEMORY")
            .disable_statement_logging();
        Ok(Self::Sqlite(options))
    }

    pub async fn connect(&self) -> Result<Connection, StoreError> {
        let backend = match self {
            Self::Sqlite(options) => Backend::Sqlite(within(CALL_TIME, options.connect()).await?),
            Self::Postgres(options) => {
                Backend::Postgres(within(CALL_TIME, options.connect()).await?)
            }
        };
        Ok(Connection { backend, call_time: CALL_TIME })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(options) => write!(f, "{}", options.get_filename().display()),
            Self::Postgres(options) => {
                write!(f, "PostgreSQL at {}, port {}", options.get_host(), options.get_port())
            }
        }
    }
}

async fn within<T>(
    time: Duration,
    call: impl Future<Output = sqlx::Result<T>>,
) -> Result<T, StoreError> {
    Ok(tokio::time::timeout(time, call).await.map_err(|_| StoreError::TimedOut(time))??)
}

/// After an error its state is unknown, so it is dropped, which also ends its transaction.
pub struct Connection {
    backend: Backend,
    call_time: Duration,
}

enum Backend {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Read,
    Write,
    Migrate,
}

impl Connection {
    pub fn is_postgres(&self) -> bool {
        matches!(self.backend, Backend::Postgres(_))
    }

    pub async fn begin(&mut self, purpose: Purpose) -> Result<(), StoreError> {
        self.call_time = if purpose == Purpose::Migrate { MIGRATION_CALL_TIME } else { CALL_TIME };
        if !self.is_postgres() {
            let begin = if purpose == Purpose::Read { "BEGIN" } else { "BEGIN IMMEDIATE" };
            return self.script(begin).await;
        }
        let mode = match purpose {
            Purpose::Read => "REPEATABLE READ READ ONLY",
            Purpose::Write | Purpose::Migrate => "READ COMMITTED",
        };
        // PostgreSQL keeps the deadline too. If our connection stalls, that frees its locks.
        let call = self.call_time.as_millis();
        let lock = if purpose == Purpose::Migrate { call } else { LOCK_TIME.as_millis() };
        self.script(&format!(
            "BEGIN ISOLATION LEVEL {mode}; SET LOCAL synchronous_commit = on;
            SET LOCAL statement_timeout = {call}; SET LOCAL lock_timeout = {lock};
            SET LOCAL idle_in_transaction_session_timeout = {}",
            CALL_TIME.as_millis()
        ))
        .await
    }

    pub async fn commit(&mut self) -> Result<(), StoreError> {
        self.script("COMMIT").await
    }

    /// Statements of our own, which take no values.
    pub async fn script(&mut self, text: &str) -> Result<(), StoreError> {
        let script = sqlx::raw_sql(AssertSqlSafe(text));
        match &mut self.backend {
            Backend::Sqlite(sqlite) => {
                within(self.call_time, sqlite.execute(script)).await?;
            }
            Backend::Postgres(postgres) => {
                within(self.call_time, postgres.execute(script)).await?;
            }
        }
        Ok(())
    }

    pub async fn run(&mut self, query: Query) -> Result<Vec<Row>, StoreError> {
        match &mut self.backend {
            Backend::Sqlite(sqlite) => {
                let mut statement = sqlx::query(AssertSqlSafe(query.text));
                for value in query.values {
                    statement = match value {
                        Value::Text(text) => statement.bind(text),
                        Value::Integer(number) => statement.bind(number),
                    };
                }
                let rows = within(self.call_time, sqlite.fetch_all(statement)).await?;
                Ok(rows.into_iter().map(Row::Sqlite).collect())
            }
            Backend::Postgres(postgres) => {
                let text = AssertSqlSafe(query.numbered_text());
                let mut statement = sqlx::query(text).persistent(false);
                for value in query.values {
                    statement = match value {
                        Value::Text(text) => statement.bind(text),
                        Value::Integer(number) => statement.bind(number),
                    };
                }
                let rows = within(self.call_time, postgres.fetch_all(statement)).await?;
                Ok(rows.into_iter().map(Row::Postgres).collect())
            }
        }
    }

    /// For a query that always gives a row.
    pub async fn one(&mut self, query: Query) -> Result<Row, StoreError> {
        Ok(self.run(query).await?.pop().ok_or(sqlx::Error::RowNotFound)?)
    }

    /// SQLite then moves its write-ahead log into the file, so that the file alone is the database.
    pub async fn close(self) {
        if let Backend::Sqlite(sqlite) = self.backend {
            let _ = within(CALL_TIME, sqlx::Connection::close(sqlite)).await;
        }
    }
}

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    pub fn text(&self, column: &str) -> Result<&str, StoreError> {
        match self {
            Self::Sqlite(row) => Ok(row.try_get(column)?),
            Self::Postgres(row) => Ok(row.try_get(column)?),
        }
    }

    pub fn integer(&self, column: &str) -> Result<i64, StoreError> {
        match self {
            Self::Sqlite(row) => Ok(row.try_get(column)?),
            Self::Postgres(row) => Ok(row.try_get(column)?),
        }
    }

    pub fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T, StoreError> {
        Ok(serde_json::from_str(self.text(column)?)?)
    }
}
