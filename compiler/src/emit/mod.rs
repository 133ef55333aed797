//! Turns what was lowered into bytes. Nothing here reads the disk, the clock or the environment.

pub mod cloud_config;
mod gzip;
pub mod ignition;
pub mod nocloud;
mod provider;
pub mod script;
mod unpack;
mod user_data;

pub use gzip::gzip;
pub use nocloud::image as seed_image;
pub use provider::check_raw_size;
pub use user_data::is_garbled_as_mail;

use crate::lower::Body;
use crate::lower::cloud_init::UserData;
use crate::lower::flatcar;
use crate::model::Node;
use crate::model::agent::Agent;
use crate::model::document::Settings;
use crate::request::{Request, Target};
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset, Yaml};
use user_data::Text;

pub enum Artefact {
    File { bytes: Vec<u8>, mode: Mode, extension: &'static str },
    Directory(nocloud::Seed),
}

/// What the emitters need to know besides what was lowered.
pub struct Job<'a> {
    pub node: &'a Node,
    /// For the cloud-config emitter, which passes the author's keys on as they were written.
    pub settings: &'a Settings,
    /// The node's name in its spec, if it has one.
    pub server: Option<&'a str>,
    pub agent: &'a Agent,
    pub request: &'a Request,
}

pub fn emit(body: &Body, job: &Job<'_>, found: &mut Diagnostics) -> Option<Artefact> {
    let target = job.request.target;
    if job.request.provider.is_some()
        && matches!(target, Target::Installimage | Target::Script | Target::Nocloud)
    {
        let message = "this target does not pass through a cloud's API, so it has no size limit";
        found.note(Code::Ignored, &Location::new("--provider"), message);
    }
    match body {
        Body::CloudInit(user_data) if target == Target::Nocloud => found.take(seed(user_data, job)),
        Body::CloudInit(user_data) => {
            let text = Text::new(user_data, job.settings, &job.node.at);
            Some(private(provider::fit(&text, job, found)?, "yaml"))
        }
        Body::PostInstall(user_data, post_install) => {
            let text = found.take(Text::new(user_data, job.settings, &job.node.at).plain())?;
            Some(executable(script::post_install(text, post_install, &job.node.at)))
        }
        Body::Flatcar(config) => found.take(for_flatcar(config, job)),
        Body::Script(body) => Some(executable(script::for_ssh(&body.files, &body.run))),
    }
}

fn seed(user_data: &UserData, job: &Job<'_>) -> Result<Artefact, Diagnostic> {
    let text = Text::new(user_data, job.settings, &job.node.at).plain()?;
    let network_config = job.node.network_config.as_ref().map(SourceFile::text).transpose()?;
    let seed = nocloud::seed(text, network_config, job.server);
    let extension = job.request.output.as_ref().and_then(|path| path.extension());
    if extension.is_some_and(|extension| extension.eq_ignore_ascii_case("iso")) {
        Ok(private(nocloud::image(seed)?, "iso"))
    } else {
        Ok(Artefact::Directory(seed))
    }
}

fn for_flatcar(config: &flatcar::Config, job: &Job<'_>) -> Result<Artefact, Diagnostic> {
    if let Some(provider) = job.request.provider {
        provider::check_ignition(ignition::json(config).len(), provider, job)?;
    }
    if job.request.target == Target::Butane {
        let document = ignition::butane(config, &job.node.at);
        Ok(private(write_yaml(&document, Charset::Utf8)?.into_bytes(), "bu"))
    } else {
        Ok(private(ignition::json(config).into_bytes(), "ign"))
    }
}

fn private(bytes: Vec<u8>, extension: &'static str) -> Artefact {
    Artefact::File { bytes, mode: Mode::PRIVATE, extension }
}

fn executable(script: String) -> Artefact {
    Artefact::File { bytes: script.into_bytes(), mode: Mode::PRIVATE_EXECUTABLE, extension: "sh" }
}

pub fn write_yaml(root: &Yaml, charset: Charset) -> Result<String, Diagnostic> {
    yaml::write(root, charset).map_err(|error| {
        Diagnostic::error(
            Code::Output,
            &root.at,
            error.to_string(),
            "simplify the value that it names",
        )
    })
}
