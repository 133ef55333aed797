//! All that this crate asks of the compiler: a seed's user-data, and its image.

pub use pilotlight_compiler::{AgentSource, Assignment, Host, Seeded, WebUrl};

use crate::desired::Vm;
use pilotlight_compiler::{Input, LOGIN_PLACE, Login, Request, Servers};
use pilotlight_source::diagnostic::{Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use std::path::PathBuf;

/// What a manifest's `spec.config` asks to have compiled.
pub struct Config {
    pub path: Option<PathBuf>,
    /// Of the inventory at `path`.
    pub machine: Option<String>,
    pub secrets: Option<PathBuf>,
    pub seal: bool,
    pub modules: Vec<String>,
    pub library: Option<PathBuf>,
    pub variables: Vec<Assignment>,
    pub skip: Vec<String>,
    pub fail_fast: bool,
    pub agent: Option<AgentSource>,
    pub report_url: Option<WebUrl>,
    pub report_ca: Option<PathBuf>,
}

/// Where the manifest declares what is compiled.
pub struct Places<'a> {
    pub config: &'a Location,
    pub login: &'a Location,
}

/// The config, together with the VM's user and password.
pub fn user_data(
    config: Config,
    vm: &Vm,
    places: &Places<'_>,
    host: &Host,
    found: &mut Diagnostics,
) -> Option<Seeded> {
    let modules = config.modules.join(":");
    let request = Request {
        input: config.path.map(Input::Path).unwrap_or_default(),
        servers: config.machine.map(Servers::Named).unwrap_or_default(),
        secrets: config.secrets,
        seal: config.seal,
        modules: if modules.is_empty() { None } else { Some(modules) },
        library: config.library,
        variables: config.variables,
        skip: config.skip,
        fail_fast: config.fail_fast,
        agent: config.agent,
        report_url: config.report_url,
        report_ca: config.report_ca,
        ..Request::default()
    };
    let user = vm.declared("ciuser");
    let login = Login {
        user: user.as_deref(),
        has_keys: vm.keeps_live_keys || vm.settings.contains_key("sshkeys"),
        password: vm.password.as_ref().map(|password| password.0.as_str()),
        salt: vm.to_string(),
        at: places.login,
    };
    let mut compiled = Diagnostics::default();
    let seeded = pilotlight_compiler::user_data(&request, &login, host, &mut compiled);
    for finding in compiled.into_vec() {
        found.push(in_manifest(finding, places));
    }
    seeded
}

/// The compiler speaks of `build`'s options, which a manifest gives as the keys of `config`.
fn in_manifest(mut finding: Diagnostic, places: &Places<'_>) -> Diagnostic {
    if &*finding.at.file == LOGIN_PLACE {
        finding.at = places.login.clone();
    } else if finding.at.file.starts_with("--") {
        finding.message =
            format!("{}: {}", finding.at.file.trim_start_matches('-'), finding.message);
        finding.at = places.config.clone();
    }
    if let Some(fix) = finding.fix.as_mut().filter(|fix| fix.contains(" --agent ")) {
        fix.push_str("; in a manifest, that is the key `agent` of `config`");
    }
    finding
}

/// An ISO image of the files, each given by its name and content.
pub fn seed_image(files: &[(&'static str, Vec<u8>)]) -> Result<Vec<u8>, Diagnostic> {
    pilotlight_compiler::seed_image(files.to_vec())
}
