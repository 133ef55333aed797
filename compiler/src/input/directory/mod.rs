//! Loads a config directory, with its modules, into a node.

mod apt;
mod content;
mod defaults;
pub mod envsubst;
mod files;
mod layers;
mod lists;
mod local_script;
mod login;
mod modules;
pub mod stat;

pub use layers::{Layer, PARTS};
pub use lists::packages as read_packages;
pub use local_script::NOT_RUN;

use super::choices::Choices;
use super::merge::{merge, merge_layer};
use super::variables::fill::Filler;
use super::variables::{self, Declared, sending};
use super::{Context, cloud_config, skip};
use crate::emit::write_yaml;
use crate::model::environment::{Environment, PREFIX};
use crate::model::own::Edition;
use crate::model::{Document, File};
use pilotlight_source::diagnostic::Code;
use pilotlight_source::files::{SourceFile, location};
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::{Charset, Mapping, Yaml};

pub(super) fn load(choices: Choices, context: &mut Context<'_>) -> Option<Document> {
    let layers = modules::resolve(&choices, context)?;
    let edition = context.history.edition;
    let at = choices
        .path
        .as_ref()
        .map_or_else(|| Location::new(layers::BUILT_IN), |path| location(&path.value));
    let defaults: Vec<Declared> =
        layers.iter().rev().flat_map(|layer| layer.directives.variables.clone()).collect();
    let environment = variables::settle(&defaults, &choices.variables, context);
    let mut document = Document { environment, ..Document::empty(&at) };
    add_host_name(&mut document, &choices, context);

    let (mut trees, mut takes_declared_files) = (Vec::new(), true);
    for layer in layers {
        let tree = add_layer(layer, &mut takes_declared_files, &mut document, context);
        trees.push(tree);
    }
    warn_of_other_fqdn(&document, &choices, context);
    lists::deduplicate(&mut document, edition, context.found);
    document.files = files::resolve(trees, &choices, &document.environment, context);
    login::add(&mut document, &choices, context);
    match edition {
        Edition::First => document.defaults = defaults::implied(&document, &choices, context),
        Edition::Second => fill_network_config(&mut document, context).unwrap_or_default(),
    }
    document.history = std::mem::take(&mut context.history);
    sending::choose(&mut document, context.request.target.platform(), context.found);
    Some(document)
}

/// Sets `hostname` and `fqdn` from the machine's name, which wins over every layer. A server of a
/// spec gets this only in edition 2.
fn add_host_name(document: &mut Document, choices: &Choices, context: &mut Context<'_>) {
    let applies = context.history.machine.is_some() || context.history.edition == Edition::Second;
    let Some(Located { value: name, at }) = choices.server.as_ref().filter(|_| applies) else {
        return;
    };
    let short = name.split('.').next().unwrap_or(name);
    document.settings.set("hostname", Yaml::new(short, at));
    if short != name {
        document.settings.set("fqdn", Yaml::new(name.as_str(), at));
    }
    skip::apply(&mut document.settings, context);
    if context.request.keeps_history {
        context.history.settings.push(document.settings.clone());
    }
}

/// A config that was written for one host would give each machine that host's full name.
fn warn_of_other_fqdn(document: &Document, choices: &Choices, context: &mut Context<'_>) {
    let (Some(server), Some(own), Some(fqdn)) =
        (&choices.server, document.settings.get("hostname"), document.settings.get("fqdn"))
    else {
        return;
    };
    if own.at == server.at && fqdn.as_str().and_then(|name| name.split('.').next()) != own.as_str()
    {
        let fix = "write `${CLOUD_ENV_NAME}.DOMAIN`, or give the machine its full name";
        context.found.warning(
            Code::Differs,
            &fqdn.at,
            "this does not start with the machine's own name",
            fix,
        );
    }
}

/// Adds all but the layer's files, which it returns. After `write_files: !replace`, no weaker layer's
/// list counts.
fn add_layer(
    mut layer: Layer,
    takes_declared_files: &mut bool,
    document: &mut Document,
    context: &mut Context<'_>,
) -> files::LayerFiles {
    if !*takes_declared_files {
        layer.settings.remove("write_files");
    }
    *takes_declared_files &=
        layer.settings.entry("write_files").is_none_or(|(_, list)| !list.replaces);
    let (settings, declared) = layer_settings(&mut layer, &document.environment, context);
    if context.request.keeps_history {
        context.history.settings.push(settings.clone());
        context.history.modules.extend(layer.module_files());
    }
    let edition = context.history.edition;
    merge_layer(&mut document.settings, settings, edition, context.found);
    if let Some(file) =
        layer.nameservers.as_ref().filter(|file| !skip::takes("nameservers", &file.at, context))
    {
        let addresses = lists::nameservers(file, context.found);
        for address in &addresses {
            context.history.nameservers.entry(*address).or_insert_with(|| file.at.clone());
        }
        let place = if edition == Edition::Second { 0 } else { document.nameservers.len() };
        document.nameservers.splice(place..place, addresses);
    }
    match (&document.network_config, layer.network_config) {
        (Some(first), Some(later)) => {
            let message = format!("{} comes first, so this one is not used", first.at);
            context.found.note(Code::Ignored, &later.at, message);
        }
        (None, file) => document.network_config = file,
        (Some(_), None) => {}
    }
    let skipped = layer
        .write_files
        .first()
        .is_some_and(|(_, file)| skip::takes("write_files", &file.at, context));
    let tree = if skipped { Vec::new() } else { layer.write_files };
    files::LayerFiles { label: layer.label, tree, declared }
}

/// What one layer says in cloud-config's terms. Its own files come before its `cloud-config.yaml`.
fn layer_settings(
    layer: &mut Layer,
    environment: &Environment,
    context: &mut Context<'_>,
) -> (Mapping, Vec<File>) {
    let (mut settings, mut files) = apt::read(layer, context);
    if let Some(file) = &layer.packages {
        settings.set("packages", Yaml::new(lists::packages(file, context.found), &file.at));
    }
    skip::apply(&mut settings, context);
    if context.history.edition == Edition::Second {
        Filler::new(environment, context).settings(&mut settings);
    }
    let (own_settings, own_files) =
        cloud_config::split(std::mem::take(&mut layer.settings), environment, context);
    merge(&mut settings, own_settings, context.found);
    files.extend(own_files);
    (settings, files)
}

/// Fills in the variables of `network-config`. A file that has none keeps its text as it is.
fn fill_network_config(document: &mut Document, context: &mut Context<'_>) -> Option<()> {
    let file = document.network_config.as_mut()?;
    let text = file.text().ok().filter(|text| text.contains(PREFIX))?;
    let mut root = cloud_config::parse(&text, &file.at, context.found)?;
    // Its lines will have moved.
    let at = Location::new(format!("{} (filled in)", file.at));
    Filler::new(&document.environment, context).whole_file(&mut root, &at);
    let bytes = context.found.take(write_yaml(&root, Charset::Utf8))?.into_bytes();
    *file = SourceFile { at, bytes };
    Some(())
}
