//! The fleet as text and as JSON.

use super::error::Error;
use pilotlight_protocol::fleet::{History, Summary};
use pilotlight_protocol::report::Report;
use pilotlight_protocol::terminal::printable;
use pilotlight_system::stdout::print;
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

/// Prints `{"nodes": […]}`, with each Report as soon as `fetch` hands it over.
pub fn json(
    fetch: impl FnOnce(&mut dyn FnMut(Report) -> Result<(), Error>) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut is_empty = true;
    fetch(&mut |report| {
        let before = if is_empty { "{\n  \"nodes\": [\n    " } else { ",\n    " };
        is_empty = false;
        // JSON has no line break inside a string, so each one is between two values.
        let indented = serde_json::to_string_pretty(&report)?.replace('\n', "\n    ");
        Ok(print([before, &indented].concat())?)
    })?;
    Ok(print(if is_empty { "{\n  \"nodes\": []\n}\n" } else { "\n  ]\n}\n" })?)
}

pub fn history(history: History, as_json: bool) -> Result<String, Error> {
    if as_json {
        return Ok(serde_json::to_string_pretty(&history)? + "\n");
    }
    if history.history.is_empty() {
        return Ok("no verdicts yet\n".to_owned());
    }
    let mut rows = vec![["TIME", "NODE", "VERDICT", "REVISION", "DETAIL"].map(str::to_owned)];
    for entry in history.history {
        let Summary { node, verdict, revision, detail, .. } =
            Summary::of(&serde_json::from_value(entry.report)?);
        // The formatter ends at the year 9999.
        let milliseconds = entry.reported_at.clamp(0, 250_000_000_000_000).unsigned_abs();
        let time = SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds);
        let time = humantime::format_rfc3339_seconds(time).to_string();
        let revision = revision.unwrap_or_default().replace('\n', " ");
        rows.push([time, node, verdict.to_string(), revision, detail]);
    }
    let names = rows.iter().map(|[_, node, ..]| node.len()).max().unwrap_or(0);
    let revisions = rows.iter().map(|[.., revision, _]| revision.len()).max().unwrap_or(0);
    let mut text = String::new();
    for [time, node, verdict, revision, detail] in rows {
        let line =
            format!("{time:20}  {node:names$}  {verdict:9}  {revision:revisions$}  {detail}");
        text.extend([line.trim_end(), "\n"]);
    }
    Ok(printable(&text))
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
        let remark =
            if node.may_be_booting { &format!("{remark}[may be booting again] ") } else { remark };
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
