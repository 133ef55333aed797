//! The task that applies changes. Whatever has queued up while a commit was syncing shares the next one.

use super::connection::{Connection, Purpose};
use super::pool::Pool;
use super::{Cause, StoreError, load, save};
use crate::records::{Answer, Change, Rules};
use prometheus_client::metrics::histogram::Histogram;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Notify, mpsc, oneshot};
use tracing::warn;

const BATCH: usize = 256;
/// How many fetches are kept while the database is away.
const KEPT_FETCHES: usize = 100_000;
const RETRY_TIME: Duration = Duration::from_secs(1);

pub struct Write {
    pub change: Change,
    /// Where the answer goes. A fetch has no such channel, since a boot never waits for the database.
    pub done: Option<oneshot::Sender<Result<Answer, Cause>>>,
}

pub struct Writer {
    pub pool: Arc<Pool>,
    pub provisioning_seconds: Histogram,
    pub has_notifications: Arc<Notify>,
}

struct Batch<'a> {
    writes: &'a [Write],
    rules: Rules,
}

struct Committed {
    answers: Vec<Answer>,
    provisioning_times: Vec<Duration>,
    has_notifications: bool,
}

impl Writer {
    pub async fn run(self, mut queue: mpsc::Receiver<Write>) {
        let mut waiting: Vec<Write> = Vec::new();
        loop {
            if waiting.is_empty() {
                if queue.recv_many(&mut waiting, BATCH).await == 0 {
                    return;
                }
            } else {
                let room = queue.len().max(BATCH);
                let _ = tokio::time::timeout(RETRY_TIME, queue.recv_many(&mut waiting, room)).await;
            }
            self.work_off(&mut waiting).await;
        }
    }

    /// Leaves only the fetches that the database could not take.
    async fn work_off(&self, waiting: &mut Vec<Write>) {
        let mut batch_size = BATCH;
        while !waiting.is_empty() {
            let batch = waiting.get(..batch_size).unwrap_or(waiting);
            let answers = match self.commit(batch).await {
                Ok(answers) => answers.into_iter().map(Ok).collect(),
                // One damaged record must not hold up the changes to all the others.
                Err(Cause::Other) if batch.len() > 1 => {
                    batch_size = 1;
                    continue;
                }
                Err(Cause::Other) => vec![Err(Cause::Other)],
                Err(cause) => return refuse(waiting, cause),
            };
            for (write, answer) in waiting.drain(..answers.len()).zip(answers) {
                if let Some(done) = write.done {
                    // A client that has left will send its report again.
                    let _ = done.send(answer);
                }
            }
        }
    }

    async fn commit(&self, writes: &[Write]) -> Result<Vec<Answer>, Cause> {
        let batch = Batch { writes, rules: self.pool.rules };
        let committed = self
            .pool
            .transaction(Purpose::Write, &batch, |database, batch| Box::pin(apply(database, batch)))
            .await?;
        for time in committed.provisioning_times {
            self.provisioning_seconds.observe(time.as_secs_f64());
        }
        if committed.has_notifications {
            self.has_notifications.notify_one();
        }
        Ok(committed.answers)
    }
}

async fn apply(database: &mut Connection, batch: &Batch<'_>) -> Result<Committed, StoreError> {
    let wanted = load::Wanted::by(batch.writes.iter().map(|write| &write.change));
    let mut ledger = load::ledger(database, wanted, batch.rules).await?;
    let mut answers = Vec::new();
    for write in batch.writes {
        answers.push(ledger.apply(&write.change));
    }
    save::ledger(database, &ledger).await?;
    Ok(Committed {
        answers,
        has_notifications: !ledger.changed.notifications.is_empty(),
        provisioning_times: ledger.changed.provisioning_times,
    })
}

/// A node sends its report again, but a machine that fetches its seed and dies is heard only once. So
/// the fetches stay, for when the database is back.
fn refuse(waiting: &mut Vec<Write>, cause: Cause) {
    waiting.retain_mut(|write| {
        let Some(done) = write.done.take() else { return true };
        let _ = done.send(Err(cause));
        false
    });
    if waiting.len() > KEPT_FETCHES {
        waiting.truncate(KEPT_FETCHES);
        warn!(event = "sighting_dropped", "the database has been away for too many fetches");
    }
}
