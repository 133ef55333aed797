//! Picks the logs that go to the control plane with a Report.

use crate::kept_log::{self, end_of};
use crate::store::Store;
use pilotlight_protocol::fleet::Log;
use pilotlight_protocol::report::Report;

/// Of all logs together, so that a Report with them stays well under what a server takes.
const ALL_BYTES: usize = 2 << 20;
const LOGS: usize = 64;
const CUT: &str = "[the start is left out; `pilotlight-agent logs` on the node has more]\n";

/// Of each failed step and check. They were masked when they were kept.
pub fn logs_of(report: &Report, store: &Store) -> Vec<Log> {
    let steps = report.steps.iter().map(|step| (&step.name, step.outcome));
    let checks = report.checks.iter().map(|check| (&check.name, check.outcome));
    let failed = steps.chain(checks).filter(|(_, outcome)| outcome.is_failure());
    let mut logs = Vec::new();
    let mut left = ALL_BYTES;
    for (name, _) in failed.take(LOGS) {
        let whole = kept_log::text(name, store);
        // Each leaves at least as much for those after it.
        let end = end_of(&whole, left / 2);
        left -= end.len();
        if !end.is_empty() {
            let cut = if end.len() < whole.len() { CUT } else { "" };
            logs.push(Log { name: name.clone(), text: [cut, end].concat() });
        }
    }
    logs
}
