//! Waits for nodes' verdicts, so that CI can go on or stop by them.

use super::client::Client;
use super::error::Error;
use super::expected::{Expected, Found};
use super::log::{self, Throttled};
use super::render;
use pilotlight_protocol::fleet::Summary;
use pilotlight_protocol::report::Verdict;
use pilotlight_system::clock;
use std::collections::HashMap;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_secs(1);
/// Without a revision or `max_age`, a report this old still counts, but with a warning.
const WARN_AFTER: Duration = Duration::from_secs(600);
const WARNINGS: usize = 10;

pub struct Gate {
    /// Zero looks once.
    pub timeout: Duration,
    /// A report that is older than this when the wait begins does not count.
    pub max_age: Option<Duration>,
    pub accepts_degraded: bool,
    pub fails_fast: bool,
    /// When each node last reported before it was started. Only a later report counts. These times come
    /// from the server, so it does not matter if our own clock is off.
    pub heard_before: HashMap<String, i64>,
}

impl Gate {
    pub fn passes(&self, node: &Summary) -> bool {
        node.verdict == Verdict::Succeeded
            || (node.verdict == Verdict::Degraded && self.accepts_degraded)
    }

    /// The expected nodes, once none has more to say or the time is up.
    pub fn wait(&self, mut expected: Expected, client: &Client) -> Result<Vec<Summary>, Error> {
        let start = Instant::now();
        let wait_began = clock::now();
        let mut log = Throttled::new();
        loop {
            let is_last_look = start.elapsed() >= self.timeout;
            let look_began = Instant::now();
            match self.look_twice(&mut expected, client, wait_began) {
                Ok(nodes) if is_last_look || self.is_decided(&nodes) => {
                    if self.max_age.is_none() && !expected.has_revision() {
                        warn_of_old_reports(&nodes, wait_began);
                    }
                    return Ok(nodes);
                }
                Ok(nodes) => log.event("waiting", progress(&nodes)),
                Err(error) if error.is_temporary() && !is_last_look => log.event("waiting", error),
                Err(error) => return Err(error),
            }
            // A look at a very large fleet leaves the server as much time again for other work.
            let pause = POLL.max(look_began.elapsed());
            std::thread::sleep(pause.min(self.timeout.saturating_sub(start.elapsed())));
        }
    }

    /// A server that cannot store may be refusing a failure right now. So before the gate passes, it asks
    /// whether the server is ready, which also stores the fetches so far, and then looks again.
    fn look_twice(
        &self,
        expected: &mut Expected,
        client: &Client,
        began: i64,
    ) -> Result<Vec<Summary>, Error> {
        let mut look = || -> Result<Vec<Summary>, Error> {
            Ok(expected
                .look(client)?
                .into_iter()
                .map(|found| self.as_it_counts(found, began))
                .collect())
        };
        let nodes = look()?;
        if nodes.is_empty() || !nodes.iter().all(|node| self.passes(node)) {
            return Ok(nodes);
        }
        client.check_readiness()?;
        look()
    }

    /// A node that has timed out or is silent decides nothing, since it may still come round.
    fn is_decided(&self, nodes: &[Summary]) -> bool {
        let cannot_pass = |node: &Summary| node.verdict.is_final() && !self.passes(node);
        (self.fails_fast && nodes.iter().any(cannot_pass))
            || (!nodes.is_empty() && nodes.iter().all(|node| node.verdict.is_final()))
    }

    /// A name outlives its machine, so a report that may be of an earlier installation does not count.
    fn as_it_counts(&self, Found { summary: node, wanted_revision }: Found, began: i64) -> Summary {
        // No revision settles which of two machines is meant.
        if node.reported_at.is_none() || node.is_contested {
            return node;
        }
        let too_old = age(&node, began).filter(|age| self.max_age.is_some_and(|most| *age > most));
        let objection = match (wanted_revision, &node.revision, too_old) {
            _ if node.reported_at <= self.heard_before.get(&node.node).copied() => {
                "it has not reported since it was started".to_owned()
            }
            (Some(wanted), Some(found), _) if wanted != *found => {
                format!("its report is of revision {found}, and not {wanted}")
            }
            (Some(_), None, _) => "its report names no revision, as from an older agent".to_owned(),
            (_, _, Some(age)) => format!("its report is {}s older than this wait", age.as_secs()),
            _ if node.may_be_booting && self.passes(&node) => {
                "a machine at its address has booted since its report, and has not reported"
                    .to_owned()
            }
            _ => return node,
        };
        let detail = format!("{objection}: {} {}", node.verdict, node.detail);
        Summary::unheard(&node.node, Verdict::Silent, detail.trim_end())
    }
}

fn progress(nodes: &[Summary]) -> String {
    let waiting = nodes.iter().filter(|node| !node.verdict.is_final());
    let names: Vec<&str> = waiting.take(100).map(|node| node.node.as_str()).collect();
    format!("{}; for {:.200}", render::counts(nodes), names.join(", "))
}

/// `None` if the node had not reported when the wait began.
fn age(node: &Summary, wait_began: i64) -> Option<Duration> {
    let milliseconds = wait_began.saturating_sub(node.reported_at?);
    Some(Duration::from_millis(u64::try_from(milliseconds).ok()?))
}

fn warn_of_old_reports(nodes: &[Summary], wait_began: i64) {
    let with_age = nodes.iter().filter_map(|node| Some((&node.node, age(node, wait_began)?)));
    for (name, age) in with_age.filter(|(_, age)| *age >= WARN_AFTER).take(WARNINGS) {
        let minutes = age.as_secs() / 60;
        let fix =
            "if that is its earlier install, `forget` the name, and pass --revision or --max-age";
        log::event("warning", format!("the report of {name} is {minutes} minutes old; {fix}"));
    }
}
