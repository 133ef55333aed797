//! `--skip`: drops keys by name, and says so.

use super::Context;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Value};

/// A dotted key reaches into maps, and into each map of a list. `-` and `_` count as the same.
pub fn apply(config: &mut Mapping, context: &mut Context<'_>) {
    remove_all(config, &context.request.skip, context.found);
}

pub fn remove_all(config: &mut Mapping, keys: &[String], found: &mut Diagnostics) {
    for key in keys {
        remove(config, key, key, found);
    }
}

/// Whether to leave out the part of a directory that stands for `key`.
pub fn takes(key: &str, at: &Location, context: &mut Context<'_>) -> bool {
    let skipped = context.request.skip.iter().any(|skipped| plain(skipped) == key);
    if skipped {
        warn(key, at, context.found);
    }
    skipped
}

fn plain(name: &str) -> String {
    name.replace('-', "_")
}

fn remove(map: &mut Mapping, rest: &str, whole: &str, found: &mut Diagnostics) {
    let key =
        map.iter().map(|(key, _)| key).find(|key| key.spelling().map(plain) == Some(plain(rest)));
    if let Some(key) = key.cloned() {
        warn(whole, &key.at, found);
        map.retain(|other, _| *other != key);
    } else if let Some((first, rest)) = rest.split_once('.')
        && let Some(inner) = map.get_mut(first)
    {
        let items = match &mut inner.value {
            Value::List(items) => items.as_mut_slice(),
            _ => std::slice::from_mut(inner),
        };
        for item in items {
            if let Value::Map(map) = &mut item.value {
                remove(map, rest, whole, found);
            }
        }
    }
}

fn warn(key: &str, at: &Location, found: &mut Diagnostics) {
    let message = format!("`{key}` is left out, as --skip asks");
    found.warning(Code::Skipped, at, message, "make sure that the node can do without it");
}
