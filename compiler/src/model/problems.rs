//! What the parsers find, sorted by which nodes it is wrong on.
//!
//! A parser does not know the target. It says how far a mistake reaches by where it records it, and
//! `for_build` and `for_check` turn that into errors and warnings in one way for all topics.

use super::platform::Platform;
use super::shape::{FieldShapes, shape_of};
use super::template::is_placeholder;
use pilotlight_source::diagnostic::{Diagnostic, Diagnostics, Severity};
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::Located;
use pilotlight_source::yaml::Yaml;
use std::collections::HashSet;

#[derive(Default)]
pub struct Problems {
    /// It breaks any node, so it is an error on every target.
    pub fatal: Diagnostics,
    /// `build` refuses it on every target, although cloud-init may make sense of the file as it is.
    pub refused: Diagnostics,
    /// The value is lost on any node, but cloud-init goes on without it. `build` for cloud-init
    /// passes it on with a warning; everywhere else it is an error.
    pub lost: Diagnostics,
    /// Only cloud-init stumbles over it.
    pub cloud_init: Diagnostics,
    /// It is wrong on Debian or Ubuntu, which says nothing about Flatcar.
    pub debian_like: Diagnostics,
    /// cloud-init takes it, and it matters only where we convert the value ourselves.
    pub converted: Diagnostics,
    /// Only `check` says it.
    pub advice: Diagnostics,
    pub(super) unmodelled: Vec<Located<String>>,
}

/// What `check` weighs against its own findings at the same place.
#[derive(Default)]
pub struct ForCheck {
    pub fatal: HashSet<Diagnostic>,
    /// What `build` for cloud-init only warns of.
    pub lost: Diagnostics,
    pub advice: Diagnostics,
}

impl Problems {
    pub fn for_build(mut self, platform: Platform, found: &mut Diagnostics) {
        let lost = std::mem::take(&mut self.lost);
        self.report(platform, found);
        for mut finding in lost.into_vec() {
            if platform == Platform::CloudInit && finding.severity == Severity::Error {
                finding.severity = Severity::Warning;
            }
            found.push(finding);
        }
    }

    pub fn for_check(mut self, platform: Platform, found: &mut Diagnostics, kept: &mut ForCheck) {
        kept.advice.extend(std::mem::take(&mut self.advice));
        kept.fatal.extend(self.fatal.iter().cloned());
        if platform == Platform::CloudInit {
            kept.fatal.extend(self.cloud_init.iter().cloned());
            kept.lost.extend(std::mem::take(&mut self.lost));
        }
        self.report(platform, found);
    }

    fn report(self, platform: Platform, found: &mut Diagnostics) {
        found.extend(self.refused);
        found.extend(self.fatal);
        found.extend(self.lost);
        if platform != Platform::Flatcar {
            found.extend(self.debian_like);
        }
        found.extend(if platform == Platform::CloudInit {
            self.cloud_init
        } else {
            self.converted
        });
    }

    /// Where a fatal mistake in `text` goes. Something like `${zone}` is no mistake in user-data
    /// that another tool has yet to fill in, although we could not convert it.
    pub fn fatal_in(&mut self, text: &str) -> &mut Diagnostics {
        if is_placeholder(text) { &mut self.converted } else { &mut self.fatal }
    }

    /// The same for a value that is lost.
    pub fn lost_in(&mut self, text: &str) -> &mut Diagnostics {
        if is_placeholder(text) { &mut self.converted } else { &mut self.lost }
    }

    pub fn fields<'a>(&mut self, value: &'a Yaml, name: &str) -> Option<Fields<'a>> {
        Fields::of(value, name, &mut self.lost)
    }

    /// Any scalar, as it was written.
    pub fn text(&mut self, map: &Fields<'_>, name: &'static str) -> Option<Located<String>> {
        let value = map.get(name)?;
        Some(Located::new(fields::scalar(value, name, &mut self.lost)?, &value.at))
    }

    /// A scalar that fits on one line of a config file. An empty one is no value.
    pub fn line(&mut self, map: &Fields<'_>, name: &'static str) -> Option<Located<String>> {
        self.line_of(map.get(name)?, name).filter(|line| !line.value.is_empty())
    }

    pub fn line_of(&mut self, value: &Yaml, name: &str) -> Option<Located<String>> {
        fields::scalar(value, name, &mut self.lost)?;
        Some(Located::new(fields::line(value, name, &mut self.converted)?, &value.at))
    }

    /// A list of lines, or just one.
    pub fn lines(&mut self, map: &Fields<'_>, name: &'static str) -> Vec<Located<String>> {
        let mut lines = Vec::new();
        for item in map.get(name).map(fields::one_or_many).unwrap_or_default() {
            if !item.is_null() {
                lines.extend(self.line_of(item, name));
            }
        }
        lines
    }

    pub fn flag(&mut self, map: &Fields<'_>, name: &'static str) -> Option<Located<bool>> {
        let value = map.get(name)?;
        let sink = self.lost_in(value.as_str().unwrap_or_default());
        Some(Located::new(fields::boolean(value, name, sink)?, &value.at))
    }

    pub fn is_set(&mut self, map: &Fields<'_>, name: &'static str) -> bool {
        self.flag(map, name).is_some_and(|flag| flag.value)
    }

    pub fn list<'a>(&mut self, map: &Fields<'a>, name: &'static str) -> &'a [Yaml] {
        match map.get(name) {
            Some(value) => fields::list(value, name, &mut self.lost),
            None => &[],
        }
    }

    /// Accounts for each field that the parser has not asked for. One that is in `shapes` is
    /// cloud-init's, and is returned; any other is a mistake.
    pub fn finish(&mut self, map: &Fields<'_>, shapes: FieldShapes) -> Vec<String> {
        let mut unmodelled = Vec::new();
        for field in map.unasked() {
            let name = map.usual_spelling(field.name());
            if shape_of(shapes, &name).is_none() {
                let known: Vec<&str> = shapes.iter().map(|(name, _)| *name).collect();
                self.lost.push(fields::unknown_field(&map.name, field.key, &known));
            } else if !asks_nothing(field.value) {
                self.unmodelled.push(Located::new(format!("{}.{name}", map.name), &field.key.at));
                unmodelled.push(name);
            }
        }
        unmodelled
    }
}

pub fn asks_nothing(value: &Yaml) -> bool {
    value.is_null_or_empty_list() || matches!(value.spelling(), Some("None" | "false" | "False"))
}
