//! Watches units for long enough to tell one that runs from one that keeps crashing.

use super::finding::{Fault, ask, report};
use pilotlight_protocol::check::Implied;
use pilotlight_protocol::report::CheckReport;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(250);
/// How long a service has to keep running, and how long if it has ever been restarted.
const STEADY: Duration = Duration::from_secs(3);
const STEADY_AFTER_RESTART: Duration = Duration::from_secs(8);
/// A service may crash until what it needs is up. One that still does so after this time is in a loop.
const SETTLING: Duration = Duration::from_secs(15);
const PROPERTIES: &str = "Id,Names,LoadState,ActiveState,SubState,Result,NRestarts,Job,Type,TriggeredBy,\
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

    fn waits_to_restart(&self) -> bool {
        self.get("SubState").starts_with("auto-restart")
    }

    fn is_starting(&self) -> bool {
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
        ask("journalctl", &["-b", "-q", "--no-pager", "-n", "20", "-o", "cat", "-u", unit]);
    answer.map(|answer| answer.output).unwrap_or_default()
}

/// `unit a` and `unit a.service` are one.
pub fn is_same(one: &str, other: &str) -> bool {
    one.trim_end_matches(".service") == other.trim_end_matches(".service")
}

struct Watch {
    source: String,
    restarts: String,
    /// Since when it has neither started nor crashed.
    quiet_since: Duration,
    /// It exits with success and is started again, which is a way to run a job now and then.
    is_periodic: bool,
    state: State,
}

enum State {
    Starting,
    Open,
    Fine,
    Broken(String),
}

/// A unit that does not exist is left out: a command may start it only where it does.
pub fn watch(
    implied: &Implied,
    patience: Duration,
    warnings: &mut Vec<String>,
) -> Vec<CheckReport> {
    if implied.units.is_empty() || !libsystemd::daemon::booted() {
        return Vec::new();
    }
    let (start, mut watches) = (Instant::now(), BTreeMap::<String, Watch>::new());
    loop {
        // systemd does not answer while it is executed anew, as after an upgrade.
        let units = show(implied.units.keys().map(String::as_str));
        for unit in units.iter().flatten() {
            let Some(source) = source_of(unit, implied) else { continue };
            let watch = watches
                .entry(unit.get("Id").to_owned())
                .or_insert_with(|| Watch::new(unit, source));
            watch.observe(unit, start.elapsed());
        }
        if units.is_none() && start.elapsed() > SETTLING {
            return vec![report(
                "units".to_owned(),
                "",
                Err(Fault::new("systemd does not answer")),
            )];
        }
        let is_unsettled = |watch: &Watch| match watch.state {
            State::Open => start.elapsed() < patience + SETTLING,
            State::Starting => start.elapsed() < patience,
            State::Fine | State::Broken(_) => false,
        };
        if units.is_some() && !watches.values().any(is_unsettled) {
            break;
        }
        std::thread::sleep(POLL);
    }
    let mut reports = Vec::new();
    for (name, Watch { source, state, .. }) in watches {
        let result = match state {
            State::Broken(reason) => Err(Fault { reason, log: journal(&name) }),
            State::Starting => {
                warnings.push(format!(
                    "unit {name} ({source}) is still starting after {}s",
                    patience.as_secs()
                ));
                continue;
            }
            State::Open | State::Fine => Ok(()),
        };
        reports.push(report(format!("unit {name}"), &source, result));
    }
    reports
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

impl Watch {
    fn new(unit: &Unit, source: &str) -> Self {
        Self {
            source: source.to_owned(),
            restarts: unit.get("NRestarts").to_owned(),
            quiet_since: Duration::ZERO,
            is_periodic: false,
            state: State::Open,
        }
    }

    fn observe(&mut self, unit: &Unit, now: Duration) {
        if matches!(self.state, State::Broken(_)) {
            return;
        }
        if unit.waits_to_restart() {
            self.is_periodic = unit.get("Result") == "success";
        }
        let has_crashed = !self.is_periodic
            && (unit.waits_to_restart() || unit.get("NRestarts") != self.restarts);
        unit.get("NRestarts").clone_into(&mut self.restarts);
        let has_restarted = !["", "0"].contains(&self.restarts.as_str());
        if has_crashed || (unit.is_starting() && !self.is_periodic) {
            self.quiet_since = now;
        }
        let steady = if has_restarted { STEADY_AFTER_RESTART } else { STEADY };

        self.state = if ["bad-setting", "error"].contains(&unit.get("LoadState")) {
            State::Broken("systemd cannot load it".to_owned())
        } else if (unit.get("ActiveState") == "failed" && has_restarted)
            || (has_crashed && now > SETTLING)
        {
            State::Broken("restarts in a loop".to_owned())
        } else if unit.get("ActiveState") == "failed" {
            State::Broken(format!("has failed, with the result {}", unit.get("Result")))
        } else if self.is_periodic {
            State::Fine
        } else if unit.is_starting() && !has_crashed {
            State::Starting
        } else if has_crashed || (unit.is_running_service() && now < self.quiet_since + steady) {
            State::Open
        } else {
            State::Fine
        };
    }
}
