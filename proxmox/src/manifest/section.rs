//! One map of a manifest. When it is dropped, each field that nobody asked for is named.

use crate::wire::{self, size};
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest};
use pilotlight_source::fields;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Yaml};
use std::cell::RefCell;
use std::ops::RangeInclusive;

pub type Findings = RefCell<Diagnostics>;

pub struct Section<'a> {
    /// Such as `spec.disks.`
    prefix: String,
    at: &'a Location,
    map: Option<&'a Mapping>,
    asked: RefCell<Vec<&'static str>>,
    pub found: &'a Findings,
}

impl<'a> Section<'a> {
    pub fn root(root: &'a Yaml, found: &'a Findings) -> Self {
        Self {
            prefix: String::new(),
            at: &root.at,
            map: root.as_map(),
            asked: RefCell::default(),
            found,
        }
    }

    fn nested(&self, name: &str, value: Option<&'a Yaml>) -> Self {
        let path = self.path(name);
        Self {
            at: value.map_or(self.at, |value| &value.at),
            map: value.and_then(|value| fields::map(value, &path, &mut self.found.borrow_mut())),
            prefix: path + ".",
            asked: RefCell::default(),
            found: self.found,
        }
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub fn at(&self, name: &str) -> &'a Location {
        self.map.and_then(|map| map.get(name)).map_or(self.at, |value| &value.at)
    }

    pub fn is_empty(&self) -> bool {
        self.map.is_none_or(Mapping::is_empty)
    }

    /// An empty value is no value.
    pub fn get(&self, name: &'static str) -> Option<&'a Yaml> {
        self.asked.borrow_mut().push(name);
        self.map?
            .get(name)
            .filter(|value| value.as_str().is_none_or(|text| !text.trim().is_empty()))
    }

    /// Written, with nothing in it.
    pub fn is_blank(&self, name: &'static str) -> bool {
        self.get(name).is_none() && self.map.is_some_and(|map| map.entry(name).is_some())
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

    /// `problem` goes on from the field's name.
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
        let items =
            self.get(name).map(|value| value.as_list().unwrap_or(std::slice::from_ref(value)));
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
        let (asked, mut found) = (self.asked.borrow(), self.found.borrow_mut());
        for (key, _) in self.map.iter().flat_map(|map| map.iter()) {
            let name = key.spelling().unwrap_or_default();
            if asked.contains(&name) {
                continue;
            }
            let path = self.path(name);
            // A misspelt field would leave a clone without its keys or address.
            match nearest(name, asked.iter().copied()) {
                Some(likely) => found.error(
                    Code::UnknownKey,
                    &key.at,
                    format!("there is no `{path}`"),
                    format!("did you mean `{likely}`?"),
                ),
                None => found.warning(
                    Code::Unmanaged,
                    &key.at,
                    format!("`{path}` is not managed, and has no effect"),
                    "remove it, or set Proxmox's own key in `spec.extra`",
                ),
            }
        }
    }
}
