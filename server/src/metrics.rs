//! Figures for Prometheus. `packaging/alerts.yaml` has rules on them.

use crate::store::Count;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Registry, Unit};
use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

/// Anyone can ask for any profile, so only this many that have no directory get a label of their own.
const UNKNOWN_PROFILES: usize = 32;
const PROVISIONING_BUCKETS: [f64; 10] =
    [5.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1200.0, 1800.0, 3600.0];

type ByResult = Family<[(&'static str, &'static str); 1], Counter>;

/// What this replica has counted since its start.
pub struct Metrics {
    prefix: String,
    boot_outcomes: Family<[(&'static str, String); 2], Counter>,
    reports: ByResult,
    deliveries: ByResult,
    pub provisioning_seconds: Histogram,
    unknown_profiles: Mutex<HashSet<String>>,
}

/// What the database says at one scrape. What it could not say is left out, and never shown as zero.
pub struct StoreState {
    pub is_ready: bool,
    pub failures: u64,
    pub nodes: Option<Vec<Count>>,
    pub notifications: Option<i64>,
}

impl Metrics {
    pub fn new(prefix: &str) -> Self {
        Self {
            prefix: prefix.to_owned(),
            boot_outcomes: Family::default(),
            reports: Family::default(),
            deliveries: Family::default(),
            provisioning_seconds: Histogram::new(PROVISIONING_BUCKETS),
            unknown_profiles: Mutex::default(),
        }
    }

    /// Returns the name that it is counted under: its own, or `other` once too many are unknown.
    pub fn count_boot<'a>(&self, profile: &'a str, has_directory: bool, reason: &str) -> &'a str {
        let has_room = || {
            let mut seen = self.unknown_profiles.lock().unwrap_or_else(PoisonError::into_inner);
            seen.contains(profile)
                || (seen.len() < UNKNOWN_PROFILES && seen.insert(profile.to_owned()))
        };
        let profile = if has_directory || has_room() { profile } else { "other" };
        let labels =
            [("endpoint", ["cloud_init_", profile].concat()), ("reason", reason.to_owned())];
        self.boot_outcomes.get_or_create(&labels).inc();
        profile
    }

    pub fn count_report(&self, result: &'static str) {
        self.reports.get_or_create(&[("result", result)]).inc();
    }

    pub fn count_delivery(&self, result: &'static str) {
        self.deliveries.get_or_create(&[("result", result)]).inc();
    }

    pub fn render(&self, store: Option<StoreState>) -> String {
        let mut registry = Registry::with_prefix(&self.prefix);
        let help = "Datasource requests, by how they were answered";
        registry.register("boot_outcomes", help, self.boot_outcomes.clone());
        let help = "Reports from nodes, by what became of them";
        registry.register("reports", help, self.reports.clone());
        if let Some(store) = store {
            self.register_store(store, &mut registry);
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
        text
    }

    fn register_store(&self, store: StoreState, registry: &mut Registry) {
        let help = "From an installation's first fetch or report to its first verdict";
        let times = self.provisioning_seconds.clone();
        registry.register_with_unit("provisioning", help, Unit::Seconds, times);
        let help = "1 if a report could be stored";
        registry.register("store_up", help, ConstGauge::new(i64::from(store.is_ready)));
        let help = "Database transactions that failed";
        registry.register("store_errors", help, ConstCounter::new(store.failures));
        let help = "Calls of the webhook, by how they ended";
        registry.register("webhook_deliveries", help, self.deliveries.clone());
        if let Some(pending) = store.notifications {
            let help = "Notifications that the webhook has yet to take";
            registry.register("webhook_pending", help, ConstGauge::new(pending));
        }
        if let Some(counts) = store.nodes {
            let nodes = Family::<[(&str, String); 1], Gauge>::default();
            for count in counts {
                nodes.get_or_create(&[("verdict", count.verdict.to_string())]).set(count.nodes);
            }
            registry.register("nodes", "The whole fleet, by verdict", nodes);
        }
    }
}
