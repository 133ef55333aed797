//! Holds each value against its shape. cloud-init only warns of a bad shape, and goes on, so a
//! finding is an error only where the value is then lost or changed.

use super::Route;
use super::schema;
use super::shape::{Fields, Shape, shape_of};
use crate::input::is_mistaken_decimal;
use crate::node::{Node, fields, keys};
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest};
use pilotlight_source::yaml::{Mapping, Value, Yaml};
use std::collections::HashSet;

pub fn check(node: &Node, route: Route, found: &mut Diagnostics) {
    let mut walk = Walk { top: &node.settings, is_built: route == Route::Built, found };
    for list in &node.history.file_lists {
        walk.value(list, &schema::WRITE_FILES, "write_files");
    }
    for (key, value) in node.settings.iter() {
        let name = key.spelling().unwrap_or_default();
        match shape_of(schema::TOP, name) {
            Some(shape) => walk.field(key, value, shape, name),
            None if keys::CLOUD_INIT.contains(&name) => {}
            None => walk.stray_at_top(key),
        }
    }
}

/// In a path, `[]` stands for an entry of a list.
fn shown(path: &str) -> String {
    path.replace("[]", "")
}

struct Walk<'a> {
    top: &'a Mapping,

    is_built: bool,
    found: &'a mut Diagnostics,
}

