//! Works through a Plan, and records each step before going on.

use crate::console::say;
use crate::error::{Error, IoContext};
use crate::state::{self, State, Store};
use crate::{identity, steps};
use pilotlight_shared::digest::sha256;
use pilotlight_shared::plan::{Plan, Step};
use pilotlight_shared::report::{Outcome, StepReport};
use pilotlight_shared::versioned::Versioned;
use std::fs;
use std::path::Path;

/// Whether every step has succeeded, now or earlier.
pub fn apply(plan_path: &Path, store: &Store) -> Result<bool, Error> {
    let _lock = store.lock()?;
    let instance_id = identity::instance_id();
    let earlier = store.load()?.filter(|state| state.instance_id == instance_id);
    let fresh = State {
        version: State::VERSION,
        instance_id,
        plan: String::new(),
        steps: Vec::new(),
        errors: Vec::new(),
    };

    let (plan, digest) = match read_plan(plan_path) {
        Ok(read) => read,
        Err(error) => {
            store.save(&State { errors: vec![error.to_string()], ..earlier.unwrap_or(fresh) })?;
            return Err(error);
        }
    };
    let mut state = match earlier
        .filter(|state| state.plan == digest && state.steps.len() == plan.steps.len())
    {
        Some(state) => State { errors: Vec::new(), ..state },
        None => State { plan: digest, steps: plan.steps.iter().map(pending).collect(), ..fresh },
    };

    let mut failed: Vec<&str> = Vec::new();
    for (index, step) in plan.steps.iter().enumerate() {
        let mut report = state.steps.get(index).cloned().unwrap_or_else(|| pending(step));
        if !report.outcome.is_finished() {
            if plan.fail_fast && !failed.is_empty() {
                say(format_args!("skipped {}", step.name));
                report.outcome = Outcome::Skipped;
            } else {
                report.outcome = Outcome::Running;
                record(&mut state, index, &report, store)?;
                steps::run(step, &plan, &mut report);
            }
            record(&mut state, index, &report, store)?;
            steps::tidy_up(step, &report);
        }
        if report.outcome.is_failure() {
            failed.push(&step.name);
        }
    }
    store.save(&state)?;
    if !failed.is_empty() {
        say(format_args!("failed steps: {}", failed.join(", ")));
    }
    Ok(failed.is_empty())
}

fn record(
    state: &mut State,
    index: usize,
    report: &StepReport,
    store: &Store,
) -> Result<(), Error> {
    if let Some(slot) = state.steps.get_mut(index) {
        slot.clone_from(report);
    }
    store.save(state)
}

fn read_plan(path: &Path) -> Result<(Plan, String), Error> {
    let json = fs::read(path).context("read", path)?;
    Ok((state::parse(&json, path)?, sha256(&json)))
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
