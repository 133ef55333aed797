//! `pilotlight check`. An error means that the node would be wrong; the rest are warnings.

mod allow;
mod apt_keys;
mod autoinstall;
mod chmod;
mod commands;
mod effects;
mod exposure;
mod files;
mod header;
mod image_hints;
mod inputs;
mod inside;
mod lock_out;
mod modules;
mod named_paths;
mod network_config;
mod nodes;
mod other_readers;
mod owners;
mod reconcile;
mod render;
mod resolv_conf;
mod route;
mod scripts;
mod seed;
mod shell;
mod snippets;
mod sources;
mod terraform;
mod user_data;
mod values;
mod variables;
mod wrong_values;

pub use effects::of as effect_of;
pub use inputs::is_in_directory;
pub use render::Format;

use super::editor;
use super::mask::Mask;
use super::snippets::{profiles, served};
use crate::input::Host;
use crate::request::{Input, Request, Target};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, Severity};
use pilotlight_source::files::SourceFile;
use route::Route;
use sources::Sources;
use std::path::{Path, PathBuf};

/// What every part of checking needs.
struct Checker<'a> {
    /// The options for every input.
    request: Request,
    host: &'a Host,
    sources: Sources<'a>,
}

impl<'a> Checker<'a> {
    fn new(request: &Request, host: &'a Host) -> Self {
        Self { request: request.clone(), host, sources: Sources::new(host) }
    }
}

pub struct Check {
    /// Config directories, specs, seeds, templates and user-data. `-` is stdin.
    pub inputs: Vec<PathBuf>,
    /// A directory of snippets for `serve`.
    pub snippets: Option<PathBuf>,
    pub format: Format,
    /// Nothing of these codes is reported.
    pub allow: Vec<Code>,
    /// Warnings count as errors.
    pub strict: bool,
    /// A file that is no user-data, inventory or part of a config directory is passed over.
    pub skips_unrelated: bool,
}

/// `request` has the options for every input. Returns the report, and whether there is no error.
pub fn check(options: &Check, request: &Request, host: &Host) -> (String, bool) {
    let (mut found, mut checker) = (Diagnostics::default(), Checker::new(request, host));
    let mut paths = options.inputs.clone();
    if options.skips_unrelated {
        let text = |path: &Path| host.disk().read(path).ok()?.text().ok();
        paths.retain(|path| {
            !path.is_file() || editor::is_ours(path, &text(path).unwrap_or_default())
        });
    }
    inputs::check(&paths, &mut checker, &mut found);
    if let Some(directory) = &options.snippets {
        check_snippets(directory, &mut checker, &mut found);
    }

    let mut sources = checker.sources;
    let mut findings = allow::filter(found.into_vec(), &options.allow, &mut sources);
    for finding in &mut findings {
        if options.strict && finding.severity == Severity::Warning {
            finding.severity = Severity::Error;
        }
    }
    findings.sort_by_key(|finding| finding.at.start());
    let passed = findings.iter().all(|finding| finding.severity != Severity::Error);
    (render::report(&findings, options.format, &mut sources, host), passed)
}

/// The findings themselves, with their secrets masked.
pub fn findings(paths: &[PathBuf], request: &Request, host: &Host) -> Vec<Diagnostic> {
    let (mut found, mut checker) = (Diagnostics::default(), Checker::new(request, host));
    inputs::check(paths, &mut checker, &mut found);
    let mut findings = allow::filter(found.into_vec(), &[], &mut checker.sources);
    let mask = Mask::new(host);
    for finding in &mut findings {
        finding.message = mask.mask_known(&finding.message);
    }
    findings
}

/// Warns of the errors that `build` mends, which a trial therefore hides. They still matter to someone
/// who tries a file and then uploads that file itself.
pub fn mention_mended(request: &Request, host: &Host, found: &mut Diagnostics) {
    let Input::Path(path) = &request.input else { return };
    let Ok(file) = host.disk().read(path) else { return };
    let request = Request { skips_local_scripts: true, ..request.clone() };
    let mut all = Diagnostics::default();
    let checker = &mut Checker::new(&request, host);
    user_data::check(file, path.parent().unwrap_or(path), Route::AsItIs, checker, &mut all);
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
    let (mut found, mut checker) =
        (Diagnostics::default(), Checker::new(&Request::default(), host));
    inputs::check_file(file, Path::new(""), &mut checker, &mut found);
    render::report(&found.into_vec(), Format::Text, &mut checker.sources, host)
}

fn check_snippets(directory: &Path, checker: &mut Checker<'_>, found: &mut Diagnostics) {
    (checker.request.target, checker.request.provider) = (Target::CloudConfig, None);
    for profile in profiles(directory, found) {
        let files = served(&profile, checker.host, found);
        for file in &files {
            user_data::check(file.clone(), Path::new(""), Route::Snippet, checker, found);
            snippets::check_secrets(file, found);
        }
        snippets::check_merged(&profile, &files, found);
    }
}
