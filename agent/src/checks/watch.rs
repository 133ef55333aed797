//! Watches units for long enough to tell one that runs from one that keeps crashing.

use super::finding::{Fault, report};
use super::hindrance;
use super::units::{Unit, journal, show, source_of};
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

struct Watch {
    source: String,
    restarts: String,
    /// Since when it has neither started nor crashed.
    quiet_since: Duration,
    /// It exits with success and is started again, which is a way to run a job now and then.
    is_periodic: bool,
    was_seen_idle: bool,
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

impl Watch {
    fn new(unit: &Unit, source: &str) -> Self {
        Self {
            source: source.to_owned(),
            restarts: unit.get("NRestarts").to_owned(),
            quiet_since: Duration::ZERO,
            is_periodic: false,
            was_seen_idle: false,
            state: State::Open,
        }
    }

    /// It is looked for once, since that takes a program or two.
    fn hindrance(&mut self, unit: &Unit) -> Option<String> {
        let is_idle = unit.get("ActiveState") == "inactive" && !unit.is_starting();
        if !is_idle || std::mem::replace(&mut self.was_seen_idle, true) {
            return None;
        }
        hindrance::of(unit)
    }

    fn observe(&mut self, unit: &Unit, now: Duration) {
        if matches!(self.state, State::Broken(_)) {
            return;
        }
        if unit.waits_to_restart() {
            self.is_periodic = unit.get("Result") == "success" && unit.restarts_seldom();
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
        } else if has_restarted
            && (unit.get("ActiveState") == "failed" || (has_crashed && now > SETTLING))
        {
            State::Broken("restarts in a loop".to_owned())
        } else if has_crashed && now > SETTLING {
            State::Broken("has ended, and waits to be restarted".to_owned())
        } else if unit.get("ActiveState") == "failed" {
            State::Broken(format!("has failed, with the result {}", unit.get("Result")))
        } else if let Some(reason) = self.hindrance(unit) {
            State::Broken(reason)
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
