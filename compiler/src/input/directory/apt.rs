//! The `apt` file and `sources.list.d/`.

use super::layers::Layer;
use super::lists;
use crate::input::merge::merge;
use crate::input::{Context, cloud_config, skip};
use crate::model::files::{File, parse_path};
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::files::{SourceFile, is_stray};
use pilotlight_source::yaml::{Mapping, Yaml};

/// The layer's `apt` key, and the sources that only a file can carry.
pub fn read(layer: &Layer, context: &mut Context<'_>) -> (Mapping, Vec<File>) {
    let mut apt =
        layer.apt.as_ref().and_then(|file| read_map(file, "`apt`", context)).unwrap_or_default();
    if let Some(wrapped) = apt.remove("apt") {
        merge(&mut apt, cloud_config::into_map(wrapped, "`apt`", context), context.found);
    }
    let mut at = layer.apt.as_ref().map(|file| &file.at);
    let (mut files, mut names) = (Vec::new(), std::collections::HashMap::new());
    for (path, file) in &layer.sources {
        let name = path.rsplit('/').next().unwrap_or(path);
        if is_stray(name) || name.starts_with('.') {
            context.found.note(Code::Ignored, &file.at, "a hidden or backup file is no source");
            continue;
        }
        if let Some(other) = names.insert(name, &file.at) {
            context.found.error(
                Code::PathConflict,
                &file.at,
                format!("{other} has the same name"),
                "rename one",
            );
        }
        match read_source(name, file, context) {
            Some(Source::Entry(entry)) => {
                let mut sources = Mapping::default();
                sources.set("sources", Yaml::map([(name, entry.into())], &file.at));
                merge(&mut apt, sources, context.found);
                at = at.or(Some(&file.at));
            }
            Some(Source::Deb822(source)) if !skip::takes("apt", &file.at, context) => {
                files.push(*source)
            }
            _ => {}
        }
    }
    // cloud-init crashes on a null `sources`.
    apt.retain(|_, value| !value.is_null());
    let mut settings = Mapping::default();
    if let Some(at) = at.filter(|_| !apt.is_empty()) {
        settings.set("apt", Yaml::new(apt, at));
    }
    (settings, files)
}

enum Source {
    Entry(Mapping),
    Deb822(Box<File>),
}

fn read_source(name: &str, file: &SourceFile, context: &mut Context<'_>) -> Option<Source> {
    let lines: Vec<String> = lists::lines(file, context.found)
        .into_iter()
        .map(|(line, _)| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    let Some(first) = lines.first() else {
        context.found.note(Code::Ignored, &file.at, "this file holds no source");
        return None;
    };
    let is_deb = |line: &String| {
        matches!(line.split(' ').next(), Some("deb" | "deb-src")) || line.starts_with("ppa:")
    };
    if is_deb(first) {
        if !lines.iter().all(is_deb) {
            context.found.error(
                Code::BadValue,
                &file.at,
                "this mixes `deb` lines with others",
                "comment the others out with `#`",
            );
        }
        let mut entry = Mapping::default();
        entry.set("source", Yaml::new(lines.join("\n"), &file.at));
        return Some(Source::Entry(entry));
    }
    if lines.iter().any(|line| line.to_ascii_lowercase().starts_with("uris:")) {
        let stem = name.trim_end_matches(".sources").trim_end_matches(".list");
        let path = context
            .found
            .take(parse_path(&format!("/etc/apt/sources.list.d/{stem}.sources"), &file.at))?;
        let text = context.found.take(file.text())?;
        return Some(Source::Deb822(Box::new(File::plain(path, text, Mode::PUBLIC, &file.at))));
    }
    let entry = read_map(file, "this source, which is no `deb` line,", context)?;
    for (key, value) in entry.iter() {
        let field = key.spelling().unwrap_or_default();
        if field != "append" && value.as_str().is_none() {
            context.found.push(Diagnostic::wrong_type(
                value,
                field,
                "a string, in quotes if need be",
            ));
        }
    }
    Some(Source::Entry(entry))
}

fn read_map(file: &SourceFile, name: &str, context: &mut Context<'_>) -> Option<Mapping> {
    let text = context.found.take(file.text())?;
    let root = cloud_config::parse(&text, &file.at, context.found)?;
    Some(cloud_config::into_map(root, name, context))
}
