//! Rewrites the strings of a YAML tree.

use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Value, Yaml};

/// Replaces each string with what `rewrite` makes of it. Keys stay as they are.
pub fn rewrite_texts(yaml: &mut Yaml, rewrite: &mut dyn FnMut(&str, &Location) -> String) {
    match &mut yaml.value {
        Value::Text(text) => *text = rewrite(text, &yaml.at),
        Value::List(items) => {
            for item in items {
                rewrite_texts(item, rewrite);
            }
        }
        Value::Map(map) => {
            for value in map.values_mut() {
                rewrite_texts(value, rewrite);
            }
        }
        _ => {}
    }
}
