//! Reads cloud-config, as the whole input or as one layer's `cloud-config.yaml`.

use super::directives::Directives;
use super::variables::fill::Filler;
use super::variables::{self, sending};
use super::{Context, skip};
use crate::model::environment::Environment;
use crate::model::own::Edition;
use crate::model::{Document, File, write_files};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Mapping, Value, Yaml};

/// Any YAML that users write. A repeated key is warned of, since it discards a value.
pub fn parse(text: &str, at: &Location, found: &mut Diagnostics) -> Option<Yaml> {
    Some(root_of(found.take(yaml::read(text, at))?, found))
}

pub fn root_of(document: yaml::Document, found: &mut Diagnostics) -> Yaml {
    for duplicate in document.duplicates {
        let name = duplicate.key.spelling().unwrap_or_default();
        if duplicate.is_repeat {
            found.note(
                Code::DuplicateKey,
                &duplicate.key.at,
                format!("`{name}` is given again, with the same value"),
            );
            continue;
        }
        let message =
            format!("`{name}` is given again, which discards the value at {}", duplicate.discarded);
        found.warning(
            Code::DuplicateKey,
            &duplicate.key.at,
            message,
            "join the two, or remove one",
        );
    }
    document.root
}

pub fn has_header(text: &str) -> bool {
    let mut preamble = text
        .lines()
        .map(str::trim)
        .take_while(|line| line.is_empty() || line.starts_with(['#', '-']));
    preamble.any(|line| line.eq_ignore_ascii_case(super::HEADER))
}

pub fn load(root: Yaml, at: &Location, context: &mut Context<'_>) -> Document {
    let request = context.request;
    let directory_flags = [
        ("--modules", request.modules.is_some()),
        ("--library", request.library.is_some()),
        ("--user", request.user.is_some()),
        ("--group", request.group.is_some()),
        ("--ssh-pub-path", request.ssh_pub_path.is_some()),
    ];
    for (flag, _) in directory_flags.into_iter().filter(|(_, given)| *given) {
        let message =
            "this flag is for config directories and specs, and the input is a cloud-config file";
        let fix = "drop the flag, or put the file in a directory as cloud-config.yaml";
        context.found.error(Code::Ignored, &Location::new(flag), message, fix);
    }
    let mut settings = into_map(root, "the cloud-config", context);
    let directives = Directives::take(&mut settings, context.found);
    let for_modules = directives.requires.iter().map(|name| &name.at);
    for at in for_modules.chain(directives.platforms.as_ref().map(|platforms| &platforms.at)) {
        let fix = "put the file in a config directory, as `pilotlight import` does";
        context.found.error(
            Code::Ignored,
            at,
            "this is about modules, which a file on its own cannot have",
            fix,
        );
    }
    context.history.edition = directives.edition();
    let environment = variables::settle(&directives.variables, &[], context);
    let (settings, files) = split(settings, &environment, context);
    let history = std::mem::take(&mut context.history);
    let mut document = Document { settings, files, environment, history, ..Document::empty(at) };
    sending::choose(&mut document, request.target.platform(), context.found);
    document
}

/// Takes the files out of a cloud-config, and returns them with the other keys.
pub fn split(
    mut settings: Mapping,
    environment: &Environment,
    context: &mut Context<'_>,
) -> (Mapping, Vec<File>) {
    let is_coreos = settings.entry("coreos").is_some();
    skip::apply(&mut settings, context);
    if context.history.edition == Edition::Second {
        Filler::new(environment, context).settings(&mut settings);
    }
    let entries = settings.remove("write_files");
    let files = entries
        .as_ref()
        .map(|entries| write_files::parse(entries, is_coreos, &mut context.disk, context.found))
        .unwrap_or_default();
    context.history.file_lists.extend(entries.filter(|_| context.request.keeps_history));
    (settings, files)
}

/// An empty document is an empty map.
pub fn into_map(root: Yaml, name: &str, context: &mut Context<'_>) -> Mapping {
    match root.value {
        Value::Map(map) => return map,
        Value::Null => {}
        _ => {
            let message = format!("{name} is {}", root.kind());
            let fix = "write it as `key: value` lines";
            context.found.push(Diagnostic::error(Code::BadValue, &root.at, message, fix));
        }
    }
    Mapping::default()
}
