//! What passes between nodes, the control plane and its readers, besides the Report itself.

use crate::report::{Outcome, Report, StepReport, Verdict};
use crate::versioned::Versioned;
use serde::{Deserialize, Serialize};

pub const JOIN_HEADER: &str = "pilotlight-join-token";
const DETAIL_CHARACTERS: usize = 160;

pub fn is_node_name(name: &str) -> bool {
    (1..=253).contains(&name.len())
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// Whether a node's host name keeps its domain is up to its distribution.
pub fn is_same_host(one: &str, other: &str) -> bool {
    let shortens_to = |long: &str, short: &str| long.split('.').next() == Some(short);
    one == other || shortens_to(one, other) || shortens_to(other, one)
}

#[derive(Serialize, Deserialize)]
pub struct Submission {
    pub version: u32,
    /// Higher in each later report, so that the server needs no clock to order them.
    pub sequence: u32,
    pub report: Report,
}

impl Versioned for Submission {
    const NAME: &'static str = "report";
    const VERSION: u32 = 1;
}

#[derive(Serialize, Deserialize)]
pub struct Fleet<T> {
    pub nodes: Vec<T>,
}

/// A node's earlier verdicts.
#[derive(Serialize, Deserialize)]
pub struct History {
    pub history: Vec<HistoryEntry>,
}

#[derive(Serialize, Deserialize)]
pub struct HistoryEntry {
    /// Milliseconds since 1970.
    pub reported_at: i64,
    /// A Report as it was stored, whichever version of the server stored it.
    pub report: serde_json::Value,
}

/// One line about a node.
#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub node: String,
    pub verdict: Verdict,
    /// What went wrong, or what it is doing.
    pub detail: String,
    pub steps: usize,
    pub steps_finished: usize,
    pub machine_id: String,
    pub shares_machine_id: bool,
    /// Milliseconds since 1970. `None` if it has not reported in this boot.
    pub reported_at: Option<i64>,
}

impl Summary {
    pub fn of(report: &Report) -> Self {
        let failed = report.steps.iter().find(|step| step.outcome.is_failure());
        let running = || {
            report.steps.iter().find(|step| step.outcome == Outcome::Running).map(|step| match step
                .running_entry()
            {
                Some(entry) => format!("running {} at {}", step.name, entry.source),
                None => format!("running {}", step.name),
            })
        };
        let detail = failed
            .map(StepReport::failure)
            .or_else(|| report.errors.first().cloned())
            .or_else(running)
            .or_else(|| report.warnings.first().cloned())
            .unwrap_or_default();
        Self {
            steps: report.steps.len(),
            steps_finished: report.steps.iter().filter(|step| step.outcome.is_finished()).count(),
            machine_id: format!("{:.64}", report.facts.machine_id),
            ..Self::unheard(
                &report.node,
                report.verdict,
                &format!("{detail:.DETAIL_CHARACTERS$}").replace('\n', " "),
            )
        }
    }

    pub fn unheard(node: &str, verdict: Verdict, detail: &str) -> Self {
        let (node, detail) = (node.to_owned(), detail.to_owned());
        Self {
            node,
            verdict,
            detail,
            steps: 0,
            steps_finished: 0,
            machine_id: String::new(),
            shares_machine_id: false,
            reported_at: None,
        }
    }

    /// For a node that has sent no Report.
    pub fn as_report(&self) -> Report {
        Report {
            version: Report::VERSION,
            node: self.node.clone(),
            instance_id: String::new(),
            verdict: self.verdict,
            revision: None,
            steps: Vec::new(),
            cloud_init: None,
            errors: Vec::new(),
            warnings: vec![self.detail.clone()],
            checks: Vec::new(),
            other_failed_units: Vec::new(),
            repaired: Vec::new(),
            facts: crate::facts::Facts::default(),
        }
    }
}
