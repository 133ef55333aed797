//! The compiler's part of `try`.

use super::check::mention_mended;
use crate::emit::Artefact;
use crate::input::{self, Host};
use crate::pipeline;
use crate::request::{AgentSource, Request, Target};
use pilotlight_source::diagnostic::Diagnostics;
use pilotlight_system::redact::Secrets;

pub struct GuestConfig {
    pub bytes: Vec<u8>,
    pub is_ignition: bool,
    /// The agent that the guest is to have.
    pub agent: Vec<u8>,
    pub secrets: Secrets,
    /// If the config is sealed.
    pub control_plane: Option<GuestControlPlane>,
}

/// The server that a sealed guest asks for its key.
pub struct GuestControlPlane {
    pub url: &'static str,
    pub seal_key: &'static str,
}

pub fn for_guest(request: &Request, host: &Host, found: &mut Diagnostics) -> Option<GuestConfig> {
    let agent = found.take(input::agent_binary(request, host));
    let request = &Request {
        agent: Some(AgentSource::Baked),
        agent_binary: None,
        is_trial: true,
        ..request.clone()
    };
    mention_mended(request, host, found);
    let compiled = pipeline::compile_one(request, host, found)?;
    let Artefact::File { bytes, .. } = compiled.artefact else { return None };
    Some(GuestConfig {
        bytes,
        is_ignition: compiled.request.target == Target::Ignition,
        secrets: super::mask::of_node(&compiled.node, &compiled.lowered),
        agent: agent?.bytes,
        control_plane: compiled.request.seal.then_some(GuestControlPlane {
            url: input::TRIAL_URL,
            seal_key: input::STAND_IN_SEAL_KEY,
        }),
    })
}
