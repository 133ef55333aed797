//! Holds each value against the shape that the table of keys gives it.

use super::route::Route;
use super::wrong_values::{Place, wrong_type, wrong_word};
use crate::model::key::Origin;
use crate::model::shape::{FieldShapes, Quirk, Shape, shape_of};
use crate::model::{keys, write_files};
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Value, Yaml};
use std::collections::HashSet;

/// `file_lists` are the layers' `write_files`, which are no longer among the settings.
pub fn check(settings: &Mapping, file_lists: &[Yaml], route: Route, found: &mut Diagnostics) {
    let mut walk = Walk { top: settings, route, found };
    for list in file_lists {
        walk.value(list, &write_files::SHAPE, &Place::top("write_files"));
    }
    for (key, value) in settings.iter() {
        let name = key.spelling().unwrap_or_default();
        match keys::find(name) {
            Some(row) if row.origin == Origin::Pilotlight && route != Route::Built => {
                let message =
                    "cloud-init does not know this key, so it works only in what `build` writes";
                walk.found.note(Code::Ignored, &key.at, message);
            }
            Some(row) if row.origin != Origin::Coreos => {
                walk.field(key, value, &row.shape, &Place::top(name))
            }
            _ => walk.stray_at_top(key),
        }
    }
}

struct Walk<'a> {
    top: &'a Mapping,
    route: Route,
    found: &'a mut Diagnostics,
}

