//! One map of a netplan document. When it is dropped, each key that nobody asked for is named as
//! untranslatable.

use super::Problem;
use crate::fields::{Field, Fields};
use crate::location::Location;
use crate::yaml::Yaml;

pub struct Section<'yaml, 'problems> {
    fields: Fields<'yaml>,
    problems: &'problems mut Vec<Problem>,
}

impl<'yaml, 'problems> Section<'yaml, 'problems> {
    /// Null reads as an empty map. So does any other value that is no map, but it is a problem.
    pub fn new(value: &'yaml Yaml, name: &str, problems: &'problems mut Vec<Problem>) -> Self {
        let mut section = Self { fields: Fields::new(value.as_map(), name, &value.at), problems };
        if value.as_map().is_none() && !value.is_null() {
            section.complain(format!("{name} is not a map"));
        }
        section
    }

    /// A map somewhere within this one, such as an item of one of its lists.
    pub fn within(&mut self, value: &'yaml Yaml, name: &str) -> Section<'yaml, '_> {
        Section::new(value, name, self.problems)
    }

    pub fn nested(&mut self, key: &'static str) -> Option<Section<'yaml, '_>> {
        let field = self.fields.entry(key)?;
        Some(self.within(field.value, &format!("`{key}`")))
    }

    /// Records a problem with the map as a whole.
    pub fn complain(&mut self, message: String) {
        self.complain_at(self.fields.at, message);
    }

    pub fn complain_at(&mut self, at: &Location, message: String) {
        self.problems.push(Problem { at: at.clone(), message });
    }

    /// Looks at a value, which still counts as untranslatable unless it is also asked for.
    pub fn peek(&self, key: &str) -> Option<&'yaml Yaml> {
        self.fields.peek(key)
    }

    /// Hands over the fields that nobody has asked for, where the keys are names of the author's
    /// choosing. The section is empty afterwards.
    pub fn take_rest(&mut self) -> Vec<Field<'yaml>> {
        let rest = self.fields.unasked();
        self.fields = Fields::new(None, &self.fields.name, self.fields.at);
        rest
    }

    pub fn scalar<T>(&mut self, key: &'static str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let field = self.fields.entry(key)?;
        self.convert(key, field.value, parse)
    }

    pub fn items(&mut self, key: &'static str) -> &'yaml [Yaml] {
        let Some(field) = self.fields.entry(key) else { return &[] };
        let Some(items) = field.value.as_list() else {
            self.complain_at(&field.value.at, format!("`{key}` is not a list"));
            return &[];
        };
        items
    }

    pub fn list<T>(&mut self, key: &'static str, parse: impl Fn(&str) -> Option<T>) -> Vec<T> {
        let mut values = Vec::new();
        for item in self.items(key) {
            if let Some(value) = self.convert(key, item, &parse) {
                values.push(value);
            }
        }
        values
    }

    fn convert<T>(
        &mut self,
        key: &str,
        value: &Yaml,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let converted = value.spelling().and_then(parse);
        if converted.is_none() {
            let message = format!("this value of `{key}` is invalid, or has no translation");
            self.complain_at(&value.at, message);
        }
        converted
    }
}

impl Drop for Section<'_, '_> {
    fn drop(&mut self) {
        for field in self.fields.unasked() {
            let message = format!("the netplan key `{}` has no translation", field.name());
            self.complain_at(&field.key.at, message);
        }
    }
}
