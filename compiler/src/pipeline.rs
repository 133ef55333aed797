//! Load, parse, lower, emit, write.

use crate::emit::{self, Artefact};
use crate::input::{self, Host, Loaded};
use crate::lower::{self, Lowered, built_before};
use crate::model::agent::Agent;
use crate::model::document::Settings;
use crate::model::history::History;
use crate::model::{self, Document, Node, Parsed, Platform};
use crate::output::{self, Built};
use crate::request::Request;
use pilotlight_source::diagnostic::{Code, Diagnostics};

/// One node at each stage of the way, for the commands that look at more than its bytes.
pub struct Compiled {
    pub server: Option<String>,
    pub node: Node,
    pub settings: Settings,
    pub history: History,
    pub lowered: Lowered,
    pub artefact: Artefact,
}

/// Writes the artefacts unless there is an error.
pub fn build(request: &Request, host: &Host, found: &mut Diagnostics) -> Option<()> {
    let built = compile(request, host, found);
    if request.strict {
        found.promote_warnings();
    }
    if found.has_errors() {
        return None;
    }
    found.take(output::write(request, &built))
}

/// One artefact for each node of the input. None of them may be used if `found` has an error.
pub fn compile(request: &Request, host: &Host, found: &mut Diagnostics) -> Vec<Built> {
    let agent = input::load_agent(request, host, found);
    let mut built = Vec::new();
    for loaded in input::load(request, host, found) {
        if let Some(Compiled { server, artefact, .. }) =
            compile_loaded(loaded, &agent, request, found)
        {
            built.push(Built { server, artefact });
        }
    }
    built
}

/// For an input with one node.
pub fn compile_one(request: &Request, host: &Host, found: &mut Diagnostics) -> Option<Compiled> {
    let agent = input::load_agent(request, host, found);
    let loaded = input::load(request, host, found).pop()?;
    compile_loaded(loaded, &agent, request, found)
}

pub fn compile_loaded(
    loaded: Loaded,
    agent: &Agent,
    request: &Request,
    found: &mut Diagnostics,
) -> Option<Compiled> {
    let Loaded { server, mut document } = loaded;
    let is_for_cloud_init = request.target.platform() == Platform::CloudInit;
    let built_before = is_for_cloud_init.then(|| built_before::take(&mut document)).flatten();
    let mut agent = agent;
    if agent.is_present() && built_before.as_ref().is_some_and(|before| before.has_agent) {
        let message =
            "this user-data was built with the agent already, and keeps its settings for it";
        found.note(Code::Ignored, &document.at, message);
        agent = &Agent::None;
    }
    let Parsed { node, problems, settings, history } = parse(document, agent, request, found);
    problems.for_build(request.target.platform(), found);
    let mut lowered = lower::lower(&node, agent, request, found)?;
    if let Some(before) = built_before {
        before.put_back(&node, agent, &mut lowered);
    }
    let job =
        emit::Job { node: &node, settings: &settings, server: server.as_deref(), agent, request };
    let artefact = emit::emit(&lowered.body, &job, found)?;
    Some(Compiled { server, node, settings, history, lowered, artefact })
}

/// Parses the document as its target and its agent need it.
pub fn parse(
    mut document: Document,
    agent: &Agent,
    request: &Request,
    found: &mut Diagnostics,
) -> Parsed {
    let platform = request.target.platform();
    if platform == Platform::Flatcar {
        input::mark_coreos_variables(&mut document, found);
    }
    if agent.is_present() {
        model::files::hold_netplan_files(&mut document.files);
    }
    model::parse(document, platform)
}
