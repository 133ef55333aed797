//! What cloud-init says of this boot.

use serde::Deserialize;
use std::collections::BTreeMap;

const STATUS_PATH: &str = "/run/cloud-init/status.json";
const STAGES: [&str; 4] = ["init-local", "init", "modules-config", "modules-final"];

#[derive(Default)]
pub struct Findings {
    pub finished: bool,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stage {
    finished: Option<f64>,
    errors: Vec<String>,
    recoverable_errors: BTreeMap<String, Vec<String>>,
}

/// `None` where cloud-init has not run in this boot.
pub fn findings() -> Option<Findings> {
    let status: serde_json::Value =
        serde_json::from_slice(&std::fs::read(STATUS_PATH).ok()?).ok()?;
    let mut findings = Findings::default();
    for name in STAGES {
        let stage = status
            .get("v1")?
            .get(name)
            .and_then(|stage| Stage::deserialize(stage).ok())
            .unwrap_or_default();
        findings.finished = stage.finished.is_some();
        findings.errors.extend(stage.errors.iter().map(|error| format!("cloud-init: {error}")));
        findings.warnings.extend(
            stage
                .recoverable_errors
                .values()
                .flatten()
                .map(|warning| format!("cloud-init: {warning}")),
        );
    }
    Some(findings)
}
