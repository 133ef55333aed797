//! Merges cloud-config: maps deeply, lists additively, and the first scalar wins.

use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::yaml::{Mapping, Value, Yaml};
use std::collections::{HashMap, HashSet};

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
        (Value::List(first), Value::List(later)) if key.as_str() == Some("users") => {
            merge_users(first, later, found)
        }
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

/// The entry of `users` that another of this name would be merged into.
pub fn named_user<'a>(settings: &'a Mapping, name: &str) -> Option<&'a Yaml> {
    settings.get("users")?.as_list()?.iter().find(|user| name_of(user) == Some(name))
}

fn name_of(user: &Yaml) -> Option<&str> {
    user.get("name")?.as_str()
}

/// Entries with one name are one user.
fn merge_users(first: &mut Vec<Yaml>, later: Vec<Yaml>, found: &mut Diagnostics) {
    let mut places: HashMap<String, usize> = HashMap::new();
    for (index, user) in first.iter().enumerate() {
        if let Some(name) = name_of(user) {
            places.insert(name.to_owned(), index);
        }
    }
    for user in later {
        let earlier = name_of(&user).and_then(|name| first.get_mut(*places.get(name)?));
        match (earlier.map(|earlier| &mut earlier.value), user.value) {
            (Some(Value::Map(earlier)), Value::Map(fields)) => {
                merge(earlier, fields, found);
                if let Some(groups) = earlier.get_mut("groups") {
                    keep_first_of_each(groups);
                }
            }
            (_, value) => first.push(Yaml::new(value, &user.at)),
        }
    }
}

pub fn keep_first_of_each(list: &mut Yaml) {
    if let Value::List(items) = &mut list.value {
        let mut names = HashSet::new();
        items.retain(|item| item.as_str().is_none_or(|name| names.insert(name.to_owned())));
    }
}
