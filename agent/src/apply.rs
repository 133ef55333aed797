//! Works through a Plan, and records each attempt before and after it.

use crate::console::say;
use crate::error::{Error, IoContext};
use crate::state::{self, State, Store};
use crate::{identity, steps};
use pilotlight_shared::digest::sha256;
use pilotlight_shared::plan::{Plan, RETRY_PAUSE_SECONDS, Step};
use pilotlight_shared::report::{Outcome, StepReport};
use pilotlight_shared::versioned::Versioned;
use std::fs;
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Early,
    All,
}

/// Whether every step has succeeded, now or earlier.
pub fn apply(plan_path: &Path, scope: Scope, store: &Store) -> Result<bool, Error> {
    let _lock = store.lock()?;
    let (plan, mut state) = begin(plan_path, store)?;
    let mut failed: Vec<&str> = Vec::new();
    let mut stopped = false;
    for (index, step) in
        plan.steps.iter().enumerate().take_while(|(_, step)| step.early || scope == Scope::All)
    {
        let mut report = state.steps.get(index).cloned().unwrap_or_else(|| pending(step));
        let mut record = |report: &StepReport| {
            state.steps.get_mut(index).into_iter().for_each(|slot| slot.clone_from(report));
            store.save(&state)
        };
        match report.outcome {
            Outcome::Pending | Outcome::Skipped if stopped => {
                say(format_args!("skipped {}", step.name));
                report.outcome = Outcome::Skipped;
                record(&report)?;
            }
            Outcome::Pending | Outcome::Skipped | Outcome::Running => {
                run(step, &plan, &mut report, &mut record)?
            }
            Outcome::Succeeded | Outcome::Failed | Outcome::TimedOut => {}
        }
        if report.outcome.is_failure() {
            failed.push(&step.name);
            stopped |= plan.fail_fast || step.required;
        }
    }
    if !failed.is_empty() {
        say(format_args!("failed steps: {}", failed.join(", ")));
    }
    Ok(failed.is_empty())
}

/// The Plan, and the progress that still counts for it on this instance and in this boot.
fn begin(plan_path: &Path, store: &Store) -> Result<(Plan, State), Error> {
    let (instance_id, boot_id) = (identity::instance_id(), identity::boot_id());
    let earlier = store.load()?.filter(|state| state.instance_id == instance_id);
    let mut state =
        earlier.unwrap_or(State { version: State::VERSION, instance_id, ..State::default() });
    let read = fs::read(plan_path).context("read", plan_path);
    let (plan, digest): (Plan, _) =
        match read.and_then(|json| Ok((state::parse(&json, plan_path)?, sha256(&json)))) {
            Ok(read) => read,
            Err(error) => {
                store.save(&State { errors: vec![error.to_string()], ..state })?;
                return Err(error);
            }
        };
    if state.plan != digest || state.steps.len() != plan.steps.len() {
        state.steps = plan.steps.iter().map(pending).collect();
    } else if state.boot_id != boot_id {
        let repeating = plan.steps.iter().zip(&mut state.steps).filter(|(step, _)| step.every_boot);
        repeating.for_each(|(step, report)| *report = pending(step));
    }
    let state = State { plan: digest, boot_id, errors: Vec::new(), ..state };
    store.save(&state)?;
    Ok((plan, state))
}

/// An attempt counts from the moment that it starts. So an interrupted one has used up its turn,
/// and a step that reboots the node cannot loop.
fn run(
    step: &Step,
    plan: &Plan,
    report: &mut StepReport,
    record: &mut dyn FnMut(&StepReport) -> Result<(), Error>,
) -> Result<(), Error> {
    if report.outcome == Outcome::Running {
        report.outcome = Outcome::Failed;
        report.reason = Some("interrupted by a reboot, a power cut or a kill".to_owned());
    }
    while report.outcome != Outcome::Succeeded && report.attempts <= step.retries {
        if report.attempts > 0 {
            std::thread::sleep(Duration::from_secs(RETRY_PAUSE_SECONDS));
        }
        say(format_args!("running {}", step.name));
        (report.outcome, report.attempts) = (Outcome::Running, report.attempts + 1);
        record(report)?;
        steps::attempt(step, plan, report);
    }
    record(report)?;
    match &report.reason {
        Some(reason) => say(format_args!("failed {} ({reason})", step.name)),
        None => steps::tidy_up(step),
    }
    Ok(())
}

fn pending(step: &Step) -> StepReport {
    StepReport {
        name: step.name.clone(),
        outcome: Outcome::Pending,
        exit_code: None,
        source: step.source.clone(),
        duration_ms: 0,
        attempts: 0,
        reason: None,
        log_tail: String::new(),
    }
}
