//! Puts the Report together, from what is on disk and what is true now.

use crate::error::Error;
use crate::record::{self, Message, Record};
use crate::standing::{self, Others};
use crate::state::{State, WaitResult, Waited};
use crate::store::{Store, Stored};
use crate::verdict::{self, Evidence};
use crate::{bootcmd, cloud_init, entries, facts, identity, kept_log, secrets};
use pilotlight_protocol::check::IMPLIED_PATH;
use pilotlight_protocol::facts::Facts;
use pilotlight_protocol::fleet::short_name;
use pilotlight_protocol::plan::{INSTALL_FAILURE_PATH, PLAN_PATH};
use pilotlight_protocol::report::{CheckReport, Outcome, Report, StepReport};
use pilotlight_protocol::versioned::Versioned;

/// What the Report keeps of one message.
const MESSAGE_CHARACTERS: usize = 1000;

pub struct Judged {
    /// Without its facts.
    pub report: Report,
    /// cloud-init's own among its errors, as they are stored.
    pub cloud_init_errors: Vec<Message>,
}

pub fn current(store: &Store) -> Result<Report, Error> {
    let fqdn = store.implied().ok().flatten().and_then(|implied| implied.fqdn);
    // A step may have given the node another name since.
    let fqdn = fqdn.filter(|fqdn| short_name(fqdn) == identity::node_name());
    Ok(Report { facts: Facts { fqdn, ..facts::gather() }, ..judge(store)?.report })
}

pub fn judge(store: &Store) -> Result<Judged, Error> {
    let (instance_id, boot_id) = (record::instance_id(store), identity::boot_id());
    let mut errors = store.own_errors();
    errors.extend(
        std::fs::read_to_string(store.path(INSTALL_FAILURE_PATH))
            .map(|why| why.trim_end().to_owned()),
    );
    let idle = store.hold_idle();
    let state = load::<State>(store, &mut errors)?.filter(|state| state.instance_id == instance_id);
    let is_applying = idle.is_none();
    drop(idle);
    let waited = load::<Waited>(store, &mut errors)?;
    let record = load::<Record>(store, &mut errors)?
        .filter(|record| record.instance_id == instance_id)
        .unwrap_or_default();
    let daemon_runs = waited.as_ref().is_some_and(|waited| waited.boot_id == boot_id);
    let has_plan = store.path(PLAN_PATH).exists();
    if state.is_none() && !daemon_runs && errors.is_empty() && !is_applying && !has_plan {
        return Err(Error::NothingApplied);
    }
    let Waited { result, mut earlier_errors, .. } =
        waited.unwrap_or_default().in_this_boot().on_instance(&instance_id);

    let has_plan_to_start = state.is_none() && has_plan;
    let daemon_waits = daemon_runs && result.is_none();
    let (wait, is_waiting) = wait_so_far(result, daemon_runs && state.is_none());
    let State { mut steps, first_boot_id, failures_before, .. } = state.unwrap_or_default();
    if earlier_errors.is_empty() && first_boot_id != boot_id {
        earlier_errors = failures_before;
    }
    // The daemon usually records lost writes. But the power cut may have lost the daemon's own unit
    // too, and then nothing ever fills in the record.
    if !record.cloud_init.has_run && !is_waiting {
        errors.extend(cloud_init::lost_writes::error());
    }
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
    if is_applying {
        add_running_entries(&mut steps, store);
    }
    steps.splice(..0, bootcmd_step(&record, &boot_id, is_waiting, store));

    let others = Others { earlier_errors, errors: wait.errors, warnings: wait.warnings };
    let standing = standing::of(&record, others, &steps, &boot_id);
    let checks: Vec<CheckReport> = record
        .checks
        .before_steps
        .iter()
        .flatten()
        .chain(&record.checks.after_steps)
        .cloned()
        .collect();
    errors.extend(standing.errors.iter().map(|error| error.told(&boot_id)));
    errors.dedup();
    let mut warnings: Vec<String> =
        standing.warnings.iter().map(|warning| warning.told(&boot_id)).collect();
    warnings
        .extend(steps.iter().flat_map(|step| step.warnings.clone()).chain(record.checks.warnings));
    let mut repaired = record.repaired;
    for step in steps.iter().filter(|step| step.outcome != Outcome::Succeeded) {
        repaired.retain(|failure| !failure.starts_with(&format!("{} ", step.name)));
    }
    repaired.dedup();
    mask([&mut errors, &mut warnings, &mut repaired], store);
    errors
        .extend(checks.iter().filter(|check| check.outcome.is_failure()).map(CheckReport::failure));

    // The daemon makes the checks at each boot. Where it does not run, the last ones stand.
    let checks_are_due = if daemon_runs {
        record.checks.boot_id != boot_id
    } else {
        record.checks.boot_id.is_empty() && store.path(IMPLIED_PATH).exists()
    };
    let verdict = verdict::of(&Evidence {
        steps: &steps,
        checks: &checks,
        errors: &errors,
        warnings: &warnings,
        wait_has_timed_out: wait.timed_out,
        more_is_to_come: is_waiting || has_plan_to_start || checks_are_due,
    });
    let report = Report {
        version: Report::VERSION,
        node: identity::node_name(),
        instance_id,
        verdict,
        revision: store.implied().ok().flatten().and_then(|implied| implied.revision),
        steps,
        cloud_init: wait.cloud_init,
        errors,
        warnings,
        checks,
        other_failed_units: record.checks.other_failed_units,
        repaired,
        facts: Facts::default(),
    };
    Ok(Judged { report, cloud_init_errors: standing.errors })
}

/// cloud-init quotes commands and values in its messages.
pub fn mask<const N: usize>(lists: [&mut Vec<String>; N], store: &Store) {
    let mut secrets = None;
    for message in lists.into_iter().flatten() {
        let masked = secrets.get_or_insert_with(|| secrets::of_node(store)).mask_output(message);
        *message = format!("{masked:.MESSAGE_CHARACTERS$}");
    }
}

/// So that an entry that hangs is named while it does.
fn add_running_entries(steps: &mut [StepReport], store: &Store) {
    let Some(index) = steps.iter().position(|step| step.outcome == Outcome::Running) else {
        return;
    };
    let plan = store.plan().ok().flatten();
    let script = plan.as_ref().and_then(|plan| entries::script_of(plan.steps.get(index)?));
    if let (Some(step), Some(script)) = (steps.get_mut(index), script) {
        entries::add_to(step, script, kept_log::read(&step.name, store));
    }
}

/// Under cloud-init, `bootcmd` is no step of the Plan.
fn bootcmd_step(
    record: &Record,
    boot_id: &str,
    is_waiting: bool,
    store: &Store,
) -> Option<StepReport> {
    let known = &record.cloud_init;
    let has_failed = known.bootcmd.as_ref().is_some_and(|step| step.outcome.is_failure());
    if has_failed || known.bootcmd_boot_id == boot_id {
        return known.bootcmd.clone();
    }
    // One that was killed never ends. cloud-init's error tells of it.
    bootcmd::now(store)
        .filter(|step| is_waiting || step.outcome.is_finished())
        .or_else(|| known.bootcmd.clone())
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
