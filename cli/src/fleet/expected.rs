//! Which nodes the gate waits for, and which record stands for each.

use super::client::{Client, Selection};
use super::error::Error;
use glob_match::glob_match;
use pilotlight_protocol::fleet::{Summary, short_name};
use pilotlight_protocol::index::{INDEX_NAME, Index};
use pilotlight_protocol::report::Verdict;
use pilotlight_protocol::versioned::Versioned;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Expected {
    names: Vec<Named>,
    /// Each stands for all the known nodes that it matches, of which there has to be one.
    patterns: Vec<String>,
    /// Every node that the server knows is expected.
    is_everything: bool,
    /// The revision that every node has to report. `None` with an index, which has one for each machine.
    revision: Option<String>,
    /// The names that earlier looks have found, each with its installation. Neither a rewrite of the
    /// inventory nor a `forget` before a reinstall must let the gate pass without them.
    seen: BTreeMap<String, Option<i64>>,
}

pub struct Named {
    pub name: String,
    pub revision: Option<String>,
    pub instance_id: Option<String>,
}

/// An expected node as it stands.
pub struct Found {
    pub summary: Summary,
    pub wanted_revision: Option<String>,
}

impl Expected {
    pub fn new(expect: &[String], revision: Option<String>) -> Result<Self, Error> {
        let expect: Vec<&str> = expect.iter().map(|name| name.trim()).collect();
        if let Some(path) = revision.as_deref().and_then(index_path) {
            return Self::of_index(&path, &expect);
        }
        let mut expected = Self { is_everything: expect.is_empty(), revision, ..Self::default() };
        for name in expect {
            if name.contains(['*', '?', '[']) {
                expected.patterns.push(name.to_owned());
            } else {
                let revision = expected.revision.clone();
                expected.names.push(Named { name: name.to_owned(), revision, instance_id: None });
            }
        }
        Ok(expected)
    }

    pub fn of_names(names: Vec<Named>) -> Self {
        Self { names, ..Self::default() }
    }

    /// Its machines, or those of them that `expect` names.
    fn of_index(path: &Path, expect: &[&str]) -> Result<Self, Error> {
        let unreadable = |reason: String| Error::Index { path: path.to_owned(), reason };
        let json = std::fs::read(path).map_err(|error| unreadable(error.to_string()))?;
        let index = Index::from_json(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json))
            .map_err(|error| unreadable(error.to_string()))?;
        for pattern in expect {
            if !index.machines.iter().any(|machine| matches(pattern, &machine.name)) {
                return Err(Error::NotInIndex((*pattern).to_owned()));
            }
        }
        let mut names = Vec::new();
        for machine in index.machines {
            if expect.is_empty() || expect.iter().any(|pattern| matches(pattern, &machine.name)) {
                names.push(Named {
                    name: machine.name,
                    revision: Some(machine.revision),
                    instance_id: None,
                });
            }
        }
        Ok(Self::of_names(names))
    }

    /// There has to be exactly one node, by its name.
    pub fn of_instance(mut self, id: &str) -> Result<Self, Error> {
        let ([only], []) = (&mut self.names[..], &self.patterns[..]) else {
            return Err(Error::NotOneNode);
        };
        only.instance_id = Some(id.to_owned());
        Ok(self)
    }

    pub fn has_revision(&self) -> bool {
        self.revision.is_some() || self.names.iter().any(|named| named.revision.is_some())
    }

    /// One for each expected node, also for those that the server does not know.
    pub fn look(&mut self, client: &Client) -> Result<Vec<Found>, Error> {
        let mut found = self.look_up_names(client)?;
        let named: BTreeSet<String> =
            found.iter().map(|found| found.summary.node.clone()).collect();
        for (name, summary) in self.look_up_patterns(client)? {
            if !named.contains(&name) {
                found.push(Found { summary, wanted_revision: self.revision.clone() });
            }
        }
        Ok(found)
    }

    fn look_up_names(&self, client: &Client) -> Result<Vec<Found>, Error> {
        let names: Vec<&str> = self.names.iter().map(|named| named.name.as_str()).collect();
        let mut by_short_name: HashMap<String, Vec<Summary>> = HashMap::new();
        for node in client.summaries(Selection::Names(&names))? {
            let alike = by_short_name.entry(short_name(&node.node).to_owned()).or_default();
            if alike.iter().all(|other| other.node != node.node) {
                alike.push(node);
            }
        }
        let mut found = Vec::new();
        for Named { name, revision, instance_id } in &self.names {
            let alike = by_short_name.get(short_name(name)).map_or(&[][..], Vec::as_slice);
            let mut summary = choose(name, alike);
            if let Some(wanted) = instance_id.as_ref().filter(|_| summary.reported_at.is_some()) {
                let reported = client.report(&summary.node)?.instance_id;
                if reported != *wanted && !summary.is_contested {
                    summary = missing(
                        name,
                        &format!("its report is of the instance {reported}, and not {wanted}"),
                    );
                }
            }
            found.push(Found { summary, wanted_revision: revision.clone() });
        }
        Ok(found)
    }

    fn look_up_patterns(&mut self, client: &Client) -> Result<BTreeMap<String, Summary>, Error> {
        let (mut nodes, mut by_name) = (Vec::new(), BTreeMap::new());
        if self.is_everything {
            nodes = client.complete_summaries(Selection::All)?;
        }
        for pattern in &self.patterns {
            // The server knows no `[…]`, so it is asked for all that start alike.
            let wider =
                pattern.split_once('[').map_or(pattern.clone(), |(start, _)| format!("{start}*"));
            let mut matching = client.complete_summaries(Selection::Pattern(&wider))?;
            matching.retain(|node| {
                matches(pattern, node.full_name())
                    || node.twin_fqdns.iter().any(|name| matches(pattern, name))
            });
            if matching.is_empty() {
                by_name.insert(
                    pattern.clone(),
                    missing(pattern, "is expected, and no node matches it"),
                );
            }
            nodes.extend(matching);
        }
        // An installation that is still there has only changed its name.
        let installations: BTreeSet<i64> =
            nodes.iter().filter_map(|node| node.installation).collect();
        self.seen
            .retain(|_, installation| installation.is_none_or(|id| !installations.contains(&id)));
        for node in nodes {
            // An address stands for a machine only until that reports under its name.
            if node.node.parse::<IpAddr>().is_err() {
                self.seen.insert(node.node.clone(), node.installation.filter(|_| !node.is_listed));
            }
            by_name.insert(node.node.clone(), node);
        }
        for name in self.seen.keys() {
            if !by_name.contains_key(name) {
                let detail = "was forgotten, or has left the inventory, during this wait";
                by_name.insert(name.clone(), missing(name, detail));
            }
        }
        Ok(by_name)
    }
}

