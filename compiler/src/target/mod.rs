//! Turns a node into bytes. Nothing here reads the disk, the clock or the environment.

mod agent_files;
mod cloud_config;
mod commands;
mod flatcar;
mod gzip;
mod installimage;
mod late_files;
mod nocloud;
mod open_syntax;
mod plan_shell;
mod provider;
mod script;
mod sshd;
mod unpack;
mod work;

pub use cloud_config::{UserData, settings as final_settings};
pub use gzip::gzip;
pub use installimage::SEED_PATH;
pub use nocloud::{SEED_FILES, image as seed_image, read_image as read_seed_image};
pub use plan_shell::SCRIPT_PATH as PLAN_SCRIPT_PATH;
pub use provider::check_raw_size;

use crate::node::Node;
use crate::node::agent::Agent;
use crate::request::{Request, Target};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};

use pilotlight_protocol::file::Mode;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset, Yaml};

pub enum Artefact {
    File { bytes: Vec<u8>, mode: Mode, extension: &'static str },
    Directory(Vec<(&'static str, Vec<u8>)>),
}

/// `server` is the node's name in its spec, if it has one.
pub fn compile(
    node: &Node,
    server: Option<&str>,
    agent: &Agent,
    request: &Request,
    found: &mut Diagnostics,
) -> Option<Artefact> {
    if request.provider.is_some()
        && matches!(request.target, Target::Installimage | Target::Script | Target::Nocloud)
    {
        found.note(
            Code::Ignored,
            &Location::new("--provider"),
            "this target does not pass through a cloud's API, so it has no size limit",
        );
    }
    let private =
        |bytes: Vec<u8>, extension| Artefact::File { bytes, mode: Mode::PRIVATE, extension };
    let executable = |script: String| Artefact::File {
        bytes: script.into_bytes(),
        mode: Mode::PRIVATE_EXECUTABLE,
        extension: "sh",
    };
    Some(match request.target {
        Target::CloudConfig => {
            let user_data = UserData::assemble(node, agent, request, found)?;
            private(provider::fit(&user_data, request.provider, node, agent, found)?, "yaml")
        }
        Target::Butane | Target::Ignition => {
            let config = flatcar::lower(node, agent, request, found)?;
            if let Some(provider) = request.provider {
                found.take(provider::check_ignition(
                    config.ignition().len(),
                    provider,
                    node,
                    agent,
                ))?;
            }
            match request.target {
                Target::Butane => private(found.take(config.butane(&node.at))?.into_bytes(), "bu"),
                _ => private(config.ignition().into_bytes(), "ign"),
            }
        }
        Target::Installimage => {
            let user_data = UserData::assemble(node, agent, request, found)?;
            executable(installimage::render(found.take(user_data.text())?, agent, &node.at))
        }
        Target::Script => executable(script::render(node, agent, request, found)?),
        Target::Nocloud => {
            let user_data = UserData::assemble(node, agent, request, found)?;
            let seed = nocloud::seed(found.take(user_data.text())?, server);
            match request.output.as_ref().and_then(|path| path.extension()) {
                Some(extension) if extension.eq_ignore_ascii_case("iso") => {
                    private(found.take(nocloud::image(seed))?, "iso")
                }
                _ => Artefact::Directory(seed),
            }
        }
    })
}

pub fn write_yaml(root: &Yaml, charset: Charset) -> Result<String, Diagnostic> {
    let explain = |error: yaml::WriteError| {
        Diagnostic::error(
            Code::Output,
            &root.at,
            error.to_string(),
            "simplify the value that it names",
        )
    };
    yaml::write(root, charset).map_err(explain)
}
