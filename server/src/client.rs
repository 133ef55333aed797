//! `pilotlight status` and `pilotlight forget`.

use crate::store::now;
use crate::{Error, log};
use pilotlight_protocol::fleet::{Fleet, Summary, is_node_name, is_same_host};
use pilotlight_protocol::report::{Report, Verdict};
use pilotlight_protocol::table;
use pilotlight_protocol::terminal::printable;
use pilotlight_protocol::versioned::Versioned;
use pilotlight_system::http::{self, ADMIN_TOKEN, Http, HttpError};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_secs(1);
const WARN_AFTER: Duration = Duration::from_secs(600);

pub struct Client {
    http: Http,
    token: Option<String>,
}

pub struct Gate {
    /// Without any, every node that the server knows.
    pub expected: Vec<String>,
    /// Zero looks once.
    pub timeout: Duration,
    /// A report that is older than this when the wait begins does not count.
    pub max_age: Option<Duration>,
}

pub struct View {
    pub node: Option<String>,
    pub json: bool,
}

impl Client {
    pub fn new(url: &str, ca_file: Option<&Path>) -> Result<Self, Error> {
        let token = http::token(ADMIN_TOKEN, std::env::var(ADMIN_TOKEN).ok())?;
        if token.is_some() && http::is_exposed(url) {
            log::event("warning", "the admin token crosses the network in the clear; use https://");
        }
        Ok(Self { http: Http::new(url, ca_file)?, token })
    }

    fn request(&self, method: &str, path: &str) -> Result<Vec<u8>, HttpError> {
        match self.http.request(method, path, self.token.as_deref(), None, &[]) {
            Err(HttpError::Status(401, said)) => {
                let state = if self.token.is_some() { "holds another" } else { "is not set" };
                Err(HttpError::Status(401, format!("{said}, and {ADMIN_TOKEN} {state}")))
            }
            result => result,
        }
    }

    fn summaries(&self) -> Result<Vec<Summary>, Error> {
        Ok(serde_json::from_slice::<Fleet<Summary>>(&self.request("GET", "/api/v1/summaries")?)?
            .nodes)
    }

    fn on_node(&self, method: &str, name: &str) -> Result<Vec<u8>, Error> {
        let unknown = || Error::UnknownNode(name.to_owned());
        // A node that has only been seen goes by its address, which may have colons.
        is_node_name(&name.replace(':', "-")).then_some(()).ok_or_else(unknown)?;
        match self.request(method, &format!("/api/v1/nodes/{name}")) {
            Err(HttpError::Status(404, _)) => Err(unknown()),
            result => Ok(result?),
        }
    }

    fn report(&self, name: &str) -> Result<Report, Error> {
        Report::from_json(&self.on_node("GET", name)?)
            .map_err(|error| Error::Refused(error.to_string()))
    }

    pub fn forget(&self, name: &str) -> Result<(), Error> {
        match self.on_node("DELETE", name) {
            // A script that forgets a name before each install has to work the first time too.
            Err(error @ Error::UnknownNode(_)) => log::event("warning", error),
            result => drop(result?),
        }
        Ok(())
    }

    pub fn show(&self, view: &View) -> Result<String, Error> {
        match (&view.node, view.json) {
            (Some(name), false) => Ok(table::render(&self.report(name)?)),
            (Some(name), true) => to_json(&Fleet { nodes: vec![self.report(name)?] }),
            (None, false) => Ok(fleet_table(&self.summaries()?)),
            (None, true) => {
                to_json(&serde_json::from_slice(&self.request("GET", "/api/v1/nodes")?)?)
            }
        }
    }