impl Walk<'_> {
    /// `build` leaves out a top-level key with nothing in it.
    fn drops_empty(&self, place: &Place) -> bool {
        self.route == Route::Built && place.is_top_level
    }

    fn warn(&mut self, at: &Location, message: String, fix: &str) {
        self.found.warning(Code::BadValue, at, message, fix);
    }

    fn deprecated(&mut self, at: &Location, what: &str, instead: &str) {
        self.found.warning(
            Code::Deprecated,
            at,
            format!("{what} is deprecated"),
            format!("use {instead}"),
        );
    }

    /// A deprecated key is pointed at, and not its value.
    fn field(&mut self, key: &Yaml, value: &Yaml, shape: &Shape, place: &Place) {
        if let Shape::Old(shape, instead) = shape {
            self.deprecated(&key.at, &format!("`{}`", place.name), instead);
            self.value(value, shape, place);
        } else if !value.is_null() {
            self.value(value, shape, place);
        } else if !shape.is_for(&Value::Null) && !self.drops_empty(place) {
            let fix = format!("make it {}, or remove it", shape.describe());
            self.warn(&key.at, format!("`{}` has no value", place.name), &fix);
        }
    }

    fn value(&mut self, value: &Yaml, shape: &Shape, place: &Place) {
        if let Shape::With(quirk, shape) = shape {
            return self.value(value, shape, &place.with(*quirk));
        }
        if !shape.is_for(&value.value) {
            return wrong_type(value, shape, place, self.route, self.found);
        }
        if let Some(text) = value.as_str().filter(|text| !shape.takes_text(text)) {
            return wrong_word(value, text, shape, place, self.found);
        }
        let name = &place.name;
        match (shape, &value.value) {
            (Shape::Either(shapes), _) => {
                let fits = |shape: &&Shape| {
                    shape.is_for(&value.value)
                        && value.as_str().is_none_or(|text| shape.takes_text(text))
                };
                if let Some(shape) = shapes.iter().find(fits) {
                    self.value(value, shape, place);
                }
            }
            (Shape::Old(shape, instead), _) => {
                self.deprecated(&value.at, &format!("this form of `{name}`"), instead);
                self.value(value, shape, place);
            }
            (Shape::UnlistedNumber(fix), _) => {
                self.warn(
                    &value.at,
                    format!("cloud-init's schema takes no number for `{name}`"),
                    fix,
                );
            }
            (Shape::Whole, Value::Int(..0)) => {
                self.warn(&value.at, format!("`{name}` is negative"), "make it 0 or more")
            }
            (Shape::Length(least, most, shape), _) => {
                self.length(value, *least, *most, place);
                self.value(value, shape, place);
            }
            (Shape::Distinct(shape), Value::List(items)) => {
                self.distinct(items, place);
                self.value(value, shape, place);
            }
            (Shape::List(shape), Value::List(items)) => {
                let place = place.entry();
                for item in items {
                    self.value(item, shape, &place);
                }
            }
            (Shape::Dict(shape), Value::Map(map)) => {
                for (key, value) in map.iter() {
                    self.field(key, value, shape, &place.field(key.spelling().unwrap_or_default()));
                }
            }
            (Shape::Map(fields, needed) | Shape::Open(fields, needed, _), Value::Map(map)) => {
                self.needed(map, &value.at, needed, place);
                for (key, value) in map.iter() {
                    self.entry(key, value, shape, fields, place);
                }
            }
            _ => {}
        }
    }

    fn length(&mut self, value: &Yaml, least: usize, most: usize, place: &Place) {
        let length = match &value.value {
            Value::List(items) if items.is_empty() && self.drops_empty(place) => return,
            Value::List(items) => items.len(),
            Value::Map(map) => map.iter().len(),
            _ => 1,
        };
        if length == 0 {
            self.warn(&value.at, format!("`{}` is empty", place.name), "fill it, or remove it");
        } else if !(least..=most).contains(&length) {
            let message = format!("this part of `{}` has {length} entries", place.name);
            let fix = if least == most {
                format!("give it {most}")
            } else {
                format!("give it {least} to {most}")
            };
            self.found.finding(length > most, Code::BadValue, &value.at, message, fix);
        }
    }

    fn distinct(&mut self, items: &[Yaml], place: &Place) {
        let mut seen = HashSet::new();
        for item in items {
            if item.spelling().is_some_and(|text| !seen.insert(text)) {
                self.warn(&item.at, format!("`{}` has this entry twice", place.name), "remove one");
            }
        }
    }

    fn needed(&mut self, map: &Mapping, at: &Location, needed: &[&str], place: &Place) {
        for names in needed {
            if names.split('|').all(|name| map.entry(name).is_none()) {
                let message = format!(
                    "this entry of `{}` has no `{}`",
                    place.name,
                    names.replace('|', "` or `")
                );
                let is_error = place.user != Some(Quirk::DefaultUser);
                self.found.finding(
                    is_error,
                    Code::MissingKey,
                    at,
                    message,
                    "add it, or check the indentation",
                );
            }
        }
    }

    /// One field of a map of the shape `parent`, which stands at `place`.
    fn entry(
        &mut self,
        key: &Yaml,
        value: &Yaml,
        parent: &Shape,
        fields: FieldShapes,
        place: &Place,
    ) {
        let (name, outer) = (key.spelling().unwrap_or_default(), &place.name);
        let underscored = name.replace('-', "_");
        if let Some(shape) = shape_of(fields, name) {
            self.field(key, value, shape, &place.field(name));
        } else if let Shape::Open(.., shape) = parent {
            self.field(key, value, shape, &place.field(name));
        } else if let Some(shape) = shape_of(fields, &underscored).filter(|_| place.user.is_some())
        {
            self.deprecated(&key.at, &format!("`{name}`"), &format!("`{underscored}`"));
            self.value(value, shape, &place.field(name));
        } else if keys::current().any(|row| row.name == name) {
            let message = format!("`{name}` has no effect inside `{outer}`");
            let is_lost = self.top.entry(name).is_none();
            self.found.finding(
                is_lost,
                Code::MisplacedKey,
                &key.at,
                message,
                "move it to the top level",
            );
        } else if let Some(below) = parent.locate(name) {
            let message = format!("`{name}` has no effect directly in `{outer}`");
            self.found.error(
                Code::MisplacedKey,
                &key.at,
                message,
                format!("move it under `{outer}{below}`"),
            );
        } else {
            let known: Vec<&str> = fields.iter().map(|(name, _)| *name).collect();
            report_unknown_key(key, format!("`{outer}` has no key `{name}`"), &known, self.found);
        }
    }

    fn stray_at_top(&mut self, key: &Yaml) {
        let name = key.spelling().unwrap_or_default();
        let parent = keys::current()
            .find_map(|row| Some(format!("{}{}", row.name, row.shape.locate(name)?)));
        if matches!(name, "network" | "datasource" | "datasource_list") {
            let fix = "give it in the datasource's network-config, or in the image's /etc/cloud/cloud.cfg.d";
            self.found.warning(
                Code::MisplacedKey,
                &key.at,
                format!("`{name}` has no effect in user-data"),
                fix,
            );
        } else if let Some(parent) = parent {
            let message = format!("`{name}` has no effect at the top level");
            self.found.error(
                Code::MisplacedKey,
                &key.at,
                message,
                format!("indent it under `{parent}`"),
            );
        } else {
            let message = format!("cloud-init has no key `{name}`");
            report_unknown_key(key, message, &keys::current_names(), self.found);
        }
    }
}

/// It is an error only if it looks like a misspelling of a known key. Any other may be meant for a
/// vendor's module, or may only hold anchors.
pub fn report_unknown_key(key: &Yaml, message: String, known: &[&str], found: &mut Diagnostics) {
    match nearest(key.spelling().unwrap_or_default(), known.iter().copied()) {
        Some(likely) => {
            found.error(Code::UnknownKey, &key.at, message, format!("did you mean `{likely}`?"))
        }
        None => {
            found.warning(Code::UnknownKey, &key.at, message, "check the spelling, or remove it")
        }
    }
}
