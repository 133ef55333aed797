//! Loads documents from the disk, the environment and local scripts.

mod agent;
mod cache;
mod choices;
mod cloud_config;
mod coreos_variables;
mod directives;
pub mod directory;
mod findings;
mod host;
pub mod inventory;
mod jinja;
mod kind;
mod merge;
mod nodes;
mod revision;
mod skip;
mod spec;
pub mod texts;
pub mod user_data;
mod variables;

pub use agent::{STAND_IN_SEAL_KEY, binary as agent_binary};
pub use cloud_config::parse as parse_yaml;
pub use coreos_variables::mark as mark_coreos_variables;
pub use directory::NOT_RUN;
pub use findings::{gather, list as list_of_names};
pub use host::Host;
pub use jinja::{has_header as has_jinja_header, render_alone};
pub use kind::{HEADER, JINJA_HEADER, Kind, kind, without_jinja_header};
pub use merge::keep_first_of_each;
pub use nodes::{Loaded, Progress, TRIAL_URL, for_each};
pub use variables::fill::escape as escape_variables;
pub use variables::is_stand_in;
pub use variables::sending::Words;

use crate::model::history::History;
use crate::model::{Document, keys};
use crate::request::{Input, Request, Servers};
use cache::Cache;
use choices::Choices;
use nodes::Member;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::files::{Disk, SourceFile};

use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Yaml};
use std::path::Path;

/// What every part of loading needs.
struct Context<'a> {
    request: &'a Request,
    host: &'a Host,
    cache: &'a Cache,
    disk: Disk,
    /// Of the node that is being loaded.
    history: History,
    found: &'a mut Diagnostics,
}

impl<'a> Context<'a> {
    fn new(
        request: &'a Request,
        host: &'a Host,
        cache: &'a Cache,
        found: &'a mut Diagnostics,
    ) -> Self {
        Self { request, host, cache, disk: host.disk(), history: History::default(), found }
    }
}

enum Opened {
    One(Box<Document>),
    Members(Vec<Member>),
}

/// One document, or one for each server.
pub fn load(request: &Request, host: &Host, found: &mut Diagnostics) -> Vec<Loaded> {
    gather(for_each(request, host, &|_, _| {}, found, |loaded, _| Some(loaded)), found)
}

fn open(context: &mut Context<'_>) -> Option<Opened> {
    match &context.request.input {
        Input::Default => load_directory(context.host.path("CLOUD_PATH").as_deref(), context),
        Input::Path(path) if path.is_dir() => load_directory(Some(path), context),
        Input::Path(path) => load_file(path, context),
        Input::Read(file, base) => load_document(file, base, None, context),
        Input::Parsed(file, base, document) => load_document(file, base, Some(document), context),
        Input::Stdin => {
            let file = context.found.take(context.disk.read_stdin())?;
            load_document(&file, Path::new(""), None, context)
        }
    }
}

fn load_file(path: &Path, context: &mut Context<'_>) -> Option<Opened> {
    let file = context.found.take(context.disk.read_stream(path))?;
    load_document(&file, path.parent().unwrap_or(path), None, context)
}

/// A cloud-config file with no flag or variable applied to it.
pub fn load_as_it_is(file: SourceFile, found: &mut Diagnostics) -> Option<Document> {
    let request = Request { input: Input::Read(file, Default::default()), ..Request::default() };
    load(&request, &Host::default(), found).pop().map(|loaded| loaded.document)
}

/// The same from a tree.
pub fn document_of(root: Yaml, found: &mut Diagnostics) -> Document {
    let (request, host) =
        (&Request { keeps_history: true, ..Request::default() }, &Host::default());
    let cache = &Cache::for_nodes(1);
    let context = &mut Context::new(request, host, cache, found);
    let at = Location::new(root.at.file.clone());
    cloud_config::load(root, &at, context)
}

/// Whether it is a spec or an inventory, and so describes nodes without being user-data.
pub fn is_spec(text: &str) -> bool {
    let has_header = cloud_config::has_header(text) || jinja::has_header(text);
    !has_header
        && yaml::read(text, &Location::new("")).is_ok_and(|document| {
            spec::is_spec(&document.root) || inventory::is_one(&document.root)
        })
}

fn alone(document: Document) -> Option<Opened> {
    Some(Opened::One(Box::new(document)))
}

fn load_directory(path: Option<&Path>, context: &mut Context<'_>) -> Option<Opened> {
    if let Some(inventory) = path.and_then(|path| inventory::inside(path, context.host)) {
        return load_file(&inventory, context);
    }
    refuse_server_flags(context);
    let choices = Choices::for_directory(path, context);
    alone(directory::load(choices, context)?)
}

/// `base` is the directory that the document's relative paths start from.
fn load_document(
    file: &SourceFile,
    base: &Path,
    parsed: Option<&yaml::Document>,
    context: &mut Context<'_>,
) -> Option<Opened> {
    let file = &context.found.take(user_data::unwrap(file))?.file;
    if user_data::has_parts(file) {
        refuse_server_flags(context);
        return alone(user_data::load(file, context)?);
    }
    let text = context.found.take(file.text())?;
    if jinja::has_header(&text) {
        refuse_server_flags(context);
        return alone(jinja::load(&text, &file.at, context)?);
    }
    let root = match parsed {
        Some(document) => cloud_config::root_of(document.clone(), context.found),
        None => cloud_config::parse(&text, &file.at, context.found)?,
    };
    let has_header = cloud_config::has_header(&text);
    if !has_header && spec::is_spec(&root) {
        return spec::members(&root, &text, base, context).map(Opened::Members);
    }
    if !has_header && inventory::is_one(&root) {
        return Some(Opened::Members(inventory::members(&root, base, context)));
    }
    if !has_header {
        context.found.take(check_headerless(&root, &file.at))?;
        let message =
            "cloud-init would ignore this file as it is, since it has no `#cloud-config` line";
        context.found.warning(
            Code::MissingHeader,
            &file.at.at(1, 1),
            message,
            "make that the first line",
        );
    }
    refuse_server_flags(context);
    alone(cloud_config::load(root, &file.at, context))
}

fn check_headerless(root: &Yaml, at: &Location) -> Result<(), Diagnostic> {
    if root.get("variant").is_some() || root.get("ignition").is_some() {
        let fix = "give it to butane or Ignition as it is";
        return Err(Diagnostic::error(
            Code::UnknownInput,
            at,
            "this is Butane or Ignition already",
            fix,
        ));
    }
    // Many other formats have a `version` too.
    if keys::KEYS.iter().any(|key| key.name != "version" && root.get(key.name).is_some()) {
        return Ok(());
    }
    let message = "this is no cloud-config, inventory, cluster spec or provider config";
    let fix = "start a cloud-config with `#cloud-config`; an inventory has `machines`, a cluster spec has `spec.provider`, \
        and a provider config has `cloudInit` or `server`";
    Err(Diagnostic::error(Code::UnknownInput, at, message, fix))
}

fn refuse_server_flags(context: &mut Context<'_>) {
    let flag = match context.request.servers {
        Servers::Unspecified | Servers::Any => return,
        Servers::Named(_) => "--server",
        Servers::All => "--all-servers",
    };
    let fix = "give an inventory, a cluster spec or a provider config as the input";
    context.found.error(
        Code::UnknownServer,
        &Location::new(flag),
        "this input has no servers",
        fix,
    );
}
