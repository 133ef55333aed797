//! Waits for nodes' verdicts, so that CI can go on or stop by them.

use super::client::Client;
use super::error::Error;
use super::log::Throttled;
use super::render;
use pilotlight_protocol::fleet::{Summary, is_same_host};
use pilotlight_protocol::report::Verdict;
use pilotlight_system::clock;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_secs(1);
/// Without `max_age`, a report this old still counts, but with a warning.
const WARN_AFTER: Duration = Duration::from_secs(600);

pub struct Gate {
    /// Without any, every node that the server knows.
    pub expected: Vec<String>,
    /// Zero looks once.
    pub timeout: Duration,
    /// A report that is older than this when the wait begins does not count.
    pub max_age: Option<Duration>,
}

impl Gate {
    /// The expected nodes, once none has more to say or the time is up.
    pub fn wait(&self, client: &Client) -> Result<Vec<Summary>, Error> {
        let start = Instant::now();
        let wait_began = clock::now();
        let mut log = Throttled::new();
        let nodes = loop {
            let is_last_look = start.elapsed() >= self.timeout;
            match self.look(client, wait_began) {
                Ok(nodes) => {
                    let waiting = without_final_verdict(&nodes);
                    if is_last_look || (waiting.is_empty() && !nodes.is_empty()) {
                        break nodes;
                    }
                    let counts = render::counts(&nodes);
                    log.event("waiting", format!("{counts}; for {:.200}", waiting.join(", ")));
                }
                Err(Error::Http(error)) if error.may_pass() && !is_last_look => {
                    log.event("waiting", error);
                }
                Err(error) => return Err(error),
            }
            let time_left = self.timeout.saturating_sub(start.elapsed());
            std::thread::sleep(POLL.min(time_left));
        };
        if self.max_age.is_none() {
            for node in &nodes {
                warn_if_old(node, wait_began, &mut log);
            }
        }
        Ok(nodes)
    }

    /// The expected nodes as they stand now.
    fn look(&self, client: &Client, wait_began: i64) -> Result<Vec<Summary>, Error> {
        let mut nodes = client.summaries()?;
        if !self.expected.is_empty() {
            nodes = select(&nodes, &self.expected);
        }
        if let Some(max_age) = self.max_age {
            for node in &mut nodes {
                discount_if_old(node, wait_began, max_age);
            }
        }
        Ok(nodes)
    }
}

/// A node that has timed out or is silent is among them, since it may still come round.
fn without_final_verdict(nodes: &[Summary]) -> Vec<&str> {
    let mut names = Vec::new();
    for node in nodes {
        if !node.verdict.is_final() {
            names.push(node.node.as_str());
        }
    }
    names
}

/// One summary for each name, also for those that the server does not know.
fn select(known: &[Summary], names: &[String]) -> Vec<Summary> {
    let mut by_name = BTreeMap::new();
    for node in known {
        by_name.insert(node.node.as_str(), node);
    }
    let mut selected = Vec::new();
    for name in names {
        selected.push(match find(&by_name, name.trim()) {
            Some(node) => node.clone(),
            None => Summary::unheard(name, Verdict::Silent, "is expected, and has not reported"),
        });
    }
    selected
}

/// The node of this name, or else the only one whose name differs just by its domain.
fn find<'a>(by_name: &BTreeMap<&str, &'a Summary>, name: &str) -> Option<&'a Summary> {
    if let Some(node) = by_name.get(name) {
        return Some(node);
    }
    let mut alike = by_name.values().filter(|node| is_same_host(&node.node, name));
    let first = alike.next()?;
    if alike.next().is_some() {
        // Two hosts of one short name in different domains leave it unclear which is meant.
        return None;
    }
    Some(first)
}

/// The record of a name outlives its machine, so its age matters. `None` if the node had not
/// reported when the wait began.
fn age(node: &Summary, wait_began: i64) -> Option<Duration> {
    let milliseconds = wait_began.saturating_sub(node.reported_at?);
    Some(Duration::from_millis(u64::try_from(milliseconds).ok()?))
}

fn discount_if_old(node: &mut Summary, wait_began: i64, max_age: Duration) {
    let Some(age) = age(node, wait_began) else { return };
    if age > max_age {
        let earlier = format!("{} {}", node.verdict, node.detail);
        let detail = format!(
            "its report is {}s older than this wait: {}",
            age.as_secs(),
            earlier.trim_end()
        );
        *node = Summary::unheard(&node.node, Verdict::Silent, &detail);
    }
}

fn warn_if_old(node: &Summary, wait_began: i64, log: &mut Throttled) {
    let Some(age) = age(node, wait_began) else { return };
    if age >= WARN_AFTER {
        let minutes = age.as_secs() / 60;
        let fix = "if that is its earlier install, `forget` the name, and pass --max-age";
        log.event(
            "warning",
            format!("the report of {} is {minutes} minutes old; {fix}", node.node),
        );
    }
}
