//! Runs transactions on a few connections, and replaces any that has failed.

use super::connection::{Connection, Location, Purpose};
use super::{Cause, StoreError, migrate};
use crate::records::Rules;
use futures_util::future::BoxFuture;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::sync::Semaphore;
use tracing::error;

const READERS: usize = 4;
/// How long a transaction waits for its turn.
const TURN_TIME: Duration = Duration::from_secs(10);

pub struct Pool {
    pub location: Location,
    pub rules: Rules,
    idle: Mutex<Vec<Connection>>,
    readers: Semaphore,
    /// Apart from the readers, so that no crowd of them holds up a report.
    writer: Semaphore,
    pub failures: AtomicU64,
}

impl Pool {
    pub fn new(location: Location, rules: Rules) -> Self {
        Self {
            location,
            rules,
            idle: Mutex::default(),
            readers: Semaphore::new(READERS),
            writer: Semaphore::new(1),
            failures: AtomicU64::new(0),
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `work` gets `input` beside the connection. It may run twice, since a connection that has lain idle
    /// can be dead or stalled. An error is logged here.
    pub async fn transaction<I: Sync + ?Sized, T>(
        &self,
        purpose: Purpose,
        input: &I,
        work: impl for<'a> Fn(&'a mut Connection, &'a I) -> BoxFuture<'a, Result<T, StoreError>>,
    ) -> Result<T, Cause> {
        let turns = if purpose == Purpose::Read { &self.readers } else { &self.writer };
        let Ok(_turn) = tokio::time::timeout(TURN_TIME, turns.acquire()).await else {
            return Err(self.note(&StoreError::TimedOut(TURN_TIME)));
        };
        let mut idle = self.idle().pop();
        loop {
            let may_be_stale = idle.is_some();
            let attempt = async {
                let mut connection = match idle.take() {
                    Some(connection) => connection,
                    None => self.connect().await?,
                };
                connection.begin(purpose).await?;
                let result = work(&mut connection, input).await?;
                connection.commit().await?;
                self.idle().push(connection);
                Ok(result)
            };
            let error: StoreError = match attempt.await {
                Ok(result) => return Ok(result),
                Err(error) => error,
            };
            let cause = self.note(&error);
            if !may_be_stale || cause == Cause::Locked {
                return Err(cause);
            }
            // What has happened to one has most likely happened to all.
            self.idle().clear();
        }
    }

    /// Makes the first connection, and with it the tables.
    pub async fn open(&self) -> Result<(), StoreError> {
        let _turn = self.writer.acquire().await;
        let connection = self.connect().await?;
        self.idle().push(connection);
        Ok(())
    }

    async fn connect(&self) -> Result<Connection, StoreError> {
        let mut connection = self.location.connect().await?;
        migrate::run(&mut connection, self.rules).await?;
        Ok(connection)
    }

    pub fn note(&self, error: &StoreError) -> Cause {
        self.failures.fetch_add(1, Ordering::Relaxed);
        error!(event = "database_error", "{}: {error}", self.location);
        error.cause()
    }

    pub async fn close(&self) {
        let _turn = self.writer.acquire().await;
        let connections = std::mem::take(&mut *self.idle());
        for connection in connections {
            connection.close().await;
        }
    }
}