impl Walk<'_> {
    /// `build` leaves out a top-level key with nothing in it.
    fn drops_empty(&self, path: &str) -> bool {
        self.is_built && !path.contains('.')
    }

    /// A deprecated key is pointed at, and not its value.
    fn field(&mut self, key: &Yaml, value: &Yaml, shape: &Shape, path: &str) {
        match shape {
            Shape::Old(shape, instead) => {
                self.found.warning(
                    Code::Deprecated,
                    &key.at,
                    format!("`{}` is deprecated", shown(path)),
                    format!("use {instead}"),
                );
                self.value(value, shape, path);
            }
            _ if value.is_null() && !shape.is_for(&value.value) && !self.drops_empty(path) => {
                self.found.warning(
                    Code::BadValue,
                    &key.at,
                    format!("`{}` has no value", shown(path)),
                    format!("make it {}, or remove it", shape.describe()),
                );
            }
            _ if value.is_null() => {}
            _ => self.value(value, shape, path),
        }
    }

    fn value(&mut self, value: &Yaml, shape: &Shape, path: &str) {
        if !shape.is_for(&value.value) {
            return self.wrong_type(value, shape, path);
        }
        if let Some(text) = value.as_str().filter(|text| !shape.takes_text(text)) {
            return self.wrong_word(value, text, shape, path);
        }
        match (shape, &value.value) {
            (Shape::Either(shapes), _) => {
                let fits = |shape: &&Shape| {
                    shape.is_for(&value.value)
                        && value.as_str().is_none_or(|text| shape.takes_text(text))
                };
                shapes
                    .iter()
                    .find(fits)
                    .into_iter()
                    .for_each(|shape| self.value(value, shape, path));
            }
            (Shape::Old(shape, instead), _) => {
                self.found.warning(
                    Code::Deprecated,
                    &value.at,
                    format!("this form of `{}` is deprecated", shown(path)),
                    format!("use {instead}"),
                );
                self.value(value, shape, path);
            }
            (Shape::UnlistedNumber(fix), _) => {
                self.found.warning(
                    Code::BadValue,
                    &value.at,
                    format!("cloud-init's schema takes no number for `{}`", shown(path)),
                    *fix,
                );
            }
            (Shape::Whole, Value::Int(..0)) => {
                self.found.warning(
                    Code::BadValue,
                    &value.at,
                    format!("`{}` is negative", shown(path)),
                    "make it 0 or more",
                );
            }
            (Shape::Length(least, most, shape), _) => {
                let length = value
                    .as_list()
                    .map(<[Yaml]>::len)
                    .or(value.as_map().map(|map| map.iter().len()))
                    .unwrap_or(1);
                if length == 0 && !(self.drops_empty(path) && value.as_list().is_some()) {
                    self.found.warning(
                        Code::BadValue,
                        &value.at,
                        format!("`{}` is empty", shown(path)),
                        "fill it, or remove it",
                    );
                } else if length > 0 && !(*least..=*most).contains(&length) {
                    let fix = if least == most {
                        format!("give it {most}")
                    } else {
                        format!("give it {least} to {most}")
                    };
                    self.found.finding(
                        length > *most,
                        Code::BadValue,
                        &value.at,
                        format!("this part of `{}` has {length} entries", shown(path)),
                        fix,
                    );
                }
                self.value(value, shape, path);
            }
            (Shape::Distinct(shape), Value::List(items)) => {
                let mut seen = HashSet::new();
                for item in items
                    .iter()
                    .filter(|item| item.spelling().is_some_and(|text| !seen.insert(text)))
                {
                    self.found.warning(
                        Code::BadValue,
                        &item.at,
                        format!("`{}` has this entry twice", shown(path)),
                        "remove one",
                    );
                }
                self.value(value, shape, path);
            }
            (Shape::List(shape), Value::List(items)) => {
                items.iter().for_each(|item| self.value(item, shape, &format!("{path}[]")))
            }
            (Shape::Dict(shape), Value::Map(map)) => {
                map.iter().for_each(|(key, value)| {
                    self.field(
                        key,
                        value,
                        shape,
                        &format!("{path}.{}", key.spelling().unwrap_or_default()),
                    )
                });
            }
            (Shape::Map(fields, needed) | Shape::Open(fields, needed, _), Value::Map(map)) => {
                for names in needed
                    .iter()
                    .filter(|names| !names.split('|').any(|name| map.entry(name).is_some()))
                {
                    let names = names.replace('|', "` or `");
                    // `user` adjusts the default user, whose name stays.
                    self.found.finding(
                        path != "user",
                        Code::MissingKey,
                        &value.at,
                        format!("this entry of `{}` has no `{names}`", shown(path)),
                        "add it, or check the indentation",
                    );
                }
                map.iter().for_each(|(key, value)| self.entry(key, value, shape, fields, path));
            }
            _ => {}
        }
    }

    fn entry(&mut self, key: &Yaml, value: &Yaml, parent: &Shape, fields: Fields, path: &str) {
        let name = key.spelling().unwrap_or_default();
        let (own_path, underscored) = (format!("{path}.{name}"), name.replace('-', "_"));
        let others = if let Shape::Open(.., shape) = parent { Some(*shape) } else { None };
        if let Some(shape) = shape_of(fields, name).or(others) {
            return self.field(key, value, shape, &own_path);
        }
        let place = shown(path);
        if let Some(shape) = shape_of(fields, &underscored).filter(|_| path.starts_with("user")) {
            self.found.warning(
                Code::Deprecated,
                &key.at,
                format!("`{name}` is deprecated"),
                format!("use `{underscored}`"),
            );
            self.value(value, shape, &own_path);
        } else if keys::CLOUD_INIT.contains(&name) {
            let message = format!("`{name}` has no effect inside `{place}`");
            self.found.finding(
                self.top.entry(name).is_none(),
                Code::MisplacedKey,
                &key.at,
                message,
                "move it to the top level",
            );
        } else if let Some(below) = parent.locate(name) {
            self.found.error(
                Code::MisplacedKey,
                &key.at,
                format!("`{name}` has no effect directly in `{place}`"),
                format!("move it under `{place}{below}`"),
            );
        } else {
            self.unknown(
                key,
                format!("`{place}` has no key `{name}`"),
                fields.iter().map(|(name, _)| *name),
            );
        }
    }

    fn stray_at_top(&mut self, key: &Yaml) {
        let name = key.spelling().unwrap_or_default();
        let parent = schema::TOP
            .iter()
            .find_map(|(own, shape)| Some(format!("{own}{}", shape.locate(name)?)));
        if let Some((_, place)) = schema::RETIRED.iter().find(|(old, _)| *old == name) {
            self.found.warning(
                Code::Deprecated,
                &key.at,
                format!("`{name}` is deprecated"),
                format!("use `{place}`"),
            );
        } else if matches!(name, "network" | "datasource" | "datasource_list") {
            let fix = "give it in the datasource's network-config, or in the image's /etc/cloud/cloud.cfg.d";
            self.found.warning(
                Code::MisplacedKey,
                &key.at,
                format!("`{name}` has no effect in user-data"),
                fix,
            );
        } else if let Some(parent) = parent {
            self.found.error(
                Code::MisplacedKey,
                &key.at,
                format!("`{name}` has no effect at the top level"),
                format!("indent it under `{parent}`"),
            );
        } else {
            self.unknown(
                key,
                format!("cloud-init has no key `{name}`"),
                keys::CLOUD_INIT.iter().copied(),
            );
        }
    }

    /// A key that is like none may be meant for a vendor's module, or may only hold anchors.
    fn unknown<'k>(&mut self, key: &Yaml, message: String, known: impl Iterator<Item = &'k str>) {
        match nearest(key.spelling().unwrap_or_default(), known) {
            Some(likely) => self.found.error(
                Code::UnknownKey,
                &key.at,
                message,
                format!("did you mean `{likely}`?"),
            ),
            None => self.found.warning(
                Code::UnknownKey,
                &key.at,
                message,
                "check the spelling, or remove it",
            ),
        }
    }

    fn wrong_word(&mut self, value: &Yaml, text: &str, shape: &Shape, path: &str) {
        let is_harmless = path.ends_with("[]")
            || (path.starts_with("swap.") && text.starts_with(|c: char| c.is_ascii_digit()))
            || shape.takes_text(&text.trim().to_lowercase())
            || (shape.is_for(&Value::Int(0)) && text.parse::<i64>().is_ok())
            || (shape.is_for(&Value::Bool(true)) && fields::truth(text).is_some())
            || (path.ends_with(".encoding")
                && !["64", "gz", "zip"].iter().any(|part| text.contains(part)));
        let message = format!("`{}` does not take this value", shown(path));
        self.found.finding(
            !is_harmless,
            Code::BadValue,
            &value.at,
            message,
            format!("make it {}", shape.describe()),
        );
    }

    fn wrong_type(&mut self, value: &Yaml, shape: &Shape, path: &str) {
        let (at, name) = (&value.at, shown(path));
        let is_command = matches!(name.as_str(), "runcmd" | "bootcmd") && path.ends_with("[]");
        if is_command && value.as_map().is_some() {
            let fix = "put the whole line in single quotes, or write it as a `|` block";
            return self.found.error(
                Code::CommandIsMap,
                at,
                "a colon and a space make this command a map",
                fix,
            );
        }
        let written = value.spelling().unwrap_or_default();
        if let (Value::Int(bits), "write_files.permissions") = (&value.value, name.as_str()) {
            return match is_mistaken_decimal(written, *bits) {
                true => self.found.error(
                    Code::BadMode,
                    at,
                    format!("{written} is a decimal number, so the mode becomes {bits:04o}"),
                    format!("write '0{written}', with the quotes"),
                ),
                false if self.is_built => {}
                false => self.found.warning(
                    Code::BadValue,
                    at,
                    "`permissions` is a number",
                    format!("write '{bits:04o}', with the quotes"),
                ),
            };
        }
        let in_python = match &value.value {
            Value::Bool(truth) => Some(if *truth { "True" } else { "False" }.to_owned()),
            Value::Int(number) => Some(number.to_string()),
            Value::Float(number) => Some(format!("{number:?}")),
            Value::Timestamp(text) => Some(text.clone()),
            Value::Null if path.ends_with("[][]") && is_command => Some("None".to_owned()),
            _ => None,
        };
        if let Some(read) = in_python.filter(|_| shape.is_for(&"".into())) {
            // Elsewhere cloud-init turns it back into text.
            let needs_text = (is_command && !path.ends_with("[][]"))
                || name.ends_with(".content")
                || name.starts_with("user");
            let value_read = if name.contains("passw") || read == written {
                String::new()
            } else {
                format!(", {read}")
            };
            let message = format!(
                "YAML reads this as {}{value_read}, and `{name}` takes a string",
                value.kind()
            );
            // A user's field that is no string is left out, which is what `false` asks for.
            let is_meant = name.starts_with("user") && written.eq_ignore_ascii_case("false");
            return self.found.finding(
                !is_meant && (needs_text || read != written),
                Code::Retyped,
                at,
                message,
                "put it in quotes",
            );
        }
        let is_harmless = match &value.value {
            Value::Null => true,
            Value::Text(_) | Value::Int(_) if shape.is_for(&Value::Bool(true)) => {
                fields::truth(written).is_some()
            }
            Value::Text(text) if shape.is_for(&Value::Int(0)) => text.parse::<i64>().is_ok(),
            Value::Text(_) => ["packages", "ssh_authorized_keys", "ssh_import_id", "devices"]
                .iter()
                .any(|list| name.replace('-', "_").ends_with(list)),
            _ => false,
        };
        self.found.finding(
            !is_harmless,
            Code::BadValue,
            at,
            format!("`{name}` is {} here", value.kind()),
            format!("make it {}", shape.describe()),
        );
    }
}
