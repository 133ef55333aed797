//! One line about a node.

use super::{is_node_name, short_name};
use crate::facts::Facts;
use crate::report::{Outcome, Report, StepReport, Verdict};
use crate::versioned::Versioned;
use serde::{Deserialize, Serialize};

const DETAIL_CHARACTERS: usize = 160;

/// One line about a node.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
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
    /// Since when a report has been due, while one is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_since: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// Its name with the domain, if `node` has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fqdn: Option<String>,
    /// Those of all the machines that report under this name, if there are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub twin_fqdns: Vec<String>,
    /// Where its report came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// The id of the installation whose Report this is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub installation: Option<i64>,
    /// What the server knows against the node, which the node does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// It is in the inventory.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_listed: bool,
    /// More than one machine reports under this name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_contested: bool,
    /// A seed was fetched since its report, from an address that no other node is known to have.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_booting: bool,
}

impl Summary {
    /// Whatever a node sends, its summary stays short.
    pub fn of(report: &Report) -> Self {
        let detail = format!("{:.DETAIL_CHARACTERS$}", detail(report)).replace('\n', " ");
        let is_its_name = |fqdn: &String| is_node_name(fqdn) && short_name(fqdn) == report.node;
        Self {
            steps: report.steps.len(),
            steps_finished: report.steps.iter().filter(|step| step.outcome.is_finished()).count(),
            machine_id: format!("{:.64}", report.facts.machine_id),
            revision: report.revision.as_ref().map(|revision| format!("{revision:.200}")),
            fqdn: report.facts.fqdn.clone().filter(is_its_name),
            ..Self::unheard(&report.node, report.verdict, &detail)
        }
    }

    pub fn unheard(node: &str, verdict: Verdict, detail: &str) -> Self {
        Self {
            node: node.to_owned(),
            verdict,
            detail: detail.to_owned(),
            steps: 0,
            steps_finished: 0,
            machine_id: String::new(),
            shares_machine_id: false,
            reported_at: None,
            waiting_since: None,
            revision: None,
            fqdn: None,
            twin_fqdns: Vec::new(),
            address: None,
            installation: None,
            warning: None,
            is_listed: false,
            is_contested: false,
            may_be_booting: false,
        }
    }

    /// With its domain, as far as that is known.
    pub fn full_name(&self) -> &str {
        self.fqdn.as_ref().unwrap_or(&self.node)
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
            facts: Facts::default(),
        }
    }
}

fn detail(report: &Report) -> String {
    if let Some(failed) = report.steps.iter().find(|step| step.outcome.is_failure()) {
        return StepReport::failure(failed);
    }
    if let Some(error) = report.errors.first() {
        return error.clone();
    }
    if let Some(step) = report.steps.iter().find(|step| step.outcome == Outcome::Running) {
        return match step.running_entry() {
            Some(entry) => format!("running {} at {}", step.name, entry.source),
            None => format!("running {}", step.name),
        };
    }
    report.warnings.first().cloned().unwrap_or_default()
}
