//! The tasks that run beside the requests. The store logs their errors, and each tries again in its next
//! round.

use crate::app::App;
use crate::records::Change;
use crate::store::{Cause, Store};
use pilotlight_system::clock::now;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::time::{sleep, timeout};

const ROUND: Duration = Duration::from_millis(500);
/// Within this time, an agent that is waiting for the server tries again.
const RETRY_TIME: Duration = Duration::from_secs(90);
const BETWEEN_PRUNINGS: Duration = Duration::from_secs(3600);
const DAY_MILLISECONDS: i64 = 24 * 3600 * 1000;
/// The first requests should see the effect of new options, but no boot waits long for that.
const FIRST_ROUND_TIME: Duration = Duration::from_millis(500);

pub async fn start(app: &Arc<App>) {
    let Some(store) = &app.store else { return };
    let first_round = async {
        prune(app, store).await?;
        lift_early_silence(store).await
    };
    let _ = timeout(FIRST_ROUND_TIME, first_round).await;
    tokio::spawn(copy_inventory(app.clone()));
    tokio::spawn(watch_for_silence(app.clone()));
    tokio::spawn(prune_hourly(app.clone()));
    tokio::spawn(deliver_notifications(app.clone()));
}

async fn copy_inventory(app: Arc<App>) {
    let Some(store) = &app.store else { return };
    let mut copied = None;
    loop {
        app.listing.update(&app.inventory, &mut copied, store).await;
        sleep(ROUND).await;
    }
}

/// Silence is a change of verdict like any other, so it is stored, counted and told to the webhook.
async fn watch_for_silence(app: Arc<App>) {
    let Some(store) = &app.store else { return };
    while lift_early_silence(store).await.is_err() {
        sleep(ROUND).await;
    }
    // While the server or its database was away, no node could be heard, and that is not their fault.
    let grace = RETRY_TIME.min(app.options.silent_after);
    let (mut hearing_since, mut failures) = (Instant::now(), store.failures());
    loop {
        if store.failures() != failures {
            (hearing_since, failures) = (Instant::now(), store.failures());
        }
        if hearing_since.elapsed() >= grace {
            let _ = review_silence(store).await;
        }
        sleep(ROUND).await;
    }
}

/// `--silent-after` may be longer than it was before this start.
async fn lift_early_silence(store: &Store) -> Result<(), Cause> {
    loop {
        let names = store.silent_too_early().await?;
        if names.is_empty() {
            return Ok(());
        }
        store.apply(Change::Review(names)).await?;
    }
}

async fn review_silence(store: &Store) -> Result<(), Cause> {
    loop {
        let names = store.newly_silent().await?;
        if names.is_empty() {
            return Ok(());
        }
        store.apply(Change::Review(names)).await?;
    }
}

async fn prune_hourly(app: Arc<App>) {
    let Some(store) = &app.store else { return };
    loop {
        let _ = prune(&app, store).await;
        sleep(BETWEEN_PRUNINGS).await;
    }
}

async fn prune(app: &App, store: &Store) -> Result<(), Cause> {
    store.prune(now() - i64::from(app.options.history_days) * DAY_MILLISECONDS).await
}

async fn deliver_notifications(app: Arc<App>) {
    if let (Some(store), Some(webhook)) = (&app.store, &app.webhook) {
        webhook.deliver_all(store, &app.metrics).await;
    }
}
