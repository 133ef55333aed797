//! Why the database could not do something.

use pilotlight_protocol::versioned::FormatError;
use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("no answer within {}s", .0.as_secs())]
    TimedOut(Duration),
    #[error(transparent)]
    Sql(#[from] sqlx::Error),
    #[error("the database has version {found}, and this program knows up to {known}; upgrade it")]
    Newer { found: i64, known: i64 },
    #[error(
        "the tables have to be made or upgraded, which this role may not do; start `serve` once as their owner: {0}"
    )]
    MayNotMigrate(sqlx::Error),
    #[error("a record is damaged at line {}, column {}", .0.line(), .0.column())]
    Damaged(#[from] serde_json::Error),
    #[error(transparent)]
    Report(#[from] FormatError),
}

/// What anyone may be told. The database's own words, which can name hosts and roles, go to the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Unreachable,
    Stalled,
    Locked,
    Full,
    ReadOnly,
    Forbidden,
    NoDatabase,
    Newer,
    Other,
}

impl Cause {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::Unreachable => "the database is unavailable: it cannot be reached",
            Self::Stalled => "the database is unavailable: it does not answer in time",
            Self::Locked => "the database is unavailable: it is locked",
            Self::Full => "the database is unavailable: its disk is full or failing",
            Self::ReadOnly => "the database is unavailable: it is read-only",
            Self::Forbidden => "the database is unavailable: it refuses this server's role",
            Self::NoDatabase => {
                "the database is unavailable: its file is damaged, or is no database"
            }
            Self::Newer => "the database is unavailable: it is newer than this server",
            Self::Other => "the database is unavailable: the server's log says why",
        }
    }
}

impl StoreError {
    pub fn cause(&self) -> Cause {
        match self {
            Self::TimedOut(_) => Cause::Stalled,
            Self::Newer { .. } => Cause::Newer,
            Self::MayNotMigrate(_) => Cause::Forbidden,
            Self::Sql(sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_)) => {
                Cause::Unreachable
            }
            Self::Sql(sqlx::Error::Database(error)) => {
                let code = error.code().unwrap_or_default();
                match error.try_downcast_ref::<sqlx::sqlite::SqliteError>() {
                    Some(_) => sqlite_cause(code.parse().unwrap_or(0)),
                    None => postgres_cause(&code),
                }
            }
            Self::Sql(_) | Self::Damaged(_) | Self::Report(_) => Cause::Other,
        }
    }
}

/// The low byte of an extended result code is the primary one.
fn sqlite_cause(extended_code: u32) -> Cause {
    match extended_code & 0xff {
        5 | 6 => Cause::Locked,
        8 => Cause::ReadOnly,
        10 | 13 => Cause::Full,
        11 | 26 => Cause::NoDatabase,
        14 => Cause::Unreachable,
        _ => Cause::Other,
    }
}

fn postgres_cause(sql_state: &str) -> Cause {
    match sql_state {
        "55P03" => Cause::Locked,
        "57014" | "25P03" => Cause::Stalled,
        "53100" | "58030" => Cause::Full,
        "25006" => Cause::ReadOnly,
        "42501" | "28000" | "28P01" => Cause::Forbidden,
        "3D000" | "53300" | "57P01" | "57P02" | "57P03" => Cause::Unreachable,
        state if state.starts_with("08") => Cause::Unreachable,
        _ => Cause::Other,
    }
}
