//! Turns a node into bytes. Nothing here reads the disk, the clock or the environment.

mod agent_files;
mod cloud_config;
mod flatcar;
mod gzip;
mod plan_shell;
mod provider;

use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::node::Node;
use crate::node::agent::Agent;
use crate::request::{Request, Target};
use cloud_config::UserData;
use pilotlight_shared::file::Mode;
use pilotlight_shared::yaml::{self, Charset, Yaml};

pub struct Artefact {
    pub bytes: Vec<u8>,
    pub mode: Mode,
    pub extension: &'static str,
}

pub fn compile(
    node: &Node,
    agent: &Agent,
    request: &Request,
    found: &mut Diagnostics,
) -> Option<Artefact> {
    let (bytes, extension) = match request.target {
        Target::CloudConfig => {
            let user_data = UserData::assemble(node, agent, request, found)?;
            (provider::fit(&user_data, request.provider, node, found)?, "yaml")
        }
        Target::Butane | Target::Ignition => {
            let config = flatcar::lower(node, agent, request, found)?;
            if let Some(provider) = request.provider {
                found.take(provider::check_ignition(config.ignition().len(), provider, node))?;
            }
            match request.target {
                Target::Butane => (found.take(config.butane(&node.at))?.into_bytes(), "bu"),
                _ => (config.ignition().into_bytes(), "ign"),
            }
        }
    };
    Some(Artefact { bytes, mode: Mode::PRIVATE, extension })
}

fn write_yaml(root: &Yaml, charset: Charset) -> Result<String, Diagnostic> {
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
