//! The one reader of YAML maps and their values. Each mistake is recorded, and reading goes on.

use crate::diagnostic::{Code, Diagnostic, Diagnostics, nearest};
use crate::location::Location;
use crate::yaml::{Mapping, Value, Yaml};
use std::cell::RefCell;

/// A map that remembers which fields were asked for, so that no other is passed over in silence.
pub struct Fields<'a> {
    /// What messages call the map, such as `ntp.config`.
    pub name: String,
    pub at: &'a Location,
    /// `None` stands for a map that is absent, and reads as an empty one.
    map: Option<&'a Mapping>,
    takes_dashes: bool,
    asked: RefCell<Vec<&'static str>>,
}

/// One field as it was written.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub key: &'a Yaml,
    pub value: &'a Yaml,
}

impl<'a> Field<'a> {
    pub fn name(self) -> &'a str {
        self.key.spelling().unwrap_or_default()
    }
}

impl<'a> Fields<'a> {
    pub fn new(map: Option<&'a Mapping>, name: &str, at: &'a Location) -> Self {
        Self { name: name.to_owned(), at, map, takes_dashes: false, asked: RefCell::default() }
    }

    /// `None`, and an error, if the value is no map.
    pub fn of(value: &'a Yaml, name: &str, found: &mut Diagnostics) -> Option<Self> {
        Some(Self::new(Some(map(value, name, found)?), name, &value.at))
    }

    /// For a map in which `lock-passwd` means `lock_passwd`.
    pub fn with_dashes(self) -> Self {
        Self { takes_dashes: true, ..self }
    }

    /// The field, even if it has no value. Of two spellings of one name, the later counts.
    pub fn entry(&self, name: &'static str) -> Option<Field<'a>> {
        if !self.asked.borrow().contains(&name) {
            self.asked.borrow_mut().push(name);
        }
        let map = self.map?;
        let (key, value) = if self.takes_dashes {
            map.iter().filter(|(key, _)| self.spells(key, name)).last()?
        } else {
            map.entry(name)?
        };
        Some(Field { key, value })
    }

    /// The field's value, unless it is absent or null.
    pub fn get(&self, name: &'static str) -> Option<&'a Yaml> {
        self.entry(name).map(|field| field.value).filter(|value| !value.is_null())
    }

    /// Every field, in the order written. This does not count as asking for them.
    pub fn all(&self) -> Vec<Field<'a>> {
        let entries = self.map.into_iter().flat_map(Mapping::iter);
        entries.map(|(key, value)| Field { key, value }).collect()
    }

    pub fn asked(&self) -> Vec<&'static str> {
        self.asked.borrow().clone()
    }

    /// The fields that nobody has asked for.
    pub fn unasked(&self) -> Vec<Field<'a>> {
        let mut fields = self.all();
        fields.retain(|field| !self.was_asked(*field));
        fields
    }

    /// Records an error for each field that nobody has asked for.
    pub fn refuse_unasked(&self, found: &mut Diagnostics) {
        for field in self.unasked() {
            found.push(unknown_field(&self.name, field.key, &self.asked.borrow()));
        }
    }

    /// A field's name as it would be asked for.
    pub fn usual_spelling(&self, name: &str) -> String {
        if self.takes_dashes { name.replace('-', "_") } else { name.to_owned() }
    }

    /// Whether somebody has asked for this field, under any spelling of its name.
    pub fn was_asked(&self, field: Field<'_>) -> bool {
        self.asked.borrow().iter().any(|name| self.spells(field.key, name))
    }

    /// The value under exactly this name, unless it is absent or null. This does not count as
    /// asking for it.
    pub fn peek(&self, name: &str) -> Option<&'a Yaml> {
        self.map?.get(name)
    }

    pub fn is_empty(&self) -> bool {
        self.map.is_none_or(Mapping::is_empty)
    }

    fn spells(&self, key: &Yaml, name: &str) -> bool {
        let written = key.spelling().unwrap_or_default();
        written == name
            || (self.takes_dashes && written.contains('-') && written.replace('-', "_") == name)
    }
}

pub fn unknown_field(map_name: &str, key: &Yaml, known: &[&str]) -> Diagnostic {
    let field = key.spelling().unwrap_or_default();
    let fix = match nearest(field, known.iter().copied()) {
        Some(likely) => format!("did you mean `{likely}`?"),
        None => format!("remove it; the fields are {}", known.join(", ")),
    };
    Diagnostic::error(
        Code::UnknownKey,
        &key.at,
        format!("`{map_name}` has no field `{field}`"),
        fix,
    )
}

/// The entries of a list, or else the one value.
pub fn one_or_many(value: &Yaml) -> &[Yaml] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}

/// Refuses every key of `map` but the `known` ones.
pub fn only(map: &Mapping, name: &str, known: &[&str], found: &mut Diagnostics) {
    for (key, _) in map.iter() {
        if !known.contains(&key.spelling().unwrap_or_default()) {
            found.push(unknown_field(name, key, known));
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
pub fn boolean(value: &Yaml, name: &str, found: &mut Diagnostics) -> Option<bool> {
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
