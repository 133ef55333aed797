//! Merges cloud-config: maps deeply, lists additively, and the first scalar wins.

use crate::model::own::Edition;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::yaml::{Mapping, Value, Yaml};
use std::collections::{HashMap, HashSet};

/// Where the later side's entries go, in a list that both sides have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Append,
    Prepend,
}

/// For two parts of one layer.
pub fn merge(first: &mut Mapping, later: Mapping, found: &mut Diagnostics) {
    merge_maps(first, later, Order::Append, found);
}

/// In edition 2, a weaker layer's entries come first, so that the base's commands run before the role's.
pub fn merge_layer(
    stronger: &mut Mapping,
    mut weaker: Mapping,
    edition: Edition,
    found: &mut Diagnostics,
) {
    drop_replaced(stronger, &mut weaker);
    let order = if edition == Edition::Second { Order::Prepend } else { Order::Append };
    merge_maps(stronger, weaker, order, found);
}

/// Takes out of the weaker layer what the stronger ones have marked with `!replace`.
fn drop_replaced(stronger: &mut Mapping, weaker: &mut Mapping) {
    for (key, mut value) in std::mem::take(weaker).into_entries() {
        match (stronger.value_of(&key), &mut value.value) {
            (Some(own), _) if own.replaces => continue,
            (Some(Yaml { value: Value::Map(own), .. }), Value::Map(other)) => {
                drop_replaced(own, other)
            }
            (Some(Yaml { value: Value::List(own), .. }), Value::List(others))
                if key.as_str() == Some("users") =>
            {
                drop_replaced_of_users(own, others)
            }
            _ => {}
        }
        weaker.insert(key, value);
    }
}

fn drop_replaced_of_users(stronger: &mut [Yaml], weaker: &mut Vec<Yaml>) {
    let places = places_by_name(stronger);
    weaker.retain_mut(|user| {
        let own = name_of(user).and_then(|name| stronger.get_mut(*places.get(name)?));
        match (own, &mut user.value) {
            (Some(own), _) if own.replaces => return false,
            (Some(Yaml { value: Value::Map(own), .. }), Value::Map(other)) => {
                drop_replaced(own, other)
            }
            _ => {}
        }
        true
    });
}

fn merge_maps(first: &mut Mapping, later: Mapping, order: Order, found: &mut Diagnostics) {
    for (key, value) in later.into_entries() {
        match first.value_of(&key) {
            Some(earlier) => {
                let replaces = earlier.replaces || value.replaces;
                merge_values(earlier, value, &key, order, found);
                earlier.replaces = replaces;
            }
            None => first.insert(key, value),
        }
    }
}

fn join(first: &mut Vec<Yaml>, later: Vec<Yaml>, order: Order) {
    match order {
        Order::Append => first.extend(later),
        Order::Prepend => drop(first.splice(..0, later)),
    }
}

fn merge_values(first: &mut Yaml, later: Yaml, key: &Yaml, order: Order, found: &mut Diagnostics) {
    let (first_kind, later_kind) = (first.kind(), later.kind());
    match (&mut first.value, later.value) {
        (Value::Map(first), Value::Map(later)) => merge_maps(first, later, order, found),
        (Value::List(first), Value::List(later)) if key.as_str() == Some("users") => {
            merge_users(first, later, order, found)
        }
        (Value::List(first), Value::List(later)) => join(first, later, order),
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

fn places_by_name(users: &[Yaml]) -> HashMap<String, usize> {
    let mut places = HashMap::new();
    for (index, user) in users.iter().enumerate() {
        if let Some(name) = name_of(user) {
            places.insert(name.to_owned(), index);
        }
    }
    places
}

/// Entries with one name are one user.
fn merge_users(first: &mut Vec<Yaml>, later: Vec<Yaml>, order: Order, found: &mut Diagnostics) {
    let (places, mut others) = (places_by_name(first), Vec::new());
    for user in later {
        let earlier = name_of(&user).and_then(|name| first.get_mut(*places.get(name)?));
        match (earlier, user) {
            (
                Some(Yaml { value: Value::Map(earlier), replaces, .. }),
                Yaml { value: Value::Map(fields), replaces: later_replaces, .. },
            ) => {
                *replaces |= later_replaces;
                merge_maps(earlier, fields, order, found);
                if let Some(groups) = earlier.get_mut("groups") {
                    keep_first_of_each(groups);
                }
            }
            (_, user) => others.push(user),
        }
    }
    join(first, others, order);
}

pub fn keep_first_of_each(list: &mut Yaml) {
    if let Value::List(items) = &mut list.value {
        let mut names = HashSet::new();
        items.retain(|item| item.as_str().is_none_or(|name| names.insert(name.to_owned())));
    }
}
