//! Loads a config directory, with its modules, into a node.

mod apt;
mod defaults;
pub mod envsubst;
mod files;
mod layers;
mod lists;
mod local_script;
mod login;
pub mod stat;

pub use layers::PARTS;
pub use local_script::NOT_RUN;

use super::choices::Choices;
use super::merge::merge;
use super::{Context, cloud_config, jinja, skip};
use crate::model::{Document, File};
use layers::Layer;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::files::location;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Yaml};

pub(super) fn load(choices: &Choices, context: &mut Context<'_>) -> Option<Document> {
    let layers = layers::resolve(choices, context)?;
    let at = choices
        .path
        .as_ref()
        .map_or_else(|| Location::new(layers::BUILT_IN), |path| location(&path.value));
    let mut document =
        Document { environment: choices.environment.clone(), ..Document::empty(&at) };

    let mut trees = Vec::new();
    for layer in layers {
        let (settings, declared) = layer_settings(&layer, context);
        if context.request.keeps_history {
            context.history.settings.push(settings.clone());
            context.history.modules.extend(layer.module_files());
        }
        merge(&mut document.settings, settings, context.found);
        if let Some(file) =
            layer.nameservers.as_ref().filter(|file| !skip::takes("nameservers", &file.at, context))
        {
            for address in lists::nameservers(file, context.found) {
                document.nameservers.push(address);
                context.history.nameservers.entry(address).or_insert_with(|| file.at.clone());
            }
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
        trees.push(files::LayerFiles { label: layer.label, tree, declared });
    }
    lists::deduplicate(&mut document, context.found);
    document.files = files::resolve(trees, choices, context);
    login::add(&mut document, choices, context);
    document.defaults = defaults::implied(&document, choices, context);
    document.history = std::mem::take(&mut context.history);
    Some(document)
}

/// What one layer says in cloud-config's terms. Its own files come before its `cloud-config.yaml`.
fn layer_settings(layer: &Layer, context: &mut Context<'_>) -> (Mapping, Vec<File>) {
    let (mut settings, mut files) = apt::read(layer, context);
    if let Some(file) = &layer.packages {
        settings.set("packages", Yaml::new(lists::packages(file, context.found), &file.at));
    }
    skip::apply(&mut settings, context);
    let root = layer.cloud_config.as_ref().and_then(|file| {
        let mut text = context.found.take(file.text())?;
        if jinja::has_header(&text) {
            text = jinja::render_with_instance_data(&text, &file.at, context)?;
        }
        cloud_config::parse(&text, &file.at, context.found)
    });
    if let Some((own_settings, own_files)) = root.map(|root| cloud_config::split(root, context)) {
        merge(&mut settings, own_settings, context.found);
        files.extend(own_files);
    }
    (settings, files)
}
