//! The fleet as text and as JSON.

use super::error::Error;
use pilotlight_protocol::fleet::{Fleet, Summary};
use pilotlight_protocol::report::Report;
use pilotlight_protocol::terminal::printable;
use std::collections::BTreeMap;

pub fn json(nodes: Vec<Report>) -> Result<String, Error> {
    Ok(serde_json::to_string_pretty(&Fleet { nodes })? + "\n")
}

pub fn table(nodes: &[Summary]) -> String {
    let mut width = "NODE".len();
    for node in nodes {
        width = width.max(node.node.len());
    }
    let mut lines = Vec::new();
    if !nodes.is_empty() {
        lines.push(format!("{:width$}  VERDICT    STEPS    DETAIL", "NODE"));
    }
    for node in nodes {
        let Summary { node: name, verdict, detail, .. } = node;
        let steps = format!("{}/{}", node.steps_finished, node.steps);
        let remark = if node.shares_machine_id { "[shares its machine id] " } else { "" };
        let line = format!("{name:width$}  {verdict:9}  {steps:7}  {remark}{detail}");
        lines.push(line.trim_end().to_owned());
    }
    lines.push(counts(nodes));
    printable(&(lines.join("\n") + "\n"))
}

/// Such as `1 failed, 2 succeeded`.
pub fn counts(nodes: &[Summary]) -> String {
    if nodes.is_empty() {
        return "no nodes yet".to_owned();
    }
    let mut by_verdict: BTreeMap<String, usize> = BTreeMap::new();
    for node in nodes {
        *by_verdict.entry(node.verdict.to_string()).or_default() += 1;
    }
    let mut parts = Vec::new();
    for (verdict, count) in by_verdict {
        parts.push(format!("{count} {verdict}"));
    }
    parts.join(", ")
}
