//! `users` and `user`, in every form that cloud-init takes. `user.rs` reads each one's fields.

use super::groups;
use super::problems::Problems;
use super::shape::Quirk::{DefaultUser, User as IsUser};
use super::shape::Shape::{self, Either, List, Old, Text, With};
use super::shape::{TABLE, TEXTS};
use super::user::{self, User};
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Value, Yaml};
use std::collections::HashSet;

pub const USERS: Shape =
    With(IsUser, &Either(&[Text, TABLE, List(&Either(&[Text, TEXTS, user::SHAPE]))]));
pub const DEFAULT_USER: Shape =
    With(DefaultUser, &Either(&[Old(&Text, "`user: {name: …}`"), user::SHAPE]));

pub struct Users {
    /// `users`, in order.
    pub listed: Vec<User>,
    /// `user`, which renames or adjusts the image's own user.
    pub default_user: Option<User>,
    /// Where `users` is, if it leaves out the image's own user, who gets the cloud's keys.
    pub drops_default: Option<Location>,
}

impl Users {
    pub fn declared(&self) -> impl Iterator<Item = &User> {
        self.listed.iter().chain(&self.default_user)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.declared().map(|user| user.name.as_str())
    }

    pub fn keeps_default(&self) -> bool {
        self.drops_default.is_none()
    }

    /// For the loaders, which add a user of their own before the document is complete. Any mistake
    /// is reported when it is.
    pub fn in_settings(settings: &Mapping, at: &Location) -> Self {
        parse(&Fields::new(Some(settings), "", at), false, &mut Problems::default())
    }
}

/// In a file for coreos-cloudinit, no password is locked unless it says so.
pub fn parse(top: &Fields<'_>, is_coreos: bool, problems: &mut Problems) -> Users {
    let mut reader = Reader { users: Vec::new(), is_coreos, problems };
    if let Some(value) = top.get("user") {
        reader.entry(value);
    }
    let default_user = std::mem::take(&mut reader.users).pop();
    match top.get("users") {
        Some(Yaml { value: Value::Map(by_name), .. }) => reader.by_name(by_name),
        Some(Yaml { value: Value::List(entries), .. }) => reader.list(entries),
        Some(names) if names.as_str().is_some() => reader.entry(names),
        Some(other) => reader.problems.lost.push(Diagnostic::wrong_type(other, "users", "a list")),
        None => {}
    }
    let listed = reader.users;

    let mut described = HashSet::new();
    for user in &listed {
        if user.has_fields && !described.insert(&user.name) {
            let message = format!(
                "the user `{}` is listed twice, and cloud-init would mix the two",
                user.name
            );
            problems.refused.error(Code::BadName, &user.at, message, "join the two entries");
        }
    }
    let has_default = default_user.is_some() || listed.iter().any(User::is_default);
    let drops_default =
        top.entry("users").filter(|_| !has_default).map(|field| field.key.at.clone());
    Users { listed, default_user, drops_default }
}

struct Reader<'a> {
    users: Vec<User>,
    is_coreos: bool,
    problems: &'a mut Problems,
}

impl Reader<'_> {
    fn list(&mut self, entries: &[Yaml]) {
        for entry in entries {
            match &entry.value {
                Value::Text(_) | Value::List(_) => {}
                Value::Map(fields) if fields.get("name").or(fields.get("snapuser")).is_some() => {}
                Value::Map(_) => {
                    let message = "this user has no `name`";
                    self.problems.lost.error(Code::BadName, &entry.at, message, "add one");
                }
                _ => self.crashes_cloud_init(entry),
            }
            self.entry(entry);
        }
    }

    /// The deprecated form, in which each name has its fields, or says whether the user is wanted.
    fn by_name(&mut self, by_name: &Mapping) {
        for (name, value) in by_name.iter() {
            match value.spelling() {
                Some(word) if fields::truth(word) == Some(false) => continue,
                None if value.as_map().is_none() => self.crashes_cloud_init(value),
                _ => {}
            }
            if value.as_list().is_some() {
                self.problems.converted.push(Diagnostic::wrong_type(value, "users entry", "a map"));
            }
            self.add(name.spelling().unwrap_or_default(), value);
        }
    }

    fn entry(&mut self, entry: &Yaml) {
        if let Some(entries) = entry.as_list() {
            for entry in entries {
                self.entry(entry);
            }
        } else if let Some(fields) = entry.as_map() {
            // As in cloud-init, fields without a name are the default user's.
            let name = fields
                .get("name")
                .map(|name| fields::scalar(name, "name", &mut self.problems.fatal));
            self.add(name.flatten().unwrap_or(user::DEFAULT), entry);
        } else {
            for name in groups::names(entry, "users", self.problems) {
                self.add(&name, entry);
            }
        }
    }

    fn add(&mut self, name: &str, entry: &Yaml) {
        self.users.push(user::parse(name, entry, self.is_coreos, self.problems));
    }

    fn crashes_cloud_init(&mut self, entry: &Yaml) {
        let expected = "a name or a map, or cloud-init creates no user at all";
        self.problems.cloud_init.push(Diagnostic::wrong_type(entry, "users entry", expected));
    }
}
