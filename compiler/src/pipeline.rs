//! Load, validate, compile, write.

use crate::input::{self, Host};
use crate::node::Node;
use crate::node::agent::Agent;
use crate::request::Request;
use crate::target::Artefact;
use crate::{node, output, target};
use pilotlight_source::diagnostic::Diagnostics;

/// Writes the artefacts unless there is an error.
pub fn build(request: &Request, host: &Host, found: &mut Diagnostics) -> Option<()> {
    let artefacts = compile(request, host, found);
    if request.strict {
        found.promote_warnings();
    }
    if found.has_errors() { None } else { found.take(output::write(request, &artefacts)) }
}

/// Each artefact comes with the name of its server, if it has one.
pub fn compile(
    request: &Request,
    host: &Host,
    found: &mut Diagnostics,
) -> Vec<(Option<String>, Artefact)> {
    let mut artefacts = Vec::new();
    let agent = input::load_agent(request, host, found);
    for (server, mut node) in input::load(request, host, found) {
        prepare(&mut node, &agent, found);
        let artefact = target::compile(&node, server.as_deref(), &agent, request, found);
        artefacts.extend(artefact.map(|artefact| (server, artefact)));
    }
    artefacts
}

/// What stands between loading and any target.
pub fn prepare(node: &mut Node, agent: &Agent, found: &mut Diagnostics) {
    node::validate(node, found);
    if !matches!(agent, Agent::None) {
        node.hold_netplan_files();
    }
}
