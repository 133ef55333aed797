//! Load, validate, compile, write.

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::input::{self, Host};
use crate::node::Node;
use crate::node::agent::Agent;
use crate::request::Request;
use crate::{node, output, target};

/// Writes the artefacts unless there is an error, and returns every finding.
pub fn build(request: &Request, host: &Host) -> Vec<Diagnostic> {
    let mut found = Diagnostics::default();
    let mut artefacts = Vec::new();
    let agent = input::load_agent(request, host, &mut found);
    for (server, mut node) in input::load(request, host, &mut found) {
        prepare(&mut node, &agent, &mut found);
        let artefact = target::compile(&node, server.as_deref(), &agent, request, &mut found);
        artefacts.extend(artefact.map(|artefact| (server, artefact)));
    }
    if request.strict {
        found.promote_warnings();
    }
    if !found.has_errors() {
        found.take(output::write(request, &artefacts));
    }
    found.into_vec()
}

/// What stands between loading and any target.
pub fn prepare(node: &mut Node, agent: &Agent, found: &mut Diagnostics) {
    node::validate(node, found);
    if !matches!(agent, Agent::None) {
        node.hold_netplan_files();
    }
}
