//! The YAML tree. Each value knows its file and line.

use crate::location::Location;
use indexmap::IndexMap;
use indexmap::map::Entry;
use std::borrow::Cow;

#[derive(Clone, Debug)]
pub struct Yaml {
    pub value: Value,
    pub at: Location,
    /// How a scalar that is not a string was written, such as `1.10` or `off`.
    pub(super) spelling: Option<Box<str>>,
    /// It, or its key, has the tag `!replace`.
    pub replaces: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Timestamp(String),
    Text(String),
    Binary(Vec<u8>),
    List(Vec<Yaml>),
    Map(Mapping),
}

impl PartialEq for Yaml {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Yaml {
    pub fn new(value: impl Into<Value>, at: &Location) -> Self {
        Self { value: value.into(), at: at.clone(), spelling: None, replaces: false }
    }

    pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>, at: &Location) -> Self {
        Self::new(Value::List(items.into_iter().map(|item| Self::new(item, at)).collect()), at)
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>, at: &Location) -> Self {
        let entries = entries.into_iter();
        let mut map = Mapping(IndexMap::with_capacity(entries.size_hint().0));
        for (key, value) in entries {
            map.set(key, Self::new(value, at));
        }
        Self::new(map, at)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_null_or_empty_list(&self) -> bool {
        self.is_null() || self.as_list().is_some_and(<[Self]>::is_empty)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Yaml]> {
        if let Value::List(items) = &self.value { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Mapping> {
        if let Value::Map(map) = &self.value { Some(map) } else { None }
    }

    /// A map's value for `key`, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&Yaml> {
        self.as_map()?.get(key)
    }

    /// A scalar as its author wrote it, whatever type YAML gave it.
    pub fn spelling(&self) -> Option<&str> {
        match (&self.value, self.spelling.as_deref()) {
            (Value::Text(text), _) => Some(text),
            // A switch that we add ourselves was never written.
            (Value::Bool(truth), None) => Some(if *truth { "true" } else { "false" }),
            (_, written) => written,
        }
    }

    /// For a tree that was read from a text which stands at `outer`.
    pub fn move_within(&mut self, outer: &Location) {
        self.at = outer.within(&self.at);
        match &mut self.value {
            Value::List(items) => {
                for item in items {
                    item.move_within(outer);
                }
            }
            Value::Map(map) => {
                for (key, value) in map.0.values_mut() {
                    key.move_within(outer);
                    value.move_within(outer);
                }
            }
            _ => {}
        }
    }

    /// The type's name, for messages.
    pub fn kind(&self) -> &'static str {
        match self.value {
            Value::Null => "nothing",
            Value::Bool(_) => "a boolean",
            Value::Int(_) | Value::Float(_) => "a number",
            Value::Timestamp(_) => "a date",
            Value::Text(_) => "a string",
            Value::Binary(_) => "binary data",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        }
    }
}

pub fn from_json(json: &serde_json::Value, at: &Location) -> Yaml {
    use serde_json::Value as Json;
    let value = match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => Value::Bool(*truth),
        Json::Number(number) => {
            number.as_i128().map_or(Value::Float(number.as_f64().unwrap_or_default()), Value::Int)
        }
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::List(items.iter().map(|item| from_json(item, at)).collect()),
        Json::Object(fields) => {
            let mut map = Mapping::default();
            for (key, field) in fields {
                map.set(key, from_json(field, at));
            }
            map.into()
        }
    };
    let spelling = (json.is_number() || json.is_boolean()).then(|| json.to_string().into());
    Yaml { value, at: at.clone(), spelling, replaces: false }
}

/// Keeps its keys in the order given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mapping(IndexMap<String, (Yaml, Yaml)>);

impl Mapping {
    /// The value for `key`, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&Yaml> {
        self.entry(key).map(|(_, value)| value).filter(|value| !value.is_null())
    }

    /// The key and its value, null included.
    pub fn entry(&self, key: &str) -> Option<(&Yaml, &Yaml)> {
        self.0.get(text_identity(key).as_ref()).map(|(key, value)| (key, value))
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Yaml> {
        self.0.get_mut(text_identity(key).as_ref()).map(|(_, value)| value)
    }

    /// The value under a key of any type.
    pub fn value_of(&mut self, key: &Yaml) -> Option<&mut Yaml> {
        self.0.get_mut(identity(key).as_ref()).map(|(_, value)| value)
    }

    pub fn set(&mut self, key: &str, value: Yaml) {
        self.insert(Yaml::new(key, &value.at), value);
    }

    /// As in Python, a repeated key keeps its place and takes the new value.
    pub fn insert(&mut self, key: Yaml, value: Yaml) {
        match self.0.entry(identity(&key).into_owned()) {
            Entry::Occupied(mut earlier) => earlier.get_mut().1 = value,
            Entry::Vacant(place) => drop(place.insert((key, value))),
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Yaml> {
        self.0.shift_remove(text_identity(key).as_ref()).map(|(_, value)| value)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Yaml, &Yaml) -> bool) {
        self.0.retain(|_, (key, value)| keep(key, value));
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Yaml, &Yaml)> {
        self.0.values().map(|(key, value)| (key, value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Yaml> {
        self.0.values_mut().map(|(_, value)| value)
    }

    pub fn into_entries(self) -> impl Iterator<Item = (Yaml, Yaml)> {
        self.0.into_values()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Keys are equal when Python says so: `1`, `1.0` and `true` are one key, and `"1"` is another.
fn identity(key: &Yaml) -> Cow<'_, str> {
    match &key.value {
        Value::Text(text) => text_identity(text),
        Value::Bool(truth) => format!("\0{}", u8::from(*truth)).into(),
        Value::Int(number) => format!("\0{number}").into(),
        Value::Float(number) => format!("\0{}", number + 0.0).into(),
        other => format!("\0{other:?}").into(),
    }
}

fn text_identity(text: &str) -> Cow<'_, str> {
    if text.starts_with('\0') { format!("\0{text}").into() } else { text.into() }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<Vec<Yaml>> for Value {
    fn from(items: Vec<Yaml>) -> Self {
        Self::List(items)
    }
}

impl From<Mapping> for Value {
    fn from(map: Mapping) -> Self {
        Self::Map(map)
    }
}

impl From<Yaml> for Value {
    fn from(yaml: Yaml) -> Self {
        yaml.value
    }
}
