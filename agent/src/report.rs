//! Puts the Report together, from what is on disk and what is true now.

use crate::error::Error;
use crate::state::{State, WaitResult, Waited};
use crate::store::{Store, Stored};
use crate::{cloud_init, facts, identity};
use pilotlight_protocol::plan::{INSTALL_FAILURE_PATH, PLAN_PATH};
use pilotlight_protocol::report::{Outcome, Report, Verdict};
use pilotlight_protocol::versioned::Versioned;

pub fn current(store: &Store) -> Result<Report, Error> {
    let instance_id = identity::instance_id();
    let mut errors = store.troubles();
    errors.extend(
        std::fs::read_to_string(store.path(INSTALL_FAILURE_PATH))
            .map(|why| why.trim_end().to_owned()),
    );
    let idle = store.hold_idle();
    let state = load::<State>(store, &mut errors)?.filter(|state| state.instance_id == instance_id);
    let is_applying = idle.is_none();
    drop(idle);
    let waited = load::<Waited>(store, &mut errors)?;
    let daemon_runs = waited.as_ref().is_some_and(|waited| waited.boot_id == identity::boot_id());
    if state.is_none()
        && !daemon_runs
        && errors.is_empty()
        && !is_applying
        && !store.path(PLAN_PATH).exists()
    {
        return Err(Error::NothingApplied);
    }
    let Waited { result, mut earlier_errors, .. } =
        waited.unwrap_or_default().in_this_boot().on_this_instance();

    let has_plan_to_start = state.is_none() && store.path(PLAN_PATH).exists();
    let daemon_waits = daemon_runs && result.is_none();
    let (wait, is_waiting) = wait_so_far(result, daemon_runs && state.is_none());
    let State { steps, first_boot_id, failures_before, .. } = state.unwrap_or_default();
    if earlier_errors.is_empty() && first_boot_id != identity::boot_id() {
        earlier_errors = failures_before;
    }
    errors.extend(
        earlier_errors
            .iter()
            .map(|error| format!("in an earlier boot: {error}"))
            .chain(wait.errors),
    );
    // A step that was running when the node went down is not lost: the daemon is about to judge it.
    if !is_applying
        && !is_waiting
        && !daemon_waits
        && steps.iter().any(|step| step.outcome == Outcome::Running)
    {
        errors.push(
            "the agent was stopped in the middle of a step; `apply` goes on from there".to_owned(),
        );
    }
    errors.dedup();

    let verdict = if !errors.is_empty() || steps.iter().any(|step| step.outcome.is_failure()) {
        Verdict::Failed
    } else if wait.timed_out {
        Verdict::TimedOut
    } else if is_waiting
        || has_plan_to_start
        || steps.iter().any(|step| !step.outcome.is_finished())
    {
        Verdict::Running
    } else if wait.warnings.is_empty() {
        Verdict::Succeeded
    } else {
        Verdict::Degraded
    };
    let (node, facts) = (identity::node_name(), facts::gather());
    Ok(Report {
        version: Report::VERSION,
        node,
        instance_id,
        verdict,
        steps,
        cloud_init: wait.cloud_init,
        errors,
        warnings: wait.warnings,
        facts,
    })
}

/// A damaged file is a failure of the node. Not being allowed to read it is the caller's problem.
fn load<T: Stored>(store: &Store, errors: &mut Vec<String>) -> Result<Option<T>, Error> {
    match store.load() {
        Err(damage @ Error::Format { .. }) => {
            errors.push(damage.to_string());
            Ok(None)
        }
        loaded => loaded,
    }
}

/// The daemon's result or, until it has a final one, cloud-init's own files. Also whether there is more to come.
fn wait_so_far(recorded: Option<WaitResult>, only_the_daemon_knows: bool) -> (WaitResult, bool) {
    let timed_out = recorded.as_ref().is_some_and(|result| result.timed_out);
    match (recorded, cloud_init::findings()) {
        (Some(result), _) if !timed_out => (result, false),
        (_, Some(findings)) => {
            let is_waiting = !findings.finished;
            (cloud_init::judge(findings, timed_out), is_waiting)
        }
        (Some(result), None) => (result, true),
        (None, None) => (WaitResult::default(), only_the_daemon_knows),
    }
}
