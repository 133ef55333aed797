//! Load, parse, lower, emit, write.

use crate::emit::{self, Artefact};
use crate::input::{self, Host, Loaded, Progress};
use crate::lower::{self, Lowered, built_before};
use crate::model::agent::Agent;
use crate::model::document::Settings;
use crate::model::history::History;
use crate::model::{self, Document, Node, Parsed, Platform};
use crate::output::{self, Staging};
use crate::request::{Request, Servers, Target};
use crate::seal::{Seal, Secrecy};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;

/// One node at each stage of the way, for the commands that look at more than its bytes.
pub struct Compiled {
    pub server: Option<String>,
    /// With the options that its inventory gives it.
    pub request: Request,
    pub node: Node,
    pub settings: Settings,
    pub history: History,
    pub lowered: Lowered,
    pub artefact: Artefact,
    pub secrecy: Secrecy,
}

pub struct Built {
    /// The node's name in its spec or inventory, if it has one.
    pub server: Option<String>,
    pub artefact: Artefact,
}

/// Writes the artefacts unless there is an error.
pub fn build(
    request: &Request,
    host: &Host,
    progress: Progress<'_>,
    found: &mut Diagnostics,
) -> Option<()> {
    if let Some(directory) = request.output.as_deref().filter(|_| request.servers == Servers::All) {
        let staging = found.take(Staging::new(directory))?;
        // Each is written as soon as it is built, since a fleet's artefacts may not fit into memory.
        let stage = |loaded, found: &mut Diagnostics| {
            let compiled = compile_loaded(loaded, found).filter(|_| !found.has_errors())?;
            found.take(staging.add(compiled.server.as_deref()?, &compiled))
        };
        let machines = input::gather(input::for_each(request, host, progress, found, stage), found);
        return has_passed(request, found).then(|| staging.commit(machines, found))?;
    }
    let built = compile_one(request, host, found).filter(|_| has_passed(request, found))?;
    if request.is_described {
        let printed = output::describe(&built, found);
        return found.take(printed);
    }
    if built.request.target == Target::Installimage && request.output.is_none() {
        let message = "installimage skips a post-install that is not executable, and says nothing; pass -o, or run `chmod +x` on the file";
        found.note(Code::Output, &Location::new("stdout"), message);
    }
    found.take(output::write(request.output.as_deref(), &built.artefact))
}

fn has_passed(request: &Request, found: &mut Diagnostics) -> bool {
    if request.strict {
        found.promote_warnings();
    }
    !found.has_errors()
}

/// One artefact for each node of the input. None of them may be used if `found` has an error.
pub fn compile(request: &Request, host: &Host, found: &mut Diagnostics) -> Vec<Built> {
    compile_each(request, host, found, |Compiled { server, artefact, .. }, _| Built {
        server,
        artefact,
    })
}

/// For an input with one node.
pub fn compile_one(request: &Request, host: &Host, found: &mut Diagnostics) -> Option<Compiled> {
    compile_each(request, host, found, |compiled, _| compiled).pop()
}

/// `keep` takes from each node what its caller needs.
pub fn compile_each<T: Send>(
    request: &Request,
    host: &Host,
    found: &mut Diagnostics,
    keep: impl Fn(Compiled, &mut Diagnostics) -> T + Sync,
) -> Vec<T> {
    let work = |loaded, found: &mut Diagnostics| Some(keep(compile_loaded(loaded, found)?, found));
    input::gather(input::for_each(request, host, &|_, _| {}, found, work), found)
}

pub fn compile_loaded(loaded: Loaded, found: &mut Diagnostics) -> Option<Compiled> {
    let Loaded { server, mut document, request: own_request, agent } = loaded;
    let request = &own_request;
    let platform = request.target.platform();
    let is_for_cloud_init = platform == Platform::CloudInit;
    let built_before = is_for_cloud_init.then(|| built_before::take(&mut document)).flatten();
    let mut agent = &*agent;
    if request.seal && built_before.is_some() {
        let message = "`build` wrote this user-data, so its secrets can no longer be told apart";
        found.error(
            Code::Unsealable,
            &document.at,
            message,
            "seal the input that it was built from",
        );
    }
    if agent.is_present() && built_before.as_ref().is_some_and(|before| before.has_agent) {
        let message =
            "this user-data was built with the agent already, and keeps its settings for it";
        found.note(Code::Ignored, &document.at, message);
        agent = &Agent::None;
    }
    let mut parsed = parse(document, agent, request, found);
    std::mem::take(&mut parsed.problems).for_build(platform, found);
    let seal = Seal::of(&parsed, agent, request, server.as_deref(), found);
    let mut lowered = lower::lower(&parsed.node, agent, request, seal.as_ref(), found)?;
    let secrecy = match seal {
        Some(seal) => seal.secrecy(),
        None if request.is_listed() => Secrecy::unsealed(&parsed, agent, platform),
        None => Secrecy::default(),
    };
    let Parsed { node, settings, history, .. } = parsed;
    if let Some(before) = built_before {
        before.put_back(&node, agent, &mut lowered);
    }
    let job =
        emit::Job { node: &node, settings: &settings, server: server.as_deref(), agent, request };
    let artefact = emit::emit(&lowered.body, &job, found)?;
    Some(Compiled {
        server,
        request: own_request,
        node,
        settings,
        history,
        lowered,
        artefact,
        secrecy,
    })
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
