//! Load, validate, compile, write.

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::input::{self, Host};
use crate::request::Request;
use crate::{node, output, target};

/// Writes the artefacts unless there is an error, and returns every finding.
pub fn build(request: &Request, host: &Host) -> Vec<Diagnostic> {
    let mut found = Diagnostics::default();
    let mut artefacts = Vec::new();
    let agent = found.take(input::load_agent(request, host)).unwrap_or(node::agent::Agent::Baked);
    for (server, node) in input::load(request, host, &mut found) {
        node::validate(&node, &mut found);
        artefacts.extend(
            target::compile(&node, &agent, request, &mut found).map(|artefact| (server, artefact)),
        );
    }
    if request.strict {
        found.promote_warnings();
    }
    if !found.has_errors() {
        found.take(output::write(request, &artefacts));
    }
    found.into_vec()
}
