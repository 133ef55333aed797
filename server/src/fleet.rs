//! The fleet as it stands: what nodes have said, and who has said nothing.

use crate::Error;
use crate::inventory::Machines;
use crate::store::Store;
use pilotlight_protocol::fleet::Summary;
use pilotlight_protocol::report::{Report, Verdict};
use pilotlight_protocol::versioned::Versioned;
use pilotlight_system::clock::now;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

pub const NAME_TAKEN: &str =
    "two machines report under this name; after a reinstall, use `pilotlight forget`";

/// Sorted by name.
pub async fn summaries(
    store: &Store,
    machines: &Machines,
    silent_after: Duration,
) -> Result<Vec<Summary>, Error> {
    let is_overdue = |since: i64| {
        u128::try_from(now() - since).is_ok_and(|waited| waited > silent_after.as_millis())
    };
    let awaited = |since: i64| if is_overdue(since) { Verdict::Silent } else { Verdict::Running };
    let mut nodes: BTreeMap<String, Summary> = BTreeMap::new();
    let mut by_address: HashMap<String, Option<String>> = HashMap::new();
    for (name, address, reported_at, is_contested, summary) in store.summaries().await? {
        let mut summary =
            Summary { reported_at: Some(reported_at), ..serde_json::from_str(&summary)? };
        if summary.verdict == Verdict::Running && is_overdue(reported_at) {
            (summary.verdict, summary.detail) =
                (Verdict::Silent, format!("stopped reporting: {}", summary.detail));
        }
        // The record may be of the machine before a reinstall, so it must not pass for a success.
        if is_contested != 0 && summary.verdict == Verdict::Failed {
            summary.detail = format!("{NAME_TAKEN}. The first: {}", summary.detail);
        } else if is_contested != 0 {
            (summary.verdict, summary.detail) = (Verdict::Silent, NAME_TAKEN.to_owned());
        }
        // Behind NAT, an address names nobody.
        by_address.entry(address).and_modify(|name| *name = None).or_insert(Some(name.clone()));
        nodes.insert(name, summary);
    }

    let mut owners: HashMap<String, usize> = HashMap::new();
    nodes
        .values()
        .filter(|node| !node.machine_id.is_empty())
        .for_each(|node| *owners.entry(node.machine_id.clone()).or_default() += 1);
    nodes.values_mut().for_each(|node| {
        node.shares_machine_id = owners.get(&node.machine_id).is_some_and(|count| *count > 1)
    });

    for (address, name, seen_at, is_boot) in store.sightings().await? {
        let name = match by_address.get(&address) {
            _ if !name.is_empty() => name,
            Some(Some(name)) => name.clone(),
            _ => address,
        };
        // A new boot outdates the last one's verdict, but a fetch needs no token, so it hides no failure.
        if nodes.get(&name).is_none_or(|node| is_boot != 0 && node.verdict != Verdict::Failed) {
            let detail = "fetched its seed, and has not reported since";
            nodes.insert(name.clone(), Summary::unheard(&name, awaited(seen_at), detail));
        }
    }
    for (name, since) in &machines.expected {
        nodes.entry(name.clone()).or_insert_with(|| {
            Summary::unheard(name, awaited(*since), "is in the inventory, and has never reported")
        });
    }
    Ok(nodes.into_values().collect())
}

/// The node's own Report, with what only the server knows.
pub async fn report(summary: &Summary, store: &Store) -> Result<Report, Error> {
    let stored =
        if summary.reported_at.is_some() { store.report(&summary.node).await? } else { None };
    let Some(stored) = stored else { return Ok(summary.as_report()) };
    let mut report =
        Report::from_json(stored.as_bytes()).map_err(|error| Error::Refused(error.to_string()))?;
    if summary.verdict == Verdict::Silent || summary.detail.starts_with(NAME_TAKEN) {
        report.verdict = summary.verdict;
        report.errors.push(summary.detail.clone());
    }
    report.warnings.extend(
        summary.shares_machine_id.then(|| "another node has the same machine id".to_owned()),
    );
    Ok(report)
}
