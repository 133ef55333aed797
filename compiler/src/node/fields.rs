//! Typed access to the fields of a YAML map. Each mistake is recorded, and reading goes on.

use crate::diagnostic::{Code, Diagnostic, Diagnostics, nearest};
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
                match nearest(field, known.iter().copied()) {
                    Some(likely) => format!("did you mean `{likely}`?"),
                    None => format!("remove it; the fields are {}", known.join(", ")),
                },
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

pub fn flag(map: &Mapping, name: &str, found: &mut Diagnostics) -> Option<bool> {
    boolean(map.get(name)?, name, found)
}

/// Like cloud-init, this takes a boolean's words in quotes too.
pub fn boolean(value: &Yaml, name: &str, found: &mut Diagnostics) -> Option<bool> {
    let truth = match value.value {
        Value::Bool(truth) => Some(truth),
        _ => value.spelling().and_then(truth),
    };
    found.take(truth.ok_or_else(|| Diagnostic::wrong_type(value, name, "true or false")))
}

/// A copy with `_` for each `-` in its keys.
pub fn underscored(map: &Mapping) -> Mapping {
    let mut copy = Mapping::default();
    for (key, value) in map.iter() {
        copy.insert(
            Yaml::new(key.spelling().unwrap_or_default().replace('-', "_"), &key.at),
            value.clone(),
        );
    }
    copy
}

pub fn truth(word: &str) -> Option<bool> {
    match word.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// A scalar that is bound for one line of a config file, which it must not break out of.
pub fn line<'a>(value: &'a Yaml, name: &str, found: &mut Diagnostics) -> Option<&'a str> {
    let text = scalar(value, name, found)?.trim_end_matches('\n');
    if text.contains(char::is_control) {
        found.error(
            Code::BadValue,
            &value.at,
            format!("`{name}` has a line break or control character"),
            "write it on one line",
        );
        return None;
    }
    Some(text)
}

/// A list of such lines, or just one.
pub fn lines<'a>(value: &'a Yaml, name: &str, found: &mut Diagnostics) -> Vec<&'a str> {
    let items = value.as_list().unwrap_or(std::slice::from_ref(value));
    items.iter().filter(|item| !item.is_null()).filter_map(|item| line(item, name, found)).collect()
}

pub fn not_a_command(entry: &Yaml, key: &str) -> Diagnostic {
    Diagnostic::wrong_type(
        entry,
        &format!("{key} entry"),
        "a string or a list; quote a command that contains `: `",
    )
}
