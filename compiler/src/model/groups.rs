//! `groups`, and the names of users and groups.

use super::problems::Problems;
use super::shape::Shape::{self, Dict, Either, List, Text};
use super::shape::{SOME_TEXTS, filled};
use pilotlight_protocol::file::AccountName;
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::fields::Fields;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Value, Yaml};

const GROUP: Shape = Either(&[Text, Dict(&Either(&[Text, SOME_TEXTS]))]);
pub const SHAPE: Shape = Either(&[GROUP, filled(&List(&GROUP))]);

pub struct Group {
    pub name: String,
    pub members: Vec<String>,
    pub at: Location,
}

pub fn parse(top: &Fields<'_>, problems: &mut Problems) -> Vec<Group> {
    let mut groups = Vec::new();
    if let Some(value) = top.get("groups") {
        collect(value, &mut groups, problems);
    }
    for group in &groups {
        if let Err(mistake) = parse_account(&group.name, &group.at) {
            // cloud-init logs that `groupadd` has failed, and goes on.
            if is_refused_everywhere(&group.name) {
                problems.lost_in(&group.name).push(mistake);
            } else {
                problems.converted.push(mistake);
            }
        }
    }
    groups
}

/// Reads a string of names, a map from names to members, or a list of either.
fn collect(entry: &Yaml, groups: &mut Vec<Group>, problems: &mut Problems) {
    let at = &entry.at;
    match &entry.value {
        Value::List(entries) => {
            for entry in entries {
                if entry.as_str().is_none() && entry.as_map().is_none() {
                    let expected = "a name, or a map from a name to members";
                    problems.cloud_init.push(Diagnostic::wrong_type(
                        entry,
                        "groups entry",
                        expected,
                    ));
                }
                collect(entry, groups, problems);
            }
        }
        Value::Map(by_name) => {
            for (name, members) in by_name.iter() {
                if members.is_null() {
                    let message =
                        "cloud-init creates no user at all if a group's members are left empty";
                    let fix = "list the group by its name alone, or give it `[]`";
                    problems.cloud_init.error(Code::BadValue, &name.at, message, fix);
                }
                let name = name.spelling().unwrap_or_default().trim().to_owned();
                groups.push(Group {
                    name,
                    members: names(members, "members", problems),
                    at: at.clone(),
                });
            }
        }
        _ => {
            for name in names(entry, "groups", problems) {
                groups.push(Group { name, members: Vec::new(), at: at.clone() });
            }
        }
    }
}

/// Names in a list, or in a string with commas.
pub fn names(entry: &Yaml, key: &str, problems: &mut Problems) -> Vec<String> {
    let mut found = Vec::new();
    if let Some(entries) = entry.as_list() {
        for entry in entries {
            found.extend(names(entry, key, problems));
        }
    } else if let Some(text) = entry.spelling() {
        for name in text.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            found.push(name.to_owned());
        }
    } else if !entry.is_null() {
        problems.lost.push(Diagnostic::wrong_type(entry, key, "a list of names"));
    }
    found
}

/// A name that is safe in every file and command that we write.
pub fn parse_account(name: &str, at: &Location) -> Result<AccountName, Diagnostic> {
    AccountName::try_from(name.to_owned()).map_err(|problem| {
        let message = format!("`{name:.80}` is no user or group name: {problem}");
        Diagnostic::error(Code::BadName, at, message, "use a name such as deploy")
    })
}

/// Checks a name that `useradd` is given. Some systems take more names than we can convert, such as
/// `ann@example.com`, so those are left to cloud-init.
pub fn check_for_useradd(name: &str, at: &Location, problems: &mut Problems) {
    let Err(mistake) = parse_account(name, at) else { return };
    if is_refused_everywhere(name) {
        problems.fatal_in(name).push(mistake);
    } else {
        problems.converted.push(mistake);
    }
}

pub fn is_refused_everywhere(name: &str) -> bool {
    name.is_empty()
        || name.starts_with('-')
        || name.contains(|c: char| c.is_ascii_whitespace() || c == ':' || c == ',')
}
