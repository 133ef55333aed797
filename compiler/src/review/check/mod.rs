//! `pilotlight check`. An error means that the node would be wrong; the rest are warnings.

mod allow;
mod chmod;
mod commands;
mod effects;
mod files;
mod header;
mod lock_out;
mod owners;
mod reconcile;
mod render;
mod route;
mod scripts;
mod snippets;
mod sources;
mod values;
mod wrong_values;

pub use render::Format;

use super::mask::Mask;
use super::snippets::{profiles, served};
use crate::input::{self, Host, Loaded};
use crate::model::agent::Agent;
use crate::model::problems::ForCheck;
use crate::model::{Node, Parsed, Platform};
use crate::request::{Input, Request, Servers, Target};
use crate::{emit, lower, pipeline};
use pilotlight_protocol::file::OWN_DIRECTORY;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, Severity};
use pilotlight_source::files::SourceFile;
use route::Route;
use scripts::Scripts;
use sources::Sources;
use std::path::{Path, PathBuf};

pub struct Check {
    /// Config directories, specs and cloud-config files. `-` is stdin.
    pub inputs: Vec<PathBuf>,
    /// A directory of snippets for `serve`.
    pub snippets: Option<PathBuf>,
    pub format: Format,
    /// Nothing of these codes is reported.
    pub allow: Vec<Code>,
    /// Warnings count as errors.
    pub strict: bool,
}

/// `request` has the options for every input. Returns the report, and whether there is no error.
pub fn check(options: &Check, request: &Request, host: &Host) -> (String, bool) {
    let (mut found, mut sources) = (Diagnostics::default(), Sources::new(host));
    for path in &options.inputs {
        if path.is_dir() {
            let request = Request { input: Input::Path(path.clone()), ..request.clone() };
            check_nodes(&request, host, Route::Built, &mut found);
        } else if let Some(file) = found.take(host.disk().read_argument(path)) {
            sources.keep(&file);
            check_file(
                file,
                path.parent().unwrap_or(path),
                request,
                host,
                Route::AsItIs,
                &mut found,
            );
        }
    }
    if let Some(directory) = &options.snippets {
        check_snippets(directory, request, host, &mut found);
    }

    let mut findings = allow::filter(found.into_vec(), &options.allow, &mut sources);
    for finding in &mut findings {
        if options.strict && finding.severity == Severity::Warning {
            finding.severity = Severity::Error;
        }
    }
    findings.sort_by_key(|finding| finding.at.start());
    let passed = findings.iter().all(|finding| finding.severity != Severity::Error);
    (render::report(&findings, options.format, &mut sources, &Mask::new(host)), passed)
}

/// Whoever tries a file may go on to upload that file, and not what `build` makes of it.
pub fn mention_mended(request: &Request, host: &Host, found: &mut Diagnostics) {
    let Input::Path(path) = &request.input else { return };
    let Ok(file) = host.disk().read(path) else { return };
    let request = Request { skips_local_scripts: true, ..request.clone() };
    let mut all = Diagnostics::default();
    check_file(file, path.parent().unwrap_or(path), &request, host, Route::AsItIs, &mut all);
    for Diagnostic { severity, code, at, message, fix } in all.into_vec() {
        if severity == Severity::Error
            && matches!(code, Code::BadHeader | Code::NeedsDefer | Code::Tab)
        {
            let message = format!("{message}. `build` mends that, so this trial does not show it");
            found.warning(code, &at, message, fix.unwrap_or_default());
        }
    }
}

/// The report on a file that is not on the disk.
pub fn check_alone(file: SourceFile, host: &Host) -> String {
    let (mut found, mut sources) = (Diagnostics::default(), Sources::new(host));
    sources.keep(&file);
    check_file(file, Path::new(""), &Request::default(), host, Route::AsItIs, &mut found);
    render::report(&found.into_vec(), Format::Text, &mut sources, &Mask::new(host))
}

fn check_snippets(directory: &Path, request: &Request, host: &Host, found: &mut Diagnostics) {
    let request = Request { target: Target::CloudConfig, provider: None, ..request.clone() };
    for profile in profiles(directory, found) {
        let files = served(&profile, host, found);
        for file in &files {
            check_file(file.clone(), Path::new(""), &request, host, Route::Snippet, found);
            snippets::check_secrets(file, found);
        }
        snippets::check_merged(&profile, &files, found);
    }
}

fn check_file(
    file: SourceFile,
    base: &Path,
    request: &Request,
    host: &Host,
    route: Route,
    found: &mut Diagnostics,
) {
    let is_built = request.target != Target::CloudConfig
        || file.text().is_ok_and(|text| input::is_spec(&text));
    let route = if is_built { Route::Built } else { route };
    if !header::check(&file, route, found) {
        return;
    }
    if let Some(provider) = request.provider.filter(|_| route == Route::AsItIs) {
        found.take(emit::check_raw_size(file.bytes.len(), provider, &file.at));
    }
    let request = Request { input: Input::Read(file, base.to_owned()), ..request.clone() };
    check_nodes(&request, host, route, found);
}

/// Builds each node for what the compiler says of it, and adds what only `check` looks for.
fn check_nodes(request: &Request, host: &Host, route: Route, found: &mut Diagnostics) {
    let mut request = Request { keeps_history: true, ..request.clone() };
    if request.servers == Servers::Unspecified {
        request.servers = Servers::Any;
    }
    let (request, platform) = (&request, request.target.platform());
    let (mut built, mut linted) = (Diagnostics::default(), Diagnostics::default());
    let mut modelled = ForCheck::default();
    let agent = &input::load_agent(request, host, &mut built);
    for Loaded { server, mut document } in input::load(request, host, &mut built) {
        if route != Route::Built {
            // What `build` wrote may be checked too.
            document.files.retain(|file| !file.path.is_within(OWN_DIRECTORY));
        }
        let Parsed { node, problems, settings, history } =
            pipeline::parse(document, agent, request, &mut built);
        problems.for_check(platform, &mut built, &mut modelled);
        // The other targets refuse by themselves whatever they cannot convert.
        if platform == Platform::CloudInit {
            values::check(&settings.written, &history.file_lists, route, &mut linted);
            commands::check_resolv_conf(&node, &settings, &mut linted);
        }
        lint(&node, request, agent, route, &mut linted);
        if let Some(lowered) = lower::lower(&node, agent, request, &mut built) {
            let job = emit::Job {
                node: &node,
                settings: &settings,
                server: server.as_deref(),
                agent,
                request,
            };
            emit::emit(&lowered.body, &job, &mut built);
        }
    }
    reconcile::reconcile(built, linted, modelled, route, found);
}

fn lint(node: &Node, request: &Request, agent: &Agent, route: Route, found: &mut Diagnostics) {
    let is_cloud_init = request.target.platform() == Platform::CloudInit;
    let scripts = &Scripts::of(node);
    if is_cloud_init && route != Route::Snippet {
        lock_out::check(node, request.provider, found);
    }
    if route != Route::Built {
        owners::check_deferral(node, found);
    } else if is_cloud_init {
        owners::check_existence(node, scripts, found);
    }
    files::check(node, scripts, found);
    commands::note_unread(&node.commands, found);
    // Without the agent, cloud-init runs the author's commands outside our Plan.
    let stops_by_itself = request.fail_fast && (agent.is_present() || !is_cloud_init);
    if !stops_by_itself {
        commands::check_marker(&node.commands, found);
    }
    if is_cloud_init {
        commands::check_deadlocks(node, found);
    }
}
