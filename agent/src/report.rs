//! Puts the Report together.

use crate::error::Error;
use crate::state::Store;
use crate::{cloud_init, identity};
use pilotlight_shared::report::{Report, Verdict};
use pilotlight_shared::versioned::Versioned;

pub fn current(store: &Store) -> Result<Report, Error> {
    let applying = store.is_locked();
    let instance_id = identity::instance_id();
    let state = store
        .load()?
        .filter(|state| state.instance_id == instance_id)
        .ok_or(Error::NothingApplied)?;
    let (mut errors, mut warnings, mut running) = (state.errors, Vec::new(), applying);
    if let Some(findings) = cloud_init::findings() {
        running |= !findings.finished;
        errors.extend(findings.errors);
        warnings = findings.warnings;
    }
    running |= state.steps.iter().any(|step| !step.outcome.is_finished());
    if !applying
        && state
            .steps
            .iter()
            .any(|step| step.outcome == pilotlight_shared::report::Outcome::Running)
    {
        errors.push(
            "the agent was stopped before the end of the Plan; `apply` resumes it".to_owned(),
        );
    }
    let verdict = if !errors.is_empty() || state.steps.iter().any(|step| step.outcome.is_failure())
    {
        Verdict::Failed
    } else if running {
        Verdict::Running
    } else if warnings.is_empty() {
        Verdict::Succeeded
    } else {
        Verdict::Degraded
    };
    Ok(Report {
        version: Report::VERSION,
        node: identity::node_name(),
        instance_id,
        verdict,
        steps: state.steps,
        errors,
        warnings,
    })
}
