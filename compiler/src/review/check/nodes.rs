//! Builds each node for what the compiler says of it, and adds what only `check` looks for.

use super::route::Route;
use super::scripts::Scripts;
use super::{
    Checker, apt_keys, autoinstall, commands, exposure, files, inside, lock_out, modules,
    network_config, owners, reconcile, shell, values, variables,
};
use crate::input::{self, Loaded};
use crate::model::agent::Agent;
use crate::model::problems::ForCheck;
use crate::model::{Parsed, Platform};
use crate::request::{Request, Servers};
use crate::{emit, lower, pipeline};
use pilotlight_protocol::file::OWN_DIRECTORY;
use pilotlight_source::diagnostic::Diagnostics;

pub fn check(request: &Request, route: Route, checker: &mut Checker<'_>, found: &mut Diagnostics) {
    let mut request = Request { keeps_history: true, ..request.clone() };
    if request.servers == Servers::Unspecified {
        request.servers = Servers::Any;
    }
    let mut built = Diagnostics::default();
    let agent = input::load_agent(&request, checker.host, &mut built);
    let nodes = input::load(&request, checker.host, &mut built);
    check_loaded(nodes, built, &Job { request: &request, agent: &agent, route }, checker, found);
}

/// How a node is to get its config.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub request: &'a Request,
    pub agent: &'a Agent,
    pub route: Route,
}

/// `built` has what was found while the nodes were loaded.
pub fn check_loaded(
    nodes: Vec<Loaded>,
    mut built: Diagnostics,
    job: &Job<'_>,
    checker: &mut Checker<'_>,
    found: &mut Diagnostics,
) {
    let Job { request, agent, route } = *job;
    let (mut linted, mut modelled) = (Diagnostics::default(), ForCheck::default());
    for Loaded { server, mut document } in nodes {
        // What `build` wrote may be checked too.
        if route != Route::Built {
            document.files.retain(|file| !file.path.is_within(OWN_DIRECTORY));
        }
        let mut parsed = pipeline::parse(document, agent, request, &mut built);
        std::mem::take(&mut parsed.problems).for_check(
            request.target.platform(),
            &mut built,
            &mut modelled,
        );
        lint_values(&parsed, job, &mut linted);
        lint_meaning(&parsed, job, checker, found);
        let Parsed { node, settings, .. } = &parsed;
        if let Some(lowered) = lower::lower(node, agent, request, &mut built) {
            let job = emit::Job { node, settings, server: server.as_deref(), agent, request };
            emit::emit(&lowered.body, &job, &mut built);
        }
    }
    reconcile::reconcile(built, linted, modelled, route, found);
}

/// The compiler may speak of the same values, so these findings are weighed against its own.
fn lint_values(parsed: &Parsed, job: &Job<'_>, found: &mut Diagnostics) {
    let (Parsed { node, settings, history, .. }, Job { request, agent, route }) = (parsed, *job);
    let is_cloud_init = request.target.platform() == Platform::CloudInit;
    let scripts = &Scripts::of(node);
    // The other targets refuse by themselves whatever they cannot convert.
    if is_cloud_init {
        values::check(&settings.written, &history.file_lists, route, found);
        commands::check_resolv_conf(node, settings, found);
        commands::check_deadlocks(node, found);
    }
    // Ubuntu's installer makes a user of its own, and a part that we have not read may make one.
    let has_other_ways_in =
        history.has_unread_parts || settings.written.get("autoinstall").is_some();
    if is_cloud_init && route != Route::Snippet && !has_other_ways_in {
        lock_out::check(node, request.provider, found);
    }
    if route != Route::Built {
        owners::check_deferral(node, found);
    } else if is_cloud_init {
        owners::check_existence(node, scripts, found);
    }
    files::check(node, scripts, found);
    // Without the agent, cloud-init runs the author's commands outside our Plan.
    let stops_by_itself = request.fail_fast && (agent.is_present() || !is_cloud_init);
    if !stops_by_itself {
        commands::check_marker(&node.commands, found);
    }
}

fn lint_meaning(
    parsed: &Parsed,
    job: &Job<'_>,
    checker: &mut Checker<'_>,
    found: &mut Diagnostics,
) {
    let Parsed { node, settings, history, .. } = parsed;
    let platform = job.request.target.platform();
    for loss in &history.merge_losses {
        found.push(loss.clone());
    }
    inside::check(node, history, platform, found);
    shell::check(parsed, job, &mut checker.sources, found);
    exposure::check(node, found);
    variables::check(node, settings, found);
    apt_keys::check(node, found);
    if let Some(file) = &node.network_config {
        network_config::check(file, found);
    }
    if platform == Platform::CloudInit {
        modules::check(node, settings, job, found);
        if let Some(section) = settings.written.get("autoinstall") {
            autoinstall::check(section, checker, found);
        }
    }
}
