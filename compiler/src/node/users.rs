//! Reads `users` and `groups`, in every form that cloud-init takes.

use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Value, Yaml};

/// One entry of `users`.
pub struct User {
    /// `default` stands for the image's own user.
    pub name: String,
    /// With `_` for `-` in each key.
    pub fields: Mapping,
    pub at: Location,
}

impl User {
    pub fn home(&self) -> String {
        match self.fields.get("homedir").and_then(Yaml::as_str) {
            Some(home) => home.trim_end_matches('/').to_owned(),
            None if self.name == "root" => "/root".to_owned(),
            None => format!("/home/{}", self.name),
        }
    }
}

/// The users that `users` and `user` name. An entry without a name counts as `default`.
pub fn declared(settings: &Mapping) -> Vec<User> {
    listed(settings).into_iter().chain(default_user(settings)).collect()
}

/// Whether the image's own user is created, who gets the cloud's keys.
pub fn keeps_default(settings: &Mapping) -> bool {
    settings.entry("users").is_none()
        || settings.get("user").is_some()
        || listed(settings).iter().any(|user| user.name == "default")
}

/// `user`, which renames or adjusts the image's own user.
pub fn default_user(settings: &Mapping) -> Option<User> {
    let mut users = Vec::new();
    collect(settings.get("user")?, &mut users);
    users.pop()
}

pub fn listed(settings: &Mapping) -> Vec<User> {
    let mut users = Vec::new();
    match settings.get("users") {
        Some(Yaml { value: Value::Map(by_name), .. }) => {
            let wanted = by_name.iter().filter(|(_, fields)| fields.value != Value::Bool(false));
            users.extend(
                wanted.map(|(name, fields)| user(name.spelling().unwrap_or_default(), fields)),
            );
        }
        Some(entries) => collect(entries, &mut users),
        None => {}
    }
    users
}

fn collect(entry: &Yaml, users: &mut Vec<User>) {
    match &entry.value {
        Value::List(entries) => entries.iter().for_each(|entry| collect(entry, users)),
        Value::Map(fields) => {
            users.push(user(
                fields.get("name").and_then(Yaml::spelling).unwrap_or("default"),
                entry,
            ));
        }
        _ => users.extend(names(entry).iter().map(|name| user(name, entry))),
    }
}

fn user(name: &str, entry: &Yaml) -> User {
    let fields = entry.as_map().map(super::fields::underscored).unwrap_or_default();
    User { name: name.to_owned(), fields, at: entry.at.clone() }
}

pub struct Group {
    pub name: String,
    pub members: Vec<String>,
    pub at: Location,
}

/// Reads a string of names, a map from names to members, or a list of either.
pub fn groups(entry: &Yaml) -> Vec<Group> {
    let group = |name: String, members: Vec<String>| Group { name, members, at: entry.at.clone() };
    match &entry.value {
        Value::List(entries) => entries.iter().flat_map(groups).collect(),
        Value::Map(by_name) => by_name
            .iter()
            .map(|(name, members)| group(names(name).concat(), names(members)))
            .collect(),
        _ => names(entry).into_iter().map(|name| group(name, Vec::new())).collect(),
    }
}

/// Names in a list, or in a string with commas.
pub fn names(entry: &Yaml) -> Vec<String> {
    if let Some(entries) = entry.as_list() {
        return entries.iter().flat_map(names).collect();
    }
    let names = entry.spelling().unwrap_or_default().split(',').map(str::trim);
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}
