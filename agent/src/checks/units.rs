//! What systemd says of units.

use super::finding::ask;
use pilotlight_protocol::check::Implied;
use std::collections::BTreeMap;

/// A service that exits with success and is started again this much later is a job that runs now and
/// then. One that comes back sooner has most likely put its daemon in the background, which kills that.
const SHORTEST_PERIOD_SECONDS: u64 = 10;
const PROPERTIES: &str = "Id,Names,LoadState,ActiveState,SubState,Result,NRestarts,Job,Type,TriggeredBy,\
    RestartUSec,Requires,UnitFileState,\
    ExecMainExitTimestampMonotonic,InactiveExitTimestampMonotonic";

/// A unit's properties, as `systemctl show` has them.
pub struct Unit(BTreeMap<String, String>);

impl Unit {
    pub fn get(&self, property: &str) -> &str {
        self.0.get(property).map_or("", String::as_str)
    }

    pub fn is_running_service(&self) -> bool {
        self.get("SubState") == "running" && self.get("Id").ends_with(".service")
    }

    pub fn waits_to_restart(&self) -> bool {
        self.get("SubState").starts_with("auto-restart")
    }

    /// systemd writes the delay like `100ms`, `5s` or `1min 30s`.
    pub fn restarts_seldom(&self) -> bool {
        let delay = self.get("RestartUSec");
        let unit = delay.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let whole = delay.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        match unit {
            "" | "us" | "ms" => false,
            "s" => whole.parse().is_ok_and(|seconds: u64| seconds >= SHORTEST_PERIOD_SECONDS),
            _ => true,
        }
    }

    pub fn is_starting(&self) -> bool {
        !self.waits_to_restart()
            && (self.get("ActiveState") == "activating" || !["", "0"].contains(&self.get("Job")))
    }
}

/// `None` if systemd gives no answer.
pub fn show<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<Vec<Unit>> {
    let arguments: Vec<&str> = ["show", "-p", PROPERTIES, "--"].into_iter().chain(names).collect();
    let answer = ask("systemctl", &arguments).filter(|answer| answer.is_success)?;
    let property =
        |line: &str| line.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
    let units =
        answer.output.split("\n\n").map(|block| Unit(block.lines().filter_map(property).collect()));
    Some(units.filter(|unit| !unit.get("Id").is_empty()).collect())
}

pub fn failed() -> Vec<String> {
    let answer = ask("systemctl", &["list-units", "--failed", "--plain", "--no-legend"])
        .filter(|answer| answer.is_success);
    let lines = answer.iter().flat_map(|answer| answer.output.lines());
    lines.filter_map(|line| line.split_whitespace().next()).take(100).map(str::to_owned).collect()
}

pub fn journal(unit: &str) -> String {
    let answer =
        ask("journalctl", &["-b", "-q", "--no-pager", "-n", "1000", "-o", "cat", "-u", unit]);
    answer.map(|answer| answer.output).unwrap_or_default()
}

/// `unit a` and `unit a.service` are one.
pub fn is_same(one: &str, other: &str) -> bool {
    one.trim_end_matches(".service") == other.trim_end_matches(".service")
}

/// `None` if the unit does not exist, or is ignored.
pub fn source_of<'a>(unit: &Unit, implied: &'a Implied) -> Option<&'a str> {
    // systemd quotes a name that has a backslash.
    let names: Vec<String> = unit
        .get("Names")
        .split(' ')
        .map(|name| name.trim_matches('"').replace("\\\\", "\\"))
        .collect();
    let is_ignored = implied
        .ignored
        .iter()
        .any(|ignored| names.iter().any(|name| is_same(ignored.trim_start_matches("unit "), name)));
    let fits = |pattern: &str| {
        names.iter().any(|name| name == pattern || glob_match::glob_match(pattern, name))
    };
    let (_, source) = implied.units.iter().find(|(pattern, _)| fits(pattern))?;
    let exists = unit.get("LoadState") != "not-found" || unit.get("ActiveState") == "failed";
    (exists && !is_ignored).then_some(source)
}
