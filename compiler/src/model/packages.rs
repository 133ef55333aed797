//! `packages`, and the switches for updating them.

use super::problems::Problems;
use super::shape::Quirk::OneOrMany;
use super::shape::Shape::{self, Either, Length, List, Map, Text, With};
use super::shape::{FieldShapes, TEXTS, filled};
use pilotlight_source::diagnostic::Diagnostic;
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;

const PAIR: Shape = Length(2, 2, &TEXTS);
const BY_MANAGER: FieldShapes =
    &[("apt", List(&Either(&[Text, PAIR]))), ("snap", List(&Either(&[Text, PAIR])))];
pub const SHAPE: Shape =
    With(OneOrMany, &filled(&List(&Either(&[Text, PAIR, Map(BY_MANAGER, &[])]))));

pub struct Packages {
    pub list: Vec<Package>,
    /// Where the list is.
    pub at: Option<Location>,
    pub update: bool,
    pub upgrade: bool,
    /// Where it is switched on, if it is.
    pub reboot_if_required: Option<Location>,
}

pub struct Package {
    /// With its version, if it is pinned, as `name=version`.
    pub name: String,
    pub is_snap: bool,
    pub at: Location,
}

pub fn parse(top: &Fields<'_>, problems: &mut Problems) -> Packages {
    let mut list = Vec::new();
    let value = top.get("packages");
    if let Some(value) = value {
        for entry in fields::list(value, "packages", &mut problems.refused) {
            parse_entry(entry, &mut list, problems);
        }
    }
    Packages {
        list,
        at: value.map(|value| value.at.clone()),
        update: problems.is_set(top, "package_update"),
        upgrade: problems.is_set(top, "package_upgrade"),
        reboot_if_required: problems
            .flag(top, "package_reboot_if_required")
            .filter(|flag| flag.value)
            .map(|flag| flag.at),
    }
}

/// A package, or a map from a package manager to its packages.
fn parse_entry(entry: &Yaml, list: &mut Vec<Package>, problems: &mut Problems) {
    let Some(by_manager) = entry.as_map() else {
        return list.extend(parse_package(entry, false, problems));
    };
    let map = Fields::new(Some(by_manager), "packages", &entry.at);
    for manager in ["apt", "snap"] {
        for package in problems.list(&map, manager) {
            list.extend(parse_package(package, manager == "snap", problems));
        }
    }
    problems.finish(&map, BY_MANAGER);
}

/// A name, or a list of a name and a version.
fn parse_package(entry: &Yaml, is_snap: bool, problems: &mut Problems) -> Option<Package> {
    if entry.is_null() {
        problems.lost.push(Diagnostic::wrong_type(entry, "packages entry", "a name"));
        return None;
    }
    let mut words = Vec::new();
    for word in fields::one_or_many(entry).iter().filter(|word| !word.is_null()) {
        words.push(problems.line_of(word, "package")?.value);
    }
    if words.len() > 2 {
        problems.lost.push(Diagnostic::wrong_type(entry, "packages entry", "a name and a version"));
        return None;
    }
    Some(Package { name: words.join("="), is_snap, at: entry.at.clone() })
}

/// The package whose version this entry of the list pins, if it does.
pub fn pinned_by(entry: &Yaml) -> Option<String> {
    let package = parse_package(entry, false, &mut Problems::default())?;
    Some(package.name.split_once('=')?.0.to_owned())
}

/// The packages of one layer, for `explain`. Any mistake is reported for the whole document.
pub fn in_layer(layer: &Fields<'_>) -> Vec<Package> {
    parse(layer, &mut Problems::default()).list
}
