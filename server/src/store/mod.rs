//! The database: SQLite, or PostgreSQL for several replicas. The server keeps no other state.

mod connection;
mod error;
mod list;
mod load;
mod machines;
mod migrate;
mod node;
mod outbox;
mod overview;
mod pool;
mod probe;
mod query;
mod save;
mod upkeep;
mod version_1;
mod writer;

pub use error::{Cause, StoreError};
pub use list::{Filter, Order};
pub use node::Details;
pub use outbox::{Attempt, Pending};
pub use overview::{Count, Overview};

use crate::Error;
use crate::records::{Answer, Change, Rules};
use connection::Location;
use pilotlight_protocol::report::Verdict;
use pool::Pool;
use probe::Probe;
use prometheus_client::metrics::histogram::Histogram;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;
use tokio::sync::{Mutex, Notify, mpsc, oneshot};
use tokio::time::timeout;
use tracing::warn;
use writer::{Write, Writer};

/// Stored as the FQDN of a name under which several machines report, since each may have its own.
const ANY_FQDN: &str = "*";
const QUEUED_WRITES: usize = 16_384;
/// Time for one transaction to stall, and for the next to work on a new connection.
const WRITE_TIME: Duration = Duration::from_secs(15);
/// How long the start waits for the database. After that, the datasource serves without it.
const OPEN_TIME: Duration = Duration::from_secs(2);

pub struct Store {
    pool: Arc<Pool>,
    writes: mpsc::Sender<Write>,
    last_probe: Mutex<Option<Probe>>,
    /// Told when a change has left something for the webhook.
    pub has_notifications: Arc<Notify>,
}

impl Store {
    /// Fails only for what waiting cannot mend.
    pub async fn open(
        database: &str,
        rules: Rules,
        provisioning_seconds: Histogram,
    ) -> Result<Self, Error> {
        let pool = Arc::new(Pool::new(Location::parse(database)?, rules));
        let opened = pool.clone();
        // It goes on by itself if it takes longer, as a migration may.
        let opening = tokio::spawn(async move {
            let result = opened.open().await;
            if let Err(error) = &result {
                opened.note(error);
            }
            result
        });
        if let Ok(Ok(Err(error))) = timeout(OPEN_TIME, opening).await
            && matches!(error.cause(), Cause::Newer | Cause::NoDatabase)
        {
            return Err(Error::Database { location: pool.location.to_string(), error });
        }
        let (writes, queue) = mpsc::channel(QUEUED_WRITES);
        let has_notifications = Arc::new(Notify::new());
        let writer = Writer {
            pool: pool.clone(),
            provisioning_seconds,
            has_notifications: has_notifications.clone(),
        };
        tokio::spawn(writer.run(queue));
        Ok(Self { pool, writes, last_probe: Mutex::new(None), has_notifications })
    }

    /// Returns once the change is on disk.
    pub async fn apply(&self, change: Change) -> Result<Answer, Cause> {
        let (done, answer) = oneshot::channel();
        let write = async {
            self.writes.send(Write { change, done: Some(done) }).await.ok()?;
            answer.await.ok()
        };
        timeout(WRITE_TIME, write).await.ok().flatten().unwrap_or(Err(Cause::Stalled))
    }

    /// For a change that nobody waits for. Changes keep their order.
    pub fn note(&self, change: Change) {
        if self.writes.try_send(Write { change, done: None }).is_err() {
            warn!(event = "sighting_dropped", "the database is not keeping up");
        }
    }

    /// Returns once the fetches so far are stored, by queueing a change that does nothing behind them.
    async fn catch_up(&self) -> Result<(), Cause> {
        self.apply(Change::Review(Vec::new())).await.map(drop)
    }

    /// How many transactions have failed since the start.
    pub fn failures(&self) -> u64 {
        self.pool.failures.load(Ordering::Relaxed)
    }

    pub async fn close(&self) {
        let _ = self.catch_up().await;
        self.pool.close().await;
    }
}

/// The column by which the fleet is filtered and sorted. It is stored, so the order has to stay.
fn urgency(verdict: Verdict) -> i64 {
    Verdict::BY_URGENCY.iter().take_while(|other| **other != verdict).count() as i64
}
