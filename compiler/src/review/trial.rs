//! The compiler's part of `try`.

use super::check::mention_mended;
use crate::emit::Artefact;
use crate::input::{self, Host};
use crate::pipeline;
use crate::request::{AgentSource, Request};
use pilotlight_source::diagnostic::Diagnostics;

/// The config for a guest that has the agent, and that agent.
pub fn for_guest(
    request: &Request,
    host: &Host,
    found: &mut Diagnostics,
) -> Option<(Vec<u8>, Vec<u8>)> {
    let agent = found.take(input::agent_binary(request, host));
    let request =
        &Request { agent: Some(AgentSource::Baked), agent_binary: None, ..request.clone() };
    mention_mended(request, host, found);
    match pipeline::compile(request, host, found).pop()?.artefact {
        Artefact::File { bytes, .. } => Some((bytes, agent?.bytes)),
        Artefact::Directory(_) => None,
    }
}
