//! What is taken from a Report once, so that listing, grouping and searching never open it.

use pilotlight_protocol::fleet::{Summary, short_name};
use pilotlight_protocol::report::{Outcome, Report, Verdict};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};

const SEARCH_CHARACTERS: usize = 16_000;
/// A word of this many hexadecimal digits is taken for an id.
const ID_DIGITS: usize = 12;

#[derive(Clone, Serialize, Deserialize)]
pub struct Brief {
    pub summary: Summary,
    pub instance_id: String,
    /// The summary's detail, without what differs between nodes that have the same fault.
    pub cause: String,
    /// Its ids, problems and addresses, one to a line.
    pub search: String,
    /// A node that has failed goes on reporting its later steps. This is the report that says it all.
    pub is_settled: bool,
    pub steps_milliseconds: u64,
    pub report_bytes: usize,
}

impl Brief {
    pub fn of(report: &Report, report_bytes: usize) -> Self {
        let summary = Summary::of(report);
        let has_running_step = report.steps.iter().any(|step| step.outcome == Outcome::Running);
        let durations = report.steps.iter().map(|step| step.duration_ms);
        Self {
            instance_id: format!("{:.200}", report.instance_id),
            cause: cause(&summary.detail, report),
            search: search_text(report),
            is_settled: match report.verdict {
                Verdict::Running => false,
                Verdict::Failed => !has_running_step,
                _ => true,
            },
            steps_milliseconds: durations.fold(0, u64::saturating_add),
            report_bytes,
            summary,
        }
    }
}

fn cause(detail: &str, report: &Report) -> String {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "._:-".contains(c);
    let mut cause = String::new();
    for piece in detail.split_inclusive(|c| !is_in_word(c)) {
        let word = piece.trim_end_matches(|c| !is_in_word(c)).trim_end_matches(['.', ':']);
        cause.push_str(general_word(word, report));
        cause.push_str(piece.strip_prefix(word).unwrap_or_default());
    }
    cause
}

fn general_word<'a>(word: &'a str, report: &Report) -> &'a str {
    let is_id = word.chars().filter(char::is_ascii_hexdigit).count() >= ID_DIGITS
        && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-' || c == ':');
    let is_name = word == report.node
        || word == short_name(&report.node)
        || report.facts.fqdn.as_deref() == Some(word);
    if is_name {
        "NODE"
    } else if word.parse::<IpAddr>().is_ok() || word.parse::<SocketAddr>().is_ok() {
        "ADDRESS"
    } else if is_id || (!word.is_empty() && word == report.instance_id) {
        "ID"
    } else {
        word
    }
}

fn search_text(report: &Report) -> String {
    let facts = &report.facts;
    let mut lines = vec![report.instance_id.clone(), facts.machine_id.clone()];
    lines.extend(report.revision.iter().chain(&facts.fqdn).cloned());
    for link in &facts.links {
        lines.push(link.mac.clone());
        lines.extend(link.addresses.iter().map(|prefix| prefix.addr().to_string()));
    }
    for step in &report.steps {
        if step.outcome.is_failure() {
            lines.extend([step.failure(), step.source.clone()]);
        }
        for entry in step.entries.iter().filter(|entry| entry.outcome.is_failure()) {
            lines.push(format!("{} {}", entry.source, entry.command));
        }
    }
    for check in report.checks.iter().filter(|check| check.outcome.is_failure()) {
        lines.push(check.failure());
    }
    lines.extend(report.errors.iter().chain(&report.warnings).cloned());
    lines.extend(report.other_failed_units.iter().cloned());

    let mut seen = BTreeSet::new();
    lines.retain(|line| !line.is_empty() && seen.insert(line.clone()));
    format!("{:.SEARCH_CHARACTERS$}", lines.join("\n"))
}
