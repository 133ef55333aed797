//! Typed access to the fields of a YAML map. Each mistake is recorded, and reading goes on.

use crate::diagnostic::{Code, Diagnostic, Diagnostics, suggest};
use pilotlight_shared::yaml::{Mapping, Value, Yaml};

/// Refuses every key of `map` but the `known` ones.
pub fn only(map: &Mapping, name: &str, known: &[&str], found: &mut Diagnostics) {
    for (key, _) in map.iter() {
        let field = key.spelling().unwrap_or_default();
        if !known.contains(&field) {
            found.error(
                Code::UnknownKey,
                &key.at,
                format!("`{name}` has no field `{field}`"),
                suggest(field, known),
            );
        }
    }
}

pub fn map<'a>(value: &'a Yaml, name: &str, found: &mut Diagnostics) -> Option<&'a Mapping> {
    found.take(value.as_map().ok_or_else(|| Diagnostic::wrong_type(value, name, "a map")))
}

/// Null is an empty list.
pub fn list<'a>(value: &'a Yaml, name: &str, found: &mut Diagnostics) -> &'a [Yaml] {
    let items = value.as_list().or(value.is_null().then_some(&[]));
    found
        .take(items.ok_or_else(|| Diagnostic::wrong_type(value, name, "a list")))
        .unwrap_or_default()
}

/// Any scalar, as it was written.
pub fn scalar<'a>(value: &'a Yaml, name: &str, found: &mut Diagnostics) -> Option<&'a str> {
    found.take(value.spelling().ok_or_else(|| Diagnostic::wrong_type(value, name, "a string")))
}

pub fn text<'a>(map: &'a Mapping, name: &str, found: &mut Diagnostics) -> Option<&'a str> {
    scalar(map.get(name)?, name, found)
}

/// Like cloud-init, this takes a boolean's words in quotes too.
pub fn flag(map: &Mapping, name: &str, found: &mut Diagnostics) -> Option<bool> {
    let value = map.get(name)?;
    let truth = match value.value {
        Value::Bool(truth) => Some(truth),
        _ => value.spelling().and_then(truth),
    };
    found.take(truth.ok_or_else(|| Diagnostic::wrong_type(value, name, "true or false")))
}

pub fn truth(word: &str) -> Option<bool> {
    match word.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}
