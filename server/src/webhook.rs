//! Delivers the stored notifications: each at least once, and those of one node in order.

use crate::metrics::Metrics;
use crate::store::{Attempt, Pending, Store};
use crate::{Error, Options};
use pilotlight_system::clock::now;
use pilotlight_system::digest::hex;
use pilotlight_system::http;
use ring::hmac;
use std::sync::Arc;
use std::time::Duration;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::warn;

/// A chat tool's URL is a secret, and arguments show in the list of processes.
const URL_VARIABLE: &str = "PILOTLIGHT_WEBHOOK_URL";
const SECRET_VARIABLE: &str = "PILOTLIGHT_WEBHOOK_SECRET";
const AT_ONCE: i64 = 16;
const ANSWER_TIME: Duration = Duration::from_secs(10);
/// Longer than a delivery can take, so that no other replica makes it too.
const CLAIM_MILLISECONDS: i64 = 20_000;
const LONGEST_BACKOFF_SECONDS: i64 = 300;
/// Other replicas' notifications, and retries, are found by looking.
const POLL: Duration = Duration::from_secs(1);
/// Calls that end this close together are recorded in one commit.
const GATHER_TIME: Duration = Duration::from_millis(10);

pub struct Webhook {
    url: String,
    key: Option<hmac::Key>,
    client: ureq::Agent,
}

impl Webhook {
    pub fn configured(options: &Options) -> Result<Option<Self>, Error> {
        let variable = |name| std::env::var(name).ok().map(|value| value.trim().to_owned());
        let given = |name| variable(name).filter(|value| !value.is_empty());
        let Some(url) = options.webhook.clone().or(given(URL_VARIABLE)) else { return Ok(None) };
        http::authority(&url).ok_or(Error::WebhookUrl)?;
        let config = http::configure(http::trust(&url, None)?).timeout_global(Some(ANSWER_TIME));
        let key =
            given(SECRET_VARIABLE).map(|key| hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()));
        Ok(Some(Self { url, key, client: config.build().into() }))
    }

    pub async fn deliver_all(self: &Arc<Self>, store: &Store, metrics: &Metrics) {
        let mut calls = JoinSet::new();
        loop {
            let room = AT_ONCE - calls.len() as i64;
            let claimed = store.claim_notifications(room, now() + CLAIM_MILLISECONDS).await;
            for pending in claimed.unwrap_or_default() {
                let this = self.clone();
                calls.spawn_blocking(move || this.attempt(&pending));
            }

            // A call that hangs takes up one place, and the others go on.
            let mut attempts = Vec::new();
            tokio::select! {
                Some(ended) = calls.join_next() => attempts.extend(ended.ok()),
                _ = timeout(POLL, store.has_notifications.notified()) => continue,
            }
            sleep(GATHER_TIME).await;
            while let Some(ended) = calls.try_join_next() {
                attempts.extend(ended.ok());
            }
            for attempt in &attempts {
                metrics.count_delivery(if attempt.again_at.is_none() {
                    "delivered"
                } else {
                    "failed"
                });
            }
            // If this is lost, the claim runs out, and they are delivered again.
            let _ = store.settle_notifications(&attempts).await;
            // A receiver that is down or overrun is not sent the whole backlog at full speed.
            if attempts.iter().all(|attempt| attempt.again_at.is_some()) {
                sleep(POLL).await;
            }
        }
    }

    fn attempt(&self, pending: &Pending) -> Attempt {
        let mut again_at = None;
        if let Err(reason) = self.post(&pending.body) {
            warn!(event = "webhook_failed", "{reason}; it will be tried again");
            let seconds = (1 << pending.attempts.clamp(0, 16)).min(LONGEST_BACKOFF_SECONDS);
            again_at = Some(now() + seconds * 1000);
        }
        Attempt { id: pending.id, again_at }
    }

    /// The error names the host, and nothing more of the URL.
    fn post(&self, body: &str) -> Result<(), String> {
        let mut request = self.client.post(&self.url).content_type("application/json");
        if let Some(key) = &self.key {
            let signature = hex(hmac::sign(key, body.as_bytes()).as_ref());
            request = request.header("Pilotlight-Signature", format!("sha256={signature}"));
        }
        let reason = match request.send(body) {
            Ok(response) if response.status().is_success() => return Ok(()),
            Ok(response) => format!("answered {}", response.status().as_u16()),
            Err(error) => error.to_string().replace(&self.url, "its URL"),
        };
        let (host, port) = http::authority(&self.url).unwrap_or_default();
        Err(format!("{host}, port {port}: {reason}"))
    }
}
