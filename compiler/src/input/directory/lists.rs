//! The `packages` and `nameservers` files.

use crate::input::merge::keep_first_of_each;
use crate::model::Document;
use crate::model::own::Edition;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Value, Yaml};
use std::collections::HashSet;
use std::net::IpAddr;

/// A line up to its comment, which starts at a `#` that begins a word.
pub fn without_comment(line: &str) -> &str {
    let starts_word = |index: &usize| {
        line.get(..*index)
            .is_some_and(|before| before.is_empty() || before.ends_with(char::is_whitespace))
    };
    let end = line.match_indices('#').map(|(index, _)| index).find(starts_word);
    line.get(..end.unwrap_or(line.len())).unwrap_or(line).trim()
}

/// Each line that says something, without its comment.
pub fn lines(file: &SourceFile, found: &mut Diagnostics) -> Vec<(String, Location)> {
    let text = found.take(file.text()).unwrap_or_default();
    let located = text.lines().enumerate().map(|(index, line)| {
        let indent = line.chars().take_while(|c| c.is_whitespace()).count();
        (without_comment(line).to_owned(), file.at.at(index + 1, indent + 1))
    });
    located.filter(|(line, _)| !line.is_empty()).collect()
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    let words = line
        .split(|c: char| c.is_whitespace() || c == ',')
        .map(|word| word.trim_matches(['"', '\'']));
    words.filter(|word| !word.is_empty())
}

pub fn packages(file: &SourceFile, found: &mut Diagnostics) -> Vec<Yaml> {
    let is_name = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '@')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-._:=/~*^@".contains(c))
    };
    let mut packages = Vec::new();
    for (line, at) in lines(file, found) {
        // lok8s pastes each line into YAML, so cloud-init's [name, version] pairs work there.
        let pair = line.strip_prefix('[').and_then(|line| line.strip_suffix(']'));
        let names: Vec<&str> = words(pair.unwrap_or(&line)).collect();
        let is_version = |word: &&str| {
            word.starts_with(|c: char| c.is_ascii_digit()) && word.contains(['.', ':'])
        };
        let is_prose = line.ends_with(':')
            || (names.len() > 1 && (names.contains(&"install") || names.iter().any(is_version)));
        if !names.iter().all(is_name) || pair.map_or(is_prose, |_| names.len() != 2) {
            let fix = "write one package a line, as `name` or `name=version`";
            found.error(Code::BadPackage, &at, format!("`{line:.80}` is no package name"), fix);
        } else if pair.is_some() {
            packages.push(Yaml::list(names, &at));
        } else {
            packages.extend(names.into_iter().map(|name| Yaml::new(name, &at)));
        }
    }
    packages
}

pub fn nameservers(file: &SourceFile, found: &mut Diagnostics) -> Vec<IpAddr> {
    let mut addresses = Vec::new();
    for (line, at) in lines(file, found) {
        for word in words(&line).filter(|word| !word.eq_ignore_ascii_case("nameserver")) {
            match word.parse() {
                Ok(address) => addresses.push(address),
                Err(_) => {
                    let fix = "write one IPv4 or IPv6 address a line";
                    found.error(
                        Code::BadNameserver,
                        &at,
                        format!("`{word:.80}` is no IP address"),
                        fix,
                    );
                }
            }
        }
    }
    addresses
}

/// Both lists are unions, in order of first mention. Of a package's pinned versions, the strongest
/// layer's wins, which is the first in edition 1 and the last in edition 2.
pub fn deduplicate(document: &mut Document, edition: Edition, found: &mut Diagnostics) {
    let mut addresses = HashSet::new();
    document.nameservers.retain(|address| addresses.insert(*address));
    if document.nameservers.len() > 3 {
        found.note(
            Code::Ignored,
            &document.at,
            "without systemd-resolved, a node asks only the first three nameservers",
        );
    }
    let Some(packages) = document.settings.get_mut("packages") else { return };
    keep_first_of_each(packages);
    let Value::List(items) = &mut packages.value else { return };
    let mut pinned = HashSet::new();
    let other = if edition == Edition::Second { "a later" } else { "an earlier" };
    if edition == Edition::Second {
        items.reverse();
    }
    items.retain(|item| {
        let Some(name) = crate::model::packages::pinned_by(item) else { return true };
        let is_first = pinned.insert(name.clone());
        if !is_first {
            found.note(Code::Ignored, &item.at, format!("{other} line pins the version of {name}"));
        }
        is_first
    });
    if edition == Edition::Second {
        items.reverse();
    }
}
