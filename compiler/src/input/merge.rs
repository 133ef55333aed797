//! Merges cloud-config: maps deeply, lists additively, and the first scalar wins.

use crate::diagnostic::{Code, Diagnostics};
use pilotlight_shared::yaml::{Mapping, Value, Yaml};

pub fn merge(first: &mut Mapping, later: Mapping, found: &mut Diagnostics) {
    for (key, value) in later.into_entries() {
        match first.value_of(&key) {
            Some(earlier) => merge_values(earlier, value, &key, found),
            None => first.insert(key, value),
        }
    }
}

fn merge_values(first: &mut Yaml, later: Yaml, key: &Yaml, found: &mut Diagnostics) {
    let (first_kind, later_kind) = (first.kind(), later.kind());
    match (&mut first.value, later.value) {
        (Value::Map(first), Value::Map(later)) => merge(first, later, found),
        (Value::List(first), Value::List(later)) => first.extend(later),
        (_, Value::Null) => {}
        // A key with nothing under it must not wipe out what another layer wrote there.
        (Value::Null, value) => *first = Yaml::new(value, &later.at),
        (Value::Map(_) | Value::List(_), _) | (_, Value::Map(_) | Value::List(_)) => {
            let name = key.spelling().unwrap_or_default();
            let message =
                format!("`{name}` is {later_kind} here, and {first_kind} at {}", first.at);
            found.error(
                Code::MergeConflict,
                &later.at,
                message,
                "write it in the same form in both places",
            );
        }
        _ => {}
    }
}
