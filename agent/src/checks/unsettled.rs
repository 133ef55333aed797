//! A unit that was started and not enabled is merely inactive after a reboot, whatever became of it.
//! So what was last seen of a unit stands until it runs again.

use super::Occasion;
use super::finding::{Fault, report};
use super::units::{self, Unit};
use crate::error::Error;
use crate::record::{CheckRecord, Record};
use crate::store::Store;
use crate::{secrets, systemd};
use pilotlight_protocol::check::Implied;
use pilotlight_protocol::report::{CheckReport, Outcome};

/// After a step, in case the node goes down before the checks have been made.
pub fn note(store: &Store) -> Result<(), Error> {
    let Some(implied) = store.implied()?.filter(|implied| !implied.units.is_empty()) else {
        return Ok(());
    };
    let Some(shown) = units::show(implied.units.keys().map(String::as_str)) else { return Ok(()) };
    let mut notes = Record::load(store)?.checks.unsettled;
    // A unit that a shutdown has stopped has not been seen to work.
    if !notes.is_empty() && !systemd::is_shutting_down() {
        notes.retain(|note| !has_run(note));
    }
    for unit in &shown {
        if let Some(mut new) = note_of(unit, &implied) {
            if !new.log_tail.is_empty() {
                super::finding::keep_log(&mut new, &secrets::of_node(store), store);
            }
            notes.retain(|note| note.name != new.name);
            notes.push(new);
        }
    }
    Record::update(store, |record| record.checks.unsettled = notes)
}

fn note_of(unit: &Unit, implied: &Implied) -> Option<CheckReport> {
    let (id, source) = (unit.get("Id"), units::source_of(unit, implied)?);
    let name = format!("unit {id}");
    if unit.get("ActiveState") != "inactive" && !["", "success"].contains(&unit.get("Result")) {
        let reason = "had failed before a reboot, and has not run since".to_owned();
        return Some(report(name, source, Err(Fault { reason, log: units::journal(id) })));
    }
    // A service may be the one that reboots the node, and a timer's or a socket's waits for its turn.
    let should_go_on = !implied.may_reboot && unit.get("TriggeredBy").is_empty();
    let is_at_work = unit.is_running_service() || unit.get("ActiveState") == "activating";
    let pending = CheckReport { outcome: Outcome::Pending, ..report(name, source, Ok(())) };
    (should_go_on && is_at_work).then_some(pending)
}

/// Puts the earlier notes that still stand in the place of what the checks have just found.
pub fn carry_over(earlier: &[CheckReport], occasion: Occasion, now: &mut CheckRecord) {
    for report in now.after_steps.iter_mut().filter(|report| report.name.starts_with("unit ")) {
        let note = earlier.iter().find(|note| units::is_same(&note.name, &report.name));
        let stands = |note: &&CheckReport| {
            !has_run(note) || (occasion == Occasion::Repair && !has_started_since_failing(note))
        };
        match note.filter(stands) {
            Some(note) if note.outcome.is_failure() => *report = note.clone(),
            Some(note) => {
                now.warnings.push(format!(
                    "{} ({}) was started, but a reboot ended it before it had been watched, and it has not run since",
                    note.name, note.source
                ));
                now.unsettled.push(note.clone());
            }
            None => {}
        }
        if report.outcome.is_failure() {
            now.unsettled.push(report.clone());
        }
    }
}

/// In this boot. systemd forgets a oneshot that has ended, and its journal does not.
fn has_run(note: &CheckReport) -> bool {
    let name = note.name.trim_start_matches("unit ");
    let has_started = |unit: &Unit| unit.get("InactiveExitTimestampMonotonic") != "0";
    units::show([name]).iter().flatten().any(has_started) || !units::journal(name).is_empty()
}

/// `systemctl reset-failed` makes a unit inactive, and repairs nothing.
fn has_started_since_failing(note: &CheckReport) -> bool {
    let name = note.name.trim_start_matches("unit ");
    let is_active = |unit: &Unit| unit.get("ActiveState") != "inactive";
    let journal = units::journal(name);
    let mut since_failure =
        journal.lines().rev().take_while(|line| !line.contains("Failed with result"));
    units::show([name]).iter().flatten().any(is_active)
        || since_failure.any(|line| line.starts_with("Started ") || line.starts_with("Finished "))
}
