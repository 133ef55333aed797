//! Loads each node of an input, on all cores, and hands it to the work that a command does with it.

use super::cache::{AgentKey, Cache};
use super::choices::{Choices, Stated};
use super::{Context, Host, Opened, agent, directory, findings, open, revision};
use crate::model::Document;
use crate::model::agent::Agent;
use crate::request::{Input, Request, Revision, Target, WebUrl};
use pilotlight_source::diagnostic::Diagnostics;
use rayon::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Where a guest of `try --seal` finds its control plane. No service is known to want this port.
pub const TRIAL_URL: &str = "http://127.0.0.1:17917";

/// Is told how many nodes are done, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// A node of a spec or an inventory that has yet to be loaded.
pub(super) struct Member {
    pub server: Option<String>,
    pub stated: Stated,
    pub request: Request,
}

pub struct Loaded {
    /// The node's name in its spec or inventory, if it has one.
    pub server: Option<String>,
    pub document: Document,
    /// With the options that its inventory gives it, and its revision.
    pub request: Request,
    pub agent: Arc<Agent>,
}

pub struct Outcome<T> {
    pub server: Option<String>,
    /// `None` if the node could not be loaded, or the work gave nothing.
    pub value: Option<T>,
    pub found: Diagnostics,
}

/// `work` gets the findings from loading its node, and adds its own. `found` gets those about the input
/// as a whole.
pub fn for_each<T: Send>(
    request: &Request,
    host: &Host,
    progress: Progress<'_>,
    found: &mut Diagnostics,
    work: impl Fn(Loaded, &mut Diagnostics) -> Option<T> + Sync,
) -> Vec<Outcome<T>> {
    let (cache, mut opening) = (Cache::for_nodes(1), Diagnostics::default());
    let members = match open(&mut Context::new(request, host, &cache, &mut opening)) {
        Some(Opened::Members(members)) => members,
        Some(Opened::One(document)) => {
            let fleet = Fleet { host, cache, work };
            return vec![fleet.finish(None, Some(*document), without_input(request), opening)];
        }
        None => {
            agent::load(request, host, found);
            Vec::new()
        }
    };
    found.extend(opening);
    Fleet { host, cache: Cache::for_nodes(members.len()), work }.run(&members, progress)
}

/// The request for one machine. It leaves out the input, which may hold a whole inventory that would
/// otherwise be copied for each machine.
pub(super) fn without_input(request: &Request) -> Request {
    Request { input: Input::Default, ..request.clone() }
}

struct Fleet<'a, W> {
    host: &'a Host,
    cache: Cache,
    work: W,
}

impl<T: Send, W: Fn(Loaded, &mut Diagnostics) -> Option<T> + Sync> Fleet<'_, W> {
    /// Local scripts may share files, so the nodes that have any are loaded one at a time, in order.
    fn run(&self, members: &[Member], progress: Progress<'_>) -> Vec<Outcome<T>> {
        if let [only] = members {
            return vec![self.with_scripts(only)];
        }
        let done = AtomicUsize::new(0);
        let count = |outcome| {
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, members.len());
            outcome
        };
        let early: Vec<Option<Outcome<T>>> =
            members.par_iter().map(|member| self.without_scripts(member).map(count)).collect();
        let mut outcomes = Vec::new();
        for (member, outcome) in members.iter().zip(early) {
            outcomes.push(outcome.unwrap_or_else(|| count(self.with_scripts(member))));
        }
        outcomes
    }

    fn with_scripts(&self, member: &Member) -> Outcome<T> {
        let mut found = Diagnostics::default();
        let document = self.load(member, &member.request, &mut found);
        self.finish(member.server.clone(), document, member.request.clone(), found)
    }

    /// `None` if the node has a local script to run.
    fn without_scripts(&self, member: &Member) -> Option<Outcome<T>> {
        let mut found = Diagnostics::default();
        let request = Request { skips_local_scripts: true, ..member.request.clone() };
        let document = self.load(member, &request, &mut found);
        let has_scripts =
            document.as_ref().is_some_and(|document| document.history.has_skipped_scripts);
        if has_scripts && !member.request.skips_local_scripts {
            return None;
        }
        Some(self.finish(member.server.clone(), document, member.request.clone(), found))
    }

    fn load(
        &self,
        member: &Member,
        request: &Request,
        found: &mut Diagnostics,
    ) -> Option<Document> {
        let context = &mut Context::new(request, self.host, &self.cache, found);
        directory::load(Choices::settle(member.stated.clone(), context), context)
    }

    fn finish(
        &self,
        server: Option<String>,
        document: Option<Document>,
        mut request: Request,
        mut found: Diagnostics,
    ) -> Outcome<T> {
        request.seal &= !request.leaves_unsealed;
        if request.seal && request.is_trial {
            request.report_url = Some(WebUrl(TRIAL_URL.to_owned()));
        }
        let key = AgentKey {
            source: request.agent.clone(),
            is_for_installimage: request.target == Target::Installimage,
            binary: request.agent_binary.clone(),
            report_url: request.report_url.clone(),
            report_ca: request.report_ca.clone(),
            seal: request.seal,
        };
        let agent =
            self.cache.agents.get(key, &mut found, |found| agent::load(&request, self.host, found));
        let Some(mut document) = document else { return Outcome { server, value: None, found } };
        if request.revision.is_none() && (agent.is_present() || request.is_listed()) {
            request.revision = Some(Revision(revision::of(&document, &request, &agent, self.host)));
        }
        if request.seal {
            document.history.digest = revision::of(&document, &request, &agent, self.host);
        }
        if request.seal || request.is_listed() {
            document.history.outside_secrets = self.host.secrets();
        }
        let masker = findings::Masker::of(&document);
        let value =
            (self.work)(Loaded { server: server.clone(), document, request, agent }, &mut found);
        Outcome { server, value, found: masker.apply(found) }
    }
}
