//! Turns a node into bytes. Nothing here reads the disk, the clock or the environment.

mod cloud_config;
mod gzip;
mod plan_shell;
mod provider;

use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::node::Node;
use crate::request::{Request, Target};
use pilotlight_shared::file::Mode;
use pilotlight_shared::yaml::{self, Charset, Yaml};

pub struct Artefact {
    pub bytes: Vec<u8>,
    pub mode: Mode,
    pub extension: &'static str,
}

pub fn compile(node: &Node, request: &Request, found: &mut Diagnostics) -> Option<Artefact> {
    match request.target {
        Target::CloudConfig => {
            let config = cloud_config::assemble(node, request, found);
            let bytes = match request.provider {
                Some(provider) => provider::fit(&config, provider, node, found)?,
                None => found.take(cloud_config::user_data(&config))?.into_bytes(),
            };
            Some(Artefact { bytes, mode: Mode::PRIVATE, extension: "yaml" })
        }
    }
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
