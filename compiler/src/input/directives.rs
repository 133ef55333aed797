//! The fields of the `pilotlight` key that steer how a config is loaded.

use super::variables::{self, Declared};
use crate::model::Platform;
use crate::model::own::{self, Edition, LOADING_FIELDS};
use crate::request::Target;
use pilotlight_source::diagnostic::{Code, Diagnostics, suggest};
use pilotlight_source::fields;
use pilotlight_source::location::Located;
use pilotlight_source::yaml::{Mapping, Value, Yaml};

#[derive(Clone, Default)]
pub struct Directives {
    pub edition: Option<Located<Edition>>,
    pub requires: Vec<Located<String>>,
    /// The module is for these alone.
    pub platforms: Option<Located<Vec<Platform>>>,
    pub variables: Vec<Declared>,
}

impl Directives {
    /// Takes them out of a cloud-config. The model reads what is left of the key.
    pub fn take(settings: &mut Mapping, found: &mut Diagnostics) -> Self {
        let Some(Yaml { value: Value::Map(map), .. }) = settings.get_mut(own::KEY) else {
            return Self::default();
        };
        let taken = LOADING_FIELDS.map(|name| map.remove(name));
        if map.is_empty() && taken.iter().any(Option::is_some) {
            settings.remove(own::KEY);
        }
        for value in taken.iter().flatten().filter(|value| value.replaces) {
            found.error(
                Code::BadValue,
                &value.at,
                "`!replace` has no effect on this field",
                "remove it",
            );
        }
        let [edition, requires, target, vars] =
            taken.map(|value| value.filter(|value| !value.is_null()));
        Self {
            edition: edition.and_then(|value| parse_edition(&value, found)),
            requires: requires
                .map(|value| module_names(&value, "requires", found))
                .unwrap_or_default(),
            platforms: target.map(|value| parse_platforms(&value, found)),
            variables: vars.map(|value| variables::declared(&value, found)).unwrap_or_default(),
        }
    }

    pub fn edition(&self) -> Edition {
        self.edition.as_ref().map(|edition| edition.value).unwrap_or_default()
    }
}

fn parse_edition(value: &Yaml, found: &mut Diagnostics) -> Option<Located<Edition>> {
    match value.spelling() {
        Some("1") => Some(Located::new(Edition::First, &value.at)),
        Some("2") => Some(Located::new(Edition::Second, &value.at)),
        _ => {
            let fix = "write `edition: 2`, or upgrade pilotlight";
            found.error(Code::BadValue, &value.at, "there is no such edition", fix);
            None
        }
    }
}

/// A list, or a string such as `a:b`.
pub fn module_names(value: &Yaml, key: &str, found: &mut Diagnostics) -> Vec<Located<String>> {
    let mut names = Vec::new();
    for item in fields::one_or_many(value) {
        let list = fields::scalar(item, key, found).unwrap_or_default();
        names.extend(split_modules(&Located::new(list, &item.at)));
    }
    names
}

pub fn split_modules(list: &Located<String>) -> Vec<Located<String>> {
    let names = list.value.split(':').map(str::trim).filter(|name| !name.is_empty());
    names.map(|name| Located::new(name, &list.at)).collect()
}

fn parse_platforms(value: &Yaml, found: &mut Diagnostics) -> Located<Vec<Platform>> {
    let mut platforms = Vec::new();
    for item in fields::one_or_many(value) {
        platforms.extend(
            one_of(item, "target", &Target::ALL, Target::name, found).map(Target::platform),
        );
    }
    Located::new(platforms, &value.at)
}

/// The choice that the value names, in any case.
pub fn one_of<T: Copy>(
    value: &Yaml,
    key: &str,
    choices: &[T],
    name_of: fn(T) -> &'static str,
    found: &mut Diagnostics,
) -> Option<T> {
    let word = fields::scalar(value, key, found)?.trim();
    let chosen = choices.iter().copied().find(|choice| name_of(*choice).eq_ignore_ascii_case(word));
    if chosen.is_none() {
        let names: Vec<&str> = choices.iter().copied().map(name_of).collect();
        found.error(
            Code::BadValue,
            &value.at,
            format!("there is no {key} `{word:.40}`"),
            suggest(word, &names),
        );
    }
    chosen
}