    /// Waits until no expected node has more to say. Returns what to print, and whether all succeeded.
    pub fn pass(&self, gate: &Gate, json: bool) -> Result<(String, bool), Error> {
        let (start, began_at) = (Instant::now(), now());
        let mut nodes = loop {
            let is_last_look = start.elapsed() >= gate.timeout;
            match self.summaries() {
                Ok(known) => {
                    let mut nodes = expected(known, gate);
                    if let Some(max_age) = gate.max_age {
                        nodes.iter_mut().for_each(|node| discount_if_old(node, began_at, max_age));
                    }
                    // A node that has timed out or is silent may still come round.
                    let waiting: Vec<&str> = nodes
                        .iter()
                        .filter(|node| !node.verdict.is_final())
                        .map(|node| node.node.as_str())
                        .collect();
                    if is_last_look || (waiting.is_empty() && !nodes.is_empty()) {
                        break nodes;
                    }
                    log::event(
                        "waiting",
                        format_args!("{}; for {:.200}", counts(&nodes), waiting.join(", ")),
                    );
                }
                Err(Error::Http(error)) if error.may_pass() && !is_last_look => {
                    log::event("waiting", error)
                }
                Err(error) => return Err(error),
            }
            std::thread::sleep(POLL.min(gate.timeout.saturating_sub(start.elapsed())));
        };
        if gate.max_age.is_none() {
            nodes.iter().for_each(|node| warn_if_old(node, began_at));
        }
        let passed =
            !nodes.is_empty() && nodes.iter().all(|node| node.verdict == Verdict::Succeeded);
        let report = |node: &Summary| {
            if node.reported_at.is_some() { self.report(&node.node) } else { Ok(node.as_report()) }
        };
        if json {
            return Ok((
                to_json(&Fleet { nodes: nodes.iter().map(report).collect::<Result<_, _>>()? })?,
                passed,
            ));
        }
        let table = fleet_table(&nodes);
        nodes.retain(|node| node.verdict == Verdict::Failed);
        let first_failure = nodes
            .first()
            .map(report)
            .transpose()?
            .map(|report| format!("\n{}", table::render(&report)));
        Ok((table + &first_failure.unwrap_or_default(), passed))
    }
}

/// The record of a name outlives its machine, so its age matters.
fn age(node: &Summary, at: i64) -> Option<Duration> {
    u64::try_from(at.saturating_sub(node.reported_at?)).ok().map(Duration::from_millis)
}

fn discount_if_old(node: &mut Summary, wait_began: i64, max_age: Duration) {
    if let Some(age) = age(node, wait_began).filter(|age| *age > max_age) {
        let earlier = format!("{} {}", node.verdict, node.detail);
        let detail = format!(
            "its report is {}s older than this wait: {}",
            age.as_secs(),
            earlier.trim_end()
        );
        *node = Summary::unheard(&node.node, Verdict::Silent, &detail);
    }
}

fn warn_if_old(node: &Summary, wait_began: i64) {
    if let Some(age) = age(node, wait_began).filter(|age| *age >= WARN_AFTER) {
        let (name, minutes) = (&node.node, age.as_secs() / 60);
        log::event(
            "warning",
            format_args!(
                "the report of {name} is {minutes} minutes old; if that is its earlier install, `forget` the name, and pass --max-age"
            ),
        );
    }
}

fn to_json(fleet: &Fleet<Report>) -> Result<String, Error> {
    Ok(serde_json::to_string_pretty(fleet)? + "\n")
}

fn expected(known: Vec<Summary>, gate: &Gate) -> Vec<Summary> {
    if gate.expected.is_empty() {
        return known;
    }
    let known: BTreeMap<&str, &Summary> =
        known.iter().map(|node| (node.node.as_str(), node)).collect();
    let find = |name: &String| {
        // Two hosts of one short name in different domains leave it unclear which is meant.
        let only_alike = || {
            let mut alike = known.values().filter(|node| is_same_host(&node.node, name.trim()));
            alike.next().filter(|_| alike.next().is_none())
        };
        known.get(name.trim()).or_else(only_alike).map_or_else(
            || Summary::unheard(name, Verdict::Silent, "is expected, and has not reported"),
            |node| (*node).clone(),
        )
    };
    gate.expected.iter().map(find).collect()
}

fn counts(nodes: &[Summary]) -> String {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    nodes.iter().for_each(|node| *counts.entry(node.verdict.to_string()).or_default() += 1);
    let counts: Vec<String> =
        counts.iter().map(|(verdict, count)| format!("{count} {verdict}")).collect();
    if counts.is_empty() { "no nodes yet".to_owned() } else { counts.join(", ") }
}

fn fleet_table(nodes: &[Summary]) -> String {
    let width = nodes.iter().map(|node| node.node.len()).max().unwrap_or(0).max(4);
    let row = |node: &Summary| {
        let clone = if node.shares_machine_id { "[shares its machine id] " } else { "" };
        let line = format!(
            "{:width$}  {:9}  {:7}  {clone}{}",
            node.node,
            node.verdict,
            format!("{}/{}", node.steps_finished, node.steps),
            node.detail
        );
        format!("{}\n", line.trim_end())
    };
    let head = if nodes.is_empty() {
        String::new()
    } else {
        format!("{:width$}  VERDICT    STEPS    DETAIL\n", "NODE")
    };
    printable(&format!("{head}{}{}\n", nodes.iter().map(row).collect::<String>(), counts(nodes)))
}
