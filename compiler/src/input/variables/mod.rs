//! Settles the value of each variable: `--env` wins over the spec or the inventory, that over the
//! environment, and that over the `vars` of the config.

pub mod fill;
pub mod sending;
mod vault;

pub use vault::{Vault, is_stand_in};

use super::Context;
use crate::model::environment::{Environment, PREFIX, Variable};
use indexmap::IndexMap;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;

/// A variable as one source gives it.
#[derive(Clone)]
pub struct Declared {
    /// Without the prefix.
    pub name: String,
    pub given: Given,
    /// It stands in some `vars`.
    pub is_listed: bool,
    pub at: Location,
}

#[derive(Clone)]
pub enum Given {
    Text(String),
    /// By its name.
    Secret(String),
    /// It is only listed, and something else has to give the value.
    Nothing,
}

impl Declared {
    pub fn unlisted(name: &str, text: &str, at: &Location) -> Self {
        Self {
            name: name.to_owned(),
            given: Given::Text(text.to_owned()),
            is_listed: false,
            at: at.clone(),
        }
    }
}

/// Reads a `vars` map.
pub fn declared(vars: &Yaml, found: &mut Diagnostics) -> Vec<Declared> {
    let mut all = Vec::new();
    for (key, value) in fields::map(vars, "vars", found).into_iter().flat_map(|map| map.iter()) {
        let name = key.spelling().unwrap_or_default();
        let given = if value.is_null() {
            Some(Given::Nothing)
        } else if value.as_map().is_some() {
            secret_name(value, name, found).map(Given::Secret)
        } else {
            fields::scalar(value, name, found).map(|text| Given::Text(text.to_owned()))
        };
        let name = name.strip_prefix(PREFIX).unwrap_or(name).to_owned();
        all.extend(given.map(|given| Declared {
            name,
            given,
            is_listed: true,
            at: key.at.clone(),
        }));
    }
    all
}

fn secret_name(value: &Yaml, variable: &str, found: &mut Diagnostics) -> Option<String> {
    let map = Fields::of(value, variable, found)?;
    let name = map.get("secret");
    map.refuse_unasked(found);
    let Some(name) = name else {
        let fix = "give a string, or `{secret: NAME}`";
        found.error(Code::BadValue, &value.at, format!("`{variable}` names no secret"), fix);
        return None;
    };
    Some(fields::line(name, "secret", found)?.trim().to_owned())
}

/// In each of the two lists, a later one wins.
pub fn settle(
    defaults: &[Declared],
    stated: &[Declared],
    context: &mut Context<'_>,
) -> Environment {
    let (from_host, from_flags) = (of_host(context), of_flags(context));
    let mut by_name: IndexMap<&str, Vec<&Declared>> = IndexMap::new();
    for declared in [defaults, &from_host, stated, &from_flags].into_iter().flatten() {
        by_name.entry(&declared.name).or_default().push(declared);
    }
    let (mut environment, mut secrets) = (Environment::default(), vault::Reader::default());
    for (name, mut offers) in by_name {
        let is_listed = offers.iter().any(|offer| offer.is_listed);
        offers.retain(|offer| !matches!(offer.given, Given::Nothing));
        let Some(winner) = offers.pop() else { continue };
        let (value, secret) = match &winner.given {
            Given::Secret(secret) => {
                (secrets.read(secret, &winner.at, context), Some(secret.clone()))
            }
            Given::Text(text) => (text.clone(), overridden_secret(winner, &offers)),
            Given::Nothing => continue,
        };
        let shadows = offers.iter().rev().map(|offer| offer.at.clone()).collect();
        let variable = Variable { secret, is_listed, shadows, ..Variable::new(&value, &winner.at) };
        context.found.take(environment.set(name, variable));
    }
    environment.salt = secrets.salt();
    environment
}

/// A value from outside any file that takes a secret's place is as secret as that.
fn overridden_secret(winner: &Declared, losers: &[&Declared]) -> Option<String> {
    if winner.at.position.is_some() {
        return None;
    }
    losers.iter().find_map(|loser| match &loser.given {
        Given::Secret(name) => Some(name.clone()),
        _ => None,
    })
}

fn of_host(context: &mut Context<'_>) -> Vec<Declared> {
    let mut all = Vec::new();
    for (full_name, value) in context.host.variables() {
        let Some(name) = full_name.strip_prefix(PREFIX) else { continue };
        let at = Location::new(full_name);
        match value.to_str() {
            Some(text) => all.push(Declared::unlisted(name, text, &at)),
            None => context.found.error(
                Code::BadVariable,
                &at,
                "this value is not UTF-8",
                "ship it as a file",
            ),
        }
    }
    all
}

fn of_flags(context: &Context<'_>) -> Vec<Declared> {
    let mut all = Vec::new();
    for assignment in &context.request.variables {
        let name = assignment.name.strip_prefix(PREFIX).unwrap_or(&assignment.name);
        all.push(Declared::unlisted(name, &assignment.value, &Location::new("--env")));
    }
    all
}
