//! Ignition and Butane, which mean the same once their keys are spelt alike.

use super::{Unpacker, damaged};
use crate::model::write_files::from_base64;
use percent_encoding::percent_decode_str;
use pilotlight_source::diagnostic::Diagnostic;
use pilotlight_source::fields::{Field, Fields};
use pilotlight_source::yaml::{Mapping, Value, Yaml};

impl Unpacker<'_> {
    pub fn ignition(&mut self, root: &Yaml) {
        let root = snake_case(root);
        for section in fields(&root).into_iter().filter(|field| !is_our_version(*field)) {
            if section.value.as_map().is_none() {
                self.contents.add_value("key", section.name(), section.value, self.found);
            }
            for field in fields(section.value).into_iter().filter(|field| !is_our_version(*field)) {
                let (Some(kind), Some(entries)) =
                    (kind_of_entries(field.name()), field.value.as_list())
                else {
                    let name = format!("{}.{}", section.name(), field.name());
                    self.contents.add_value("key", &name, field.value, self.found);
                    continue;
                };
                for entry in entries {
                    self.ignition_entry(kind, entry);
                }
            }
        }
    }

    fn ignition_entry(&mut self, kind: &'static str, entry: &Yaml) {
        let name = text_of(entry, "path").or(text_of(entry, "name")).unwrap_or_default();
        if !matches!(kind, "file" | "unit") {
            return self.contents.add_value(kind, name, entry, self.found);
        }
        self.contents.item(kind, name);
        for field in fields(entry) {
            let (property, value) = (field.name(), field.value);
            let item = self.contents.item(kind, name);
            match (property, &value.value) {
                ("path" | "name", _) => {}
                ("mode", Value::Int(bits)) => item.set(property, format!("{bits:04o}")),
                ("user" | "group", _) => {
                    item.set(
                        property,
                        text_of(value, "name").or(text_of(value, "id")).unwrap_or_default(),
                    );
                }
                ("contents", Value::Text(text)) => item.content.extend(text.as_bytes()),
                ("contents", _) => self.resource(name, value),
                ("append", Value::List(resources)) => {
                    item.set(property, true);
                    for resource in resources {
                        self.resource(name, resource);
                    }
                }
                ("dropins", Value::List(drop_ins)) => {
                    for drop_in in drop_ins {
                        let path =
                            format!("{name}.d/{}", text_of(drop_in, "name").unwrap_or_default());
                        self.contents.add(
                            "unit",
                            &path,
                            text_of(drop_in, "contents").unwrap_or_default().as_bytes(),
                        );
                    }
                }
                _ => match value.spelling() {
                    Some(text) => item.set(property, text),
                    None => self.contents.add_value(
                        "key",
                        &format!("{name} {property}"),
                        value,
                        self.found,
                    ),
                },
            }
        }
    }

    fn resource(&mut self, path: &str, resource: &Yaml) {
        let content = self.content_of(resource);
        let Some(content) = self.found.take(content).flatten() else {
            return self.contents.add_value("download", path, resource, self.found);
        };
        self.contents.add("file", path, &content);
        if let Some(hash) = resource.get("verification") {
            self.contents.add_value("hash", path, hash, self.found);
        }
    }

    /// `None` if it lies elsewhere.
    fn content_of(&mut self, resource: &Yaml) -> Result<Option<Vec<u8>>, Diagnostic> {
        let Some(url) = text_of(resource, "source").and_then(|source| source.strip_prefix("data:"))
        else {
            return Ok(text_of(resource, "inline").map(Vec::from));
        };
        let (kind, data) = url.split_once(',').ok_or_else(|| damaged(&resource.at, "data URL"))?;
        let mut data: Vec<u8> = percent_decode_str(data).collect();
        if kind.ends_with(";base64") {
            data = from_base64(&data, &resource.at)?;
        }
        if text_of(resource, "compression") == Some("gzip") {
            data = self.gunzip(&data, &resource.at)?;
        }
        Ok(Some(data))
    }
}

fn kind_of_entries(list: &str) -> Option<&'static str> {
    match list {
        "files" => Some("file"),
        "units" => Some("unit"),
        "users" => Some("user"),
        "groups" => Some("group"),
        "links" => Some("link"),
        "directories" => Some("directory"),
        _ => None,
    }
}

/// These versions of the two formats say the same.
fn is_our_version(field: Field<'_>) -> bool {
    matches!(
        (field.name(), field.value.as_str()),
        ("variant", Some("flatcar")) | ("version", Some("1.0.0" | "3.3.0"))
    )
}

fn fields(map: &Yaml) -> Vec<Field<'_>> {
    Fields::new(map.as_map(), "", &map.at).all()
}

fn text_of<'a>(map: &'a Yaml, field: &str) -> Option<&'a str> {
    map.get(field)?.spelling()
}

fn snake_case(value: &Yaml) -> Yaml {
    if let Some(items) = value.as_list() {
        return Yaml::new(items.iter().map(snake_case).collect::<Vec<_>>(), &value.at);
    }
    if value.as_map().is_none() {
        return value.clone();
    }
    let mut map = Mapping::default();
    for field in fields(value) {
        let mut name = String::new();
        for letter in field.name().chars() {
            if letter.is_ascii_uppercase() {
                name.push('_');
            }
            name.push(letter.to_ascii_lowercase());
        }
        map.set(&name, snake_case(field.value));
    }
    Yaml::new(map, &value.at)
}
