//! Builds each node for what the compiler says of it, and adds what only `check` looks for.

use super::route::Route;
use super::scripts::Scripts;
use super::{
    Checker, apt_keys, autoinstall, commands, exposure, files, inside, lock_out, modules,
    network_config, owners, reconcile, resolv_conf, shell, values, variables,
};
use crate::input::{self, Loaded};
use crate::model::agent::Agent;
use crate::model::own::Edition;
use crate::model::problems::ForCheck;
use crate::model::{Document, Parsed, Platform};
use crate::request::{Decryption, Request, Servers};
use crate::seal::Seal;
use crate::{emit, lower, pipeline};
use pilotlight_protocol::file::OWN_DIRECTORY;
use pilotlight_source::diagnostic::Diagnostics;
use std::sync::{Mutex, PoisonError};

pub fn check(request: &Request, route: Route, checker: &mut Checker<'_>, found: &mut Diagnostics) {
    let mut request =
        Request { keeps_history: true, decryption: Decryption::Never, ..request.clone() };
    if request.servers == Servers::Unspecified {
        request.servers = Servers::Any;
    }
    let (host, checker, mut of_input) = (checker.host, Mutex::new(checker), Diagnostics::default());
    let work = |Loaded { server, document, request, agent }, found: &mut Diagnostics| {
        let job = Job { request: &request, agent: &agent, route, server: server.as_deref() };
        let checker = &mut checker.lock().unwrap_or_else(PoisonError::into_inner);
        check_document(document, std::mem::take(found), &job, checker, found);
        Some(())
    };
    let mut outcomes = input::for_each(&request, host, &|_, _| {}, &mut of_input, work);
    let add_as_check = |built: Diagnostics, found: &mut Diagnostics| {
        reconcile::reconcile(built, Diagnostics::default(), ForCheck::default(), route, found);
    };
    add_as_check(of_input, found);
    for not_loaded in outcomes.iter_mut().filter(|outcome| outcome.value.is_none()) {
        add_as_check(std::mem::take(&mut not_loaded.found), &mut not_loaded.found);
    }
    input::gather(outcomes, found);
}

/// How a node is to get its config.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub request: &'a Request,
    pub agent: &'a Agent,
    pub route: Route,
    pub server: Option<&'a str>,
}

/// `built` has what was found while the node was loaded.
pub fn check_document(
    mut document: Document,
    mut built: Diagnostics,
    job: &Job<'_>,
    checker: &mut Checker<'_>,
    found: &mut Diagnostics,
) {
    let Job { request, agent, route, server } = *job;
    let (mut linted, mut modelled) = (Diagnostics::default(), ForCheck::default());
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
    let seal = Seal::of(&parsed, agent, request, server, &mut built);
    let lowered = lower::lower(node, agent, request, seal.as_ref(), &mut built);
    // A file that may go to the node as it is needs an output only to be measured with its agent.
    let needs_output = route != Route::AsItIs || request.provider.is_some();
    if let Some(lowered) = lowered.filter(|_| needs_output) {
        emit::emit(
            &lowered.body,
            &emit::Job { node, settings, server, agent, request },
            &mut built,
        );
    }
    reconcile::reconcile(built, linted, modelled, route, found);
}

/// The compiler may speak of the same values, so these findings are weighed against its own.
fn lint_values(parsed: &Parsed, job: &Job<'_>, found: &mut Diagnostics) {
    let (Parsed { node, settings, history, .. }, Job { request, agent, route, .. }) =
        (parsed, *job);
    let is_cloud_init = request.target.platform() == Platform::CloudInit;
    let scripts = &Scripts::of(node);
    // The other targets refuse by themselves whatever they cannot convert.
    if is_cloud_init {
        values::check(&settings.written, &history.file_lists, route, found);
        resolv_conf::check(node, settings, found);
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
    if history.edition == Edition::First {
        variables::check(node, settings, found);
    }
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
