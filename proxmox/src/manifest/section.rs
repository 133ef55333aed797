//! One map of a manifest. When it is dropped, each field that nobody asked for is named.

use crate::wire::{self, size};
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest};
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;
use std::cell::RefCell;
use std::ops::RangeInclusive;

pub type Findings = RefCell<Diagnostics>;

pub struct Section<'a> {
    /// Their name is the map's path, such as `spec.disks`. That of a whole manifest is empty.
    fields: Fields<'a>,
    pub found: &'a Findings,
}

impl<'a> Section<'a> {
    pub fn root(root: &'a Yaml, found: &'a Findings) -> Self {
        Self { fields: Fields::new(root.as_map(), "", &root.at), found }
    }

    /// A value that is absent, or no map, reads as an empty map.
    fn nested(&self, name: &str, value: Option<&'a Yaml>) -> Self {
        let path = self.path(name);
        let fields = match value {
            Some(value) => {
                let map = fields::map(value, &path, &mut self.found.borrow_mut());
                Fields::new(map, &path, &value.at)
            }
            None => Fields::new(None, &path, self.fields.at),
        };
        Self { fields, found: self.found }
    }

    pub fn path(&self, name: &str) -> String {
        if self.fields.name.is_empty() {
            return name.to_owned();
        }
        format!("{}.{name}", self.fields.name)
    }

    /// Where the field's value is, or else the map.
    pub fn at(&self, name: &str) -> &'a Location {
        self.fields.peek(name).map_or(self.fields.at, |value| &value.at)
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    /// An empty value is no value.
    pub fn get(&self, name: &'static str) -> Option<&'a Yaml> {
        let value = self.fields.get(name)?;
        let is_blank = value.as_str().is_some_and(|text| text.trim().is_empty());
        if is_blank { None } else { Some(value) }
    }

    /// Written, with nothing in it.
    pub fn is_blank(&self, name: &'static str) -> bool {
        self.get(name).is_none() && self.fields.entry(name).is_some()
    }

    pub fn child(&self, name: &'static str) -> Self {
        self.nested(name, self.get(name))
    }

    pub fn children(&self, name: &'static str) -> Vec<Self> {
        let list = self
            .get(name)
            .map(|list| fields::list(list, &self.path(name), &mut self.found.borrow_mut()));
        list.unwrap_or_default().iter().map(|item| self.nested(name, Some(item))).collect()
    }

    /// The message is the field's path followed by `problem`, such as "is missing".
    pub fn refuse(&self, name: &str, problem: &str, fix: impl Into<String>) {
        self.refuse_as(Code::BadValue, self.at(name), name, problem, fix);
    }

    pub fn refuse_as(
        &self,
        code: Code,
        at: &Location,
        name: &str,
        problem: &str,
        fix: impl Into<String>,
    ) {
        self.found.borrow_mut().error(code, at, format!("`{}` {problem}", self.path(name)), fix);
    }

    pub fn require(&self, names: &[&'static str]) {
        for name in names.iter().filter(|name| self.get(name).is_none()) {
            self.refuse(name, "is missing", "add it");
        }
    }

    pub fn text(&self, name: &'static str) -> Option<&'a str> {
        fields::line(self.get(name)?, &self.path(name), &mut self.found.borrow_mut()).map(str::trim)
    }

    /// A list, or one value. Each comes with its place.
    pub fn texts(&self, name: &'static str) -> Vec<(&'a str, &'a Location)> {
        let items = self.get(name).map(fields::one_or_many);
        let read = |item: &'a Yaml| {
            Some((
                fields::line(item, &self.path(name), &mut self.found.borrow_mut())?.trim(),
                &item.at,
            ))
        };
        items.unwrap_or_default().iter().filter_map(read).collect()
    }

    /// The same, where each has to pass a test.
    pub fn words(
        &self,
        name: &'static str,
        is_valid: impl Fn(&str) -> bool,
        example: &str,
    ) -> Vec<String> {
        let mut words: Vec<String> = Vec::new();
        for (word, at) in self.texts(name) {
            if !is_valid(word) {
                self.refuse_as(
                    Code::BadValue,
                    at,
                    name,
                    "has a malformed entry",
                    format!("write each like {example}"),
                );
            }
            words.push(word.to_owned());
        }
        words
    }

    pub fn parse<T>(
        &self,
        name: &'static str,
        parse: impl Fn(&'a str) -> Option<T>,
        fix: &str,
    ) -> Option<T> {
        let parsed = parse(self.text(name)?);
        if parsed.is_none() {
            self.refuse(name, "is malformed", fix);
        }
        parsed
    }

    pub fn checked(
        &self,
        name: &'static str,
        is_valid: impl Fn(&str) -> bool,
        example: &str,
    ) -> Option<String> {
        self.parse(
            name,
            |text| is_valid(text).then(|| text.to_owned()),
            &format!("write it like {example}"),
        )
    }

    pub fn identifier(&self, name: &'static str) -> Option<String> {
        let fix = "use only letters, digits, `-`, `_` and `.`";
        self.parse(name, |text| wire::is_identifier(text).then(|| text.to_owned()), fix)
    }

    pub fn choice(&self, name: &'static str, choices: &[&'static str]) -> Option<&'static str> {
        let find =
            |text: &str| choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(text));
        self.parse(name, find, &format!("use one of: {}", choices.join(", ")))
    }

    pub fn number(&self, name: &'static str, range: RangeInclusive<u32>) -> Option<u32> {
        let fix = format!("use a whole number from {} to {}", range.start(), range.end());
        self.parse(name, |text| text.parse().ok().filter(|number| range.contains(number)), &fix)
    }

    pub fn flag(&self, name: &'static str) -> Option<bool> {
        fields::boolean(self.get(name)?, &self.path(name), &mut self.found.borrow_mut())
    }

    /// A flag as Proxmox takes it.
    pub fn switch(&self, name: &'static str) -> Option<String> {
        self.flag(name).map(|is_on| u8::from(is_on).to_string())
    }

    pub fn bytes(&self, name: &'static str) -> Option<u64> {
        let with_unit = |text: &str| size::parse(text).filter(|bytes| *bytes >= size::MIB / 8);
        let bytes =
            self.parse(name, with_unit, "give a size with its unit, such as 512MiB or 10GiB")?;
        if self.text(name)?.to_ascii_uppercase().ends_with(['K', 'M', 'G', 'T']) {
            let message = format!(
                "`{}` is read as {}, as Proxmox reads it; ProxOps counts in powers of 1000",
                self.path(name),
                size::for_people(bytes)
            );
            self.found.borrow_mut().warning(
                Code::Differs,
                self.at(name),
                message,
                "write the unit in full, such as GiB",
            );
        }
        Some(bytes)
    }
}

impl Drop for Section<'_> {
    fn drop(&mut self) {
        let mut found = self.found.borrow_mut();
        for field in self.fields.unasked() {
            let name = field.name();
            let path = self.path(name);
            // A misspelt field would leave a clone without its keys or address.
            match nearest(name, self.fields.asked()) {
                Some(likely) => found.error(
                    Code::UnknownKey,
                    &field.key.at,
                    format!("there is no `{path}`"),
                    format!("did you mean `{likely}`?"),
                ),
                None => found.warning(
                    Code::Unmanaged,
                    &field.key.at,
                    format!("`{path}` is not managed, and has no effect"),
                    "remove it, or set Proxmox's own key in `spec.extra`",
                ),
            }
        }
    }
}
