//! Ignition and Butane, which mean the same once their keys are spelt alike.

use super::{Meaning, damaged};
use crate::input::{SourceFile, from_base64};
use percent_encoding::percent_decode_str;
use pilotlight_source::diagnostic::{Diagnostic, Diagnostics};
use pilotlight_source::yaml::{self, Mapping, Value, Yaml};

pub fn read(file: &SourceFile, meaning: &mut Meaning, found: &mut Diagnostics) {
    let Some(text) = found.take(file.text()) else { return };
    let Some(document) = found.take(yaml::read(&text, &file.at)) else { return };
    let root = snake_case(&document.root);
    for (section, value) in fields(&root).filter(|field| !is_our_version(*field)) {
        if value.as_map().is_none() {
            meaning.add_value("key", section, value, found);
        }
        for (name, value) in fields(value).filter(|field| !is_our_version(*field)) {
            let kinds = [
                ("files", "file"),
                ("units", "unit"),
                ("users", "user"),
                ("groups", "group"),
                ("links", "link"),
                ("directories", "directory"),
            ];
            match (kinds.into_iter().find(|(list, _)| *list == name), value.as_list()) {
                (Some((_, kind)), Some(entries)) => {
                    entries.iter().for_each(|entry| add_entry(kind, entry, meaning, found))
                }
                _ => meaning.add_value("key", &format!("{section}.{name}"), value, found),
            }
        }
    }
}

/// These versions of the two formats say the same.
fn is_our_version((name, value): (&str, &Yaml)) -> bool {
    matches!(
        (name, value.as_str()),
        ("variant", Some("flatcar")) | ("version", Some("1.0.0" | "3.3.0"))
    )
}

fn fields(map: &Yaml) -> impl Iterator<Item = (&str, &Yaml)> {
    map.as_map()
        .into_iter()
        .flat_map(Mapping::iter)
        .map(|(key, value)| (key.spelling().unwrap_or_default(), value))
}

fn snake_case(value: &Yaml) -> Yaml {
    let respell =
        |c: char| c.is_ascii_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]);
    match &value.value {
        Value::List(items) => {
            Yaml::new(items.iter().map(snake_case).collect::<Vec<_>>(), &value.at)
        }
        Value::Map(_) => {
            let mut map = Mapping::default();
            fields(value).for_each(|(name, field)| {
                map.set(&name.chars().flat_map(respell).collect::<String>(), snake_case(field))
            });
            Yaml::new(map, &value.at)
        }
        _ => value.clone(),
    }
}

fn add_entry(kind: &'static str, entry: &Yaml, meaning: &mut Meaning, found: &mut Diagnostics) {
    let name = entry.get("path").or(entry.get("name")).and_then(Yaml::spelling).unwrap_or_default();
    if !matches!(kind, "file" | "unit") {
        return meaning.add_value(kind, name, entry, found);
    }
    meaning.add(kind, name, [], Vec::new());
    for (field, value) in fields(entry) {
        let mut property =
            |text: String| meaning.add(kind, name, [(field.to_owned(), text)], Vec::new());
        match (field, &value.value) {
            ("path" | "name", _) => {}
            ("mode", Value::Int(bits)) => property(format!("{bits:04o}")),
            ("user" | "group", _) => property(
                value
                    .get("name")
                    .or(value.get("id"))
                    .and_then(Yaml::spelling)
                    .unwrap_or_default()
                    .to_owned(),
            ),
            ("contents", Value::Text(text)) => {
                meaning.add(kind, name, [], text.clone().into_bytes())
            }
            ("contents", _) => add_resource(name, value, meaning, found),
            ("append", Value::List(resources)) => {
                property("true".to_owned());
                resources.iter().for_each(|resource| add_resource(name, resource, meaning, found));
            }
            ("dropins", Value::List(drop_ins)) => {
                for drop_in in drop_ins {
                    let text =
                        |field: &str| drop_in.get(field).and_then(Yaml::as_str).unwrap_or_default();
                    meaning.add(
                        "unit",
                        &format!("{name}.d/{}", text("name")),
                        [],
                        text("contents").into(),
                    );
                }
            }
            _ => match value.spelling() {
                Some(text) => property(text.to_owned()),
                None => meaning.add_value("key", &format!("{name} {field}"), value, found),
            },
        }
    }
}

fn add_resource(path: &str, resource: &Yaml, meaning: &mut Meaning, found: &mut Diagnostics) {
    match found.take(content(resource, meaning)).flatten() {
        Some(content) => {
            meaning.add("file", path, [], content);
            resource
                .get("verification")
                .into_iter()
                .for_each(|hash| meaning.add_value("hash", path, hash, found));
        }
        None => meaning.add_value("download", path, resource, found),
    }
}

/// `None` if it lies elsewhere.
fn content(resource: &Yaml, meaning: &mut Meaning) -> Result<Option<Vec<u8>>, Diagnostic> {
    let text = |field: &str| resource.get(field).and_then(Yaml::spelling);
    let Some(url) = text("source").and_then(|source| source.strip_prefix("data:")) else {
        return Ok(text("inline").map(Vec::from));
    };
    let (kind, data) = url.split_once(',').ok_or_else(|| damaged(&resource.at, "data URL"))?;
    let data: Vec<u8> = percent_decode_str(data).collect();
    let data = if kind.ends_with(";base64") { from_base64(&data, &resource.at)? } else { data };
    if text("compression") == Some("gzip") {
        meaning.gunzip(&data, &resource.at).map(Some)
    } else {
        Ok(Some(data))
    }
}
