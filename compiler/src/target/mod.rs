//! Turns a node into bytes. Nothing here reads the disk, the clock or the environment.

mod cloud_config;
mod gzip;
mod plan_shell;
mod provider;

use crate::diagnostic::Diagnostics;
use crate::node::Node;
use crate::request::{Request, Target};
use pilotlight_shared::file::Mode;

pub struct Artefact {
    pub bytes: Vec<u8>,
    pub mode: Mode,
    pub extension: &'static str,
}

pub fn compile(node: &Node, request: &Request, found: &mut Diagnostics) -> Option<Artefact> {
    match request.target {
        Target::CloudConfig => {
            let mut bytes = cloud_config::render(node, request, found)?.into_bytes();
            if let Some(provider) = request.provider {
                bytes = provider::fit(bytes, provider, node, found)?;
            }
            Some(Artefact { bytes, mode: Mode::PRIVATE, extension: "yaml" })
        }
    }
}
