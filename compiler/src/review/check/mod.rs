//! `pilotlight check`. An error means that the node would be wrong; the rest are warnings.

mod allow;
mod calls;
mod commands;
mod effects;
mod files;
mod header;
mod logins;
mod render;
mod schema;
mod shape;
mod sources;
mod values;

use super::secrets::Veil;
use super::snippets;
use crate::input::{self, Disk, Host, SourceFile};
use crate::node::Node;
use crate::node::agent::Agent;
use crate::request::{Input, Request, Servers, Target};
use crate::{pipeline, target};
use pilotlight_protocol::file::OWN_DIRECTORY;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, Severity};
use pilotlight_source::location::Location;
use sources::Sources;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub(super) use header::{Kind, kind};
pub(super) use logins::check_lock_out;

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Github,
}

/// How the input reaches the node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// A file that may go to cloud-init without `build`, which mends nothing then.
    AsItIs,
    /// One of several such files.
    Snippet,
    Built,
}

/// `request` has the options for every input. Returns the report, and whether there is no error.
pub fn check(options: &Check, request: &Request, host: &Host) -> (String, bool) {
    let (mut found, mut sources) = (Diagnostics::default(), Sources::default());
    for path in &options.inputs {
        if path.is_dir() {
            let request = Request { input: Input::Path(path.clone()), ..request.clone() };
            check_nodes(&request, host, Route::Built, &mut found);
        } else if let Some(file) = found.take(Disk::default().read_argument(path)) {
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
        let mut check_one = |file: &SourceFile, found: &mut Diagnostics| {
            let request =
                Request { target: Target::CloudConfig, provider: None, ..request.clone() };
            check_file(file.clone(), Path::new(""), &request, host, Route::Snippet, found);
        };
        snippets::check(directory, &mut check_one, &mut found);
    }

    let mut findings = allow::filter(found.into_vec(), &options.allow, &mut sources);
    for finding in findings
        .iter_mut()
        .filter(|finding| options.strict && finding.severity == Severity::Warning)
    {
        finding.severity = Severity::Error;
    }
    findings.sort_by(|one, other| one.at.cmp(&other.at));
    let passed = findings.iter().all(|finding| finding.severity != Severity::Error);
    (render::report(&findings, options.format, &mut sources, &Veil::new(host)), passed)
}

/// Whoever tries a file may go on to upload that file, and not what `build` makes of it.
pub fn mention_mended(request: &Request, host: &Host, found: &mut Diagnostics) {
    let Input::Path(path) = &request.input else { return };
    let Ok(file) = Disk::default().read(path) else { return };
    let (request, mut all) =
        (Request { skips_local_scripts: true, ..request.clone() }, Diagnostics::default());
    check_file(file, path.parent().unwrap_or(path), &request, host, Route::AsItIs, &mut all);
    let is_mended = |finding: &Diagnostic| {
        finding.severity == Severity::Error
            && matches!(finding.code, Code::BadHeader | Code::NeedsDefer | Code::Tab)
    };
    for Diagnostic { code, at, message, fix, .. } in all.into_vec().into_iter().filter(is_mended) {
        found.warning(
            code,
            &at,
            format!("{message}. `build` mends that, so this trial does not show it"),
            fix.unwrap_or_default(),
        );
    }
}

/// The report on a file that is not on the disk.
pub fn check_alone(file: SourceFile, host: &Host) -> String {
    let (mut found, mut sources) = (Diagnostics::default(), Sources::default());
    sources.keep(&file);
    check_file(file, Path::new(""), &Request::default(), host, Route::AsItIs, &mut found);
    render::report(&found.into_vec(), Format::Text, &mut sources, &Veil::new(host))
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
    if header::check(&file, route, found) {
        if let Some(provider) = request.provider.filter(|_| route == Route::AsItIs) {
            found.take(target::check_raw_size(file.bytes.len(), provider, &file.at));
        }
        check_nodes(
            &Request { input: Input::Read(file, base.to_owned()), ..request.clone() },
            host,
            route,
            found,
        );
    }
}

fn check_nodes(request: &Request, host: &Host, route: Route, found: &mut Diagnostics) {
    let servers = if request.servers == Servers::Unspecified {
        Servers::Any
    } else {
        request.servers.clone()
    };
    let request = &Request { servers, keeps_history: true, ..request.clone() };
    let (mut built, mut linted) = (Diagnostics::default(), Diagnostics::default());
    let agent = input::load_agent(request, host, &mut built);
    for (server, mut node) in input::load(request, host, &mut built) {
        lint(&node, request, &agent, route, &mut linted);
        if route != Route::Built {
            // What `build` wrote may be checked too.
            node.files.retain(|file| !file.path.is_within(OWN_DIRECTORY));
        }
        pipeline::prepare(&mut node, &agent, &mut built);
        target::compile(&node, server.as_deref(), &agent, request, &mut built);
    }
    reconcile(built.into_vec(), linted.into_vec(), route).for_each(|finding| found.push(finding));
}

fn lint(node: &Node, request: &Request, agent: &Agent, route: Route, found: &mut Diagnostics) {
    // The other targets refuse by themselves whatever they cannot convert.
    let is_cloud_init =
        matches!(request.target, Target::CloudConfig | Target::Installimage | Target::Nocloud);
    if is_cloud_init {
        values::check(node, route, found);
        commands::check_resolv_conf(node, found);
    }
    if is_cloud_init && route != Route::Snippet {
        logins::check_lock_out(node, request.provider, found);
    }
    if route != Route::Built {
        files::check_deferral(node, found);
    } else if is_cloud_init {
        files::check_owners(node, found);
    }
    files::check(node, found);
    logins::check(node, found);
    let stops_by_itself = request.fail_fast && !(is_cloud_init && matches!(agent, Agent::None));
    commands::check(node, is_cloud_init, stops_by_itself, found);
}

/// Where the compiler and a lint speak of one value, the lint has more to say.
fn reconcile(
    built: Vec<Diagnostic>,
    mut linted: Vec<Diagnostic>,
    route: Route,
) -> impl Iterator<Item = Diagnostic> {
    let places: HashMap<Location, usize> =
        linted.iter().enumerate().map(|(index, lint)| (lint.at.clone(), index)).collect();
    let mut kept = Vec::new();
    for mut finding in built {
        let is_of_a_value = matches!(
            finding.code,
            Code::BadMode | Code::BadPath | Code::BadValue | Code::UnknownKey
        );
        let lint = places
            .get(&finding.at)
            .filter(|_| is_of_a_value)
            .and_then(|index| linted.get_mut(*index));
        match (lint, finding.code, route) {
            (Some(lint), _, Route::Built) if finding.severity == Severity::Error => {
                lint.severity = Severity::Error
            }
            (Some(_), ..) | (_, Code::SshKey | Code::NoJoinToken, _) => {}
            (
                _,
                Code::MissingHeader | Code::Compressed | Code::NetplanNotApplied,
                Route::AsItIs | Route::Snippet,
            ) => {}
            (_, Code::BadEncoding, _) if finding.severity == Severity::Warning => {}
            (_, code, _) => {
                finding.severity = match code {
                    Code::DuplicateKey if finding.severity == Severity::Warning => Severity::Error,
                    Code::BadMode => Severity::Error,
                    // `build` refuses these, but cloud-init makes sense of them.
                    Code::BadName | Code::BadPath | Code::PathConflict if route != Route::Built => {
                        Severity::Warning
                    }
                    _ => finding.severity,
                };
                kept.push(finding);
            }
        }
    }
    kept.into_iter().chain(linted)
}