/// `--revision` names an index by its file, or by the directory that it is in.
fn index_path(revision: &str) -> Option<PathBuf> {
    let inside = Path::new(revision).join(INDEX_NAME);
    if revision.ends_with(".json") {
        Some(revision.into())
    } else {
        inside.is_file().then_some(inside)
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    // The crate would take a leading `!` to mean all the others.
    !pattern.starts_with('!')
        && (glob_match(pattern, name) || glob_match(pattern, short_name(name)))
}

fn missing(name: &str, detail: &str) -> Summary {
    Summary::unheard(name, Verdict::Silent, detail)
}

/// `alike` are the nodes whose names differ from this one at most by their domain. A name without a domain
/// is met by the only one of them. A name with a domain is met only by a node that is known to be in it.
fn choose(name: &str, alike: &[Summary]) -> Summary {
    let has_name = alike.iter().find(|node| node.node == name);
    let has_fqdn = || alike.iter().find(|node| node.fqdn.as_deref() == Some(name));
    if let Some(node) = has_name.or_else(has_fqdn) {
        // `db-2` of one domain, and a host that has that whole name, are twins too.
        let twins: Vec<&Summary> =
            alike.iter().filter(|other| other.full_name() == node.full_name()).collect();
        return match twins.iter().find(|twin| twin.verdict == Verdict::Failed) {
            Some(failed) => Summary {
                is_contested: twins.len() > 1 || failed.is_contested,
                ..(*failed).clone()
            },
            None if twins.len() > 1 => Summary {
                is_contested: true,
                ..missing(
                    name,
                    &format!("two machines report as {}; `forget` the old one", node.full_name()),
                )
            },
            None => node.clone(),
        };
    }
    let others: Vec<&str> = alike.iter().map(|node| node.node.as_str()).take(3).collect();
    let is_short = short_name(name) == name;
    match alike {
        [only] if is_short => only.clone(),
        [_, ..] if is_short => missing(name, &format!("could be any of {}", others.join(", "))),
        _ if others.contains(&short_name(name)) => {
            let short = short_name(name);
            missing(name, &format!("has not reported; `{short}` has, but not from this domain"))
        }
        _ => missing(name, "is expected, and has not reported"),
    }
}
