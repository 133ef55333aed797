//! Looks at the node itself: is what the config declared there, and does it work?

mod declared;
mod finding;
mod hindrance;
mod present;
mod services;
mod settings;
mod units;
mod unsettled;
mod watch;

pub use present::is_about_files;
pub use unsettled::note as note_units;

use crate::console::say;
use crate::error::Error;
use crate::record::{CheckRecord, Record};
use crate::store::Store;
use crate::{identity, secrets, systemd};
use pilotlight_protocol::check::Implied;
use pilotlight_protocol::report::{CheckReport, Outcome};
use std::time::Duration;

/// How long a unit may take to start, such as a oneshot that joins a cluster.
const PATIENCE: Duration = Duration::from_secs(300);
/// Inside cloud-init's last stage, a unit that is ordered after that stage would never start.
const SHORT_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// Once in each boot. What has failed before stays failed.
    Boot,
    /// The same, before provisioning has ended, since its end turns the node off.
    BeforePowerOff,
    /// Somebody asks, so what passes now counts as repaired.
    Repair,
}

/// Once for each instance, before the author's steps can change what the config has declared.
pub fn before_steps(store: &Store) -> Result<(), Error> {
    let Some(implied) = store.implied()? else { return Ok(()) };
    if Record::load(store)?.checks.before_steps.is_some() {
        return Ok(());
    }
    store.sync_node();
    let mut reports = present::check(&implied, &Record::load(store)?);
    // A step may yet format and mount the disk, or install the package from a source that it adds.
    for report in reports
        .iter_mut()
        .filter(|report| report.outcome.is_failure() && !present::is_about_files(report))
    {
        report.outcome = Outcome::Pending;
    }
    Record::update(store, |record| record.checks.before_steps = Some(reports))
}

/// `default` stands in if the compiler has left no list of implied checks.
pub fn after_steps(
    occasion: Occasion,
    default: Option<Implied>,
    store: &Store,
) -> Result<(), Error> {
    let record = Record::load(store)?;
    if occasion != Occasion::Repair && record.checks.boot_id == identity::boot_id() {
        return Ok(());
    }
    let (plan, implied) = (store.plan()?, store.implied()?.or(default));
    let secrets = secrets::of_plan(plan.as_ref(), store);
    let mut now = CheckRecord { boot_id: identity::boot_id(), ..CheckRecord::default() };
    if let Some(plan) = &plan {
        for check in &plan.checks {
            now.after_steps.push(declared::check(check, &plan.environment, &secrets));
        }
    }
    if let Some(implied) = &implied {
        let patience = if occasion == Occasion::BeforePowerOff { SHORT_PATIENCE } else { PATIENCE };
        services::check(implied, patience, &mut now);
        unsettled::carry_over(&record.checks.unsettled, occasion, &mut now);
        now.before_steps = look_again(implied, &record, occasion);
    }
    for report in &mut now.after_steps {
        finding::keep_log(report, &secrets, store);
    }

    // A shutdown stops units, whether they worked or not. The next boot looks again.
    let has_watched = implied.is_some_and(|implied| !implied.units.is_empty());
    if (has_watched || now.after_steps.iter().any(|report| report.outcome.is_failure()))
        && systemd::is_shutting_down()
    {
        say(format_args!("the node is shutting down; the checks are made at the next boot"));
        return Ok(());
    }
    Record::update(store, |record| merge(now, occasion, record))
}

/// What has passed before the steps is not looked at again, since the steps may remove it.
fn look_again(implied: &Implied, record: &Record, occasion: Occasion) -> Option<Vec<CheckReport>> {
    let mut reports = record.checks.before_steps.clone()?;
    let is_open = |report: &CheckReport| {
        report.outcome == Outcome::Pending
            || (occasion == Occasion::Repair && report.outcome.is_failure())
    };
    if reports.iter().any(is_open) {
        let now = present::check(implied, record);
        for report in reports.iter_mut().filter(|report| is_open(report)) {
            let passed =
                CheckReport { outcome: Outcome::Succeeded, reason: None, ..report.clone() };
            *report = now.iter().find(|again| again.name == report.name).cloned().unwrap_or(passed);
        }
    }
    Some(reports)
}

fn merge(mut now: CheckRecord, occasion: Occasion, record: &mut Record) {
    let earlier = std::mem::take(&mut record.checks);
    let has_failed = |report: &&CheckReport| report.outcome.is_failure();
    if occasion == Occasion::Repair {
        let still: Vec<&CheckReport> =
            now.before_steps.iter().flatten().chain(&now.after_steps).filter(has_failed).collect();
        for report in
            earlier.before_steps.iter().flatten().chain(&earlier.after_steps).filter(has_failed)
        {
            if still.iter().all(|other| other.name != report.name) {
                record.repaired.push(report.failure());
            }
        }
    } else {
        // A oneshot that failed in the last boot looks as if it had never run.
        for report in earlier.after_steps.iter().filter(has_failed) {
            now.after_steps.retain(|other| other.name != report.name);
            now.after_steps.push(report.clone());
        }
    }
    record.checks = now;
}
