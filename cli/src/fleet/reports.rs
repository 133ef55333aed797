//! Fetches the Reports behind some summaries.

use super::client::{Client, Selection};
use super::error::Error;
use pilotlight_protocol::fleet::Summary;
use pilotlight_protocol::report::Report;
use std::collections::{HashMap, HashSet};

const AT_A_TIME: usize = 250;

/// In the order of `nodes`. A node that has no Report, or whose Report does not count, gets a stand-in.
pub fn each_behind(
    nodes: &[Summary],
    client: &Client,
    take: &mut dyn FnMut(&Summary, Report) -> Result<(), Error>,
) -> Result<(), Error> {
    for nodes in nodes.chunks(AT_A_TIME) {
        let reported = nodes.iter().filter(|node| node.reported_at.is_some());
        let names: HashSet<&str> = reported.map(|node| node.node.as_str()).collect();
        let mut reports = HashMap::new();
        client.each_report(Selection::Names(&Vec::from_iter(names.clone())), &mut |report| {
            if names.contains(report.node.as_str()) {
                reports.insert(report.node.clone(), report);
            }
            Ok(())
        })?;
        for node in nodes {
            let report = reports.get(&node.node).filter(|_| node.reported_at.is_some());
            take(node, report.cloned().unwrap_or_else(|| node.as_report()))?;
        }
    }
    Ok(())
}
