//! Counters for Prometheus.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

/// Anyone can ask for any profile, so only this many that have no directory get a label of their own.
const UNKNOWN_PROFILES: usize = 32;

pub struct Metrics {
    registry: Registry,
    boot_outcomes: Family<[(&'static str, String); 2], Counter>,
    reports: Family<[(&'static str, &'static str); 1], Counter>,
    unknown_profiles: Mutex<HashSet<String>>,
}

impl Metrics {
    pub fn new(prefix: &str) -> Self {
        let (boot_outcomes, reports) = (Family::default(), Family::default());
        let mut registry = Registry::with_prefix(prefix);
        registry.register(
            "boot_outcomes",
            "Datasource requests, by how they were answered",
            boot_outcomes.clone(),
        );
        registry.register("reports", "Reports from nodes, by what became of them", reports.clone());
        Self { registry, boot_outcomes, reports, unknown_profiles: Mutex::default() }
    }

    /// Returns the name that it is counted under: its own, or `other` once too many are unknown.
    pub fn count_boot<'a>(&self, profile: &'a str, has_directory: bool, reason: &str) -> &'a str {
        let has_room = || {
            let mut seen = self.unknown_profiles.lock().unwrap_or_else(PoisonError::into_inner);
            seen.contains(profile)
                || (seen.len() < UNKNOWN_PROFILES && seen.insert(profile.to_owned()))
        };
        let profile = if has_directory || has_room() { profile } else { "other" };
        self.boot_outcomes
            .get_or_create(&[
                ("endpoint", format!("cloud_init_{profile}")),
                ("reason", reason.to_owned()),
            ])
            .inc();
        profile
    }

    pub fn count_report(&self, result: &'static str) {
        self.reports.get_or_create(&[("result", result)]).inc();
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
