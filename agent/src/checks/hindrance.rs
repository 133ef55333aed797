//! A unit that could not even begin to start is inactive, just like one that nobody has asked for.

use super::units::{self, Unit};

/// Why an inactive unit cannot start, if it cannot.
pub fn of(unit: &Unit) -> Option<String> {
    let journal = units::journal(unit.get("Id"));
    let last_words = journal.lines().last().unwrap_or_default();
    if last_words.starts_with("Assertion failed") {
        return Some("was not started, since an assertion of it has failed".to_owned());
    }
    if last_words.starts_with("Dependency failed") || last_words.contains("result 'dependency'") {
        return Some("was not started, since a unit that it requires has failed".to_owned());
    }
    if unit.get("UnitFileState") != "enabled" || unit.get("Requires").is_empty() {
        return None;
    }
    // A name with a backslash comes in quotes, and is a device's or a mount's.
    let required = unit.get("Requires").split(' ').filter(|name| !name.starts_with('"'));
    let absent =
        units::show(required)?.into_iter().find(|other| other.get("LoadState") == "not-found")?;
    Some(format!("can never start, since it requires {}, which does not exist", absent.get("Id")))
}
