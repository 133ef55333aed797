//! Works through a Plan, and records each attempt before and after it.

use crate::attempt::Attempt;
use crate::checks::{self, Occasion};
use crate::cloud_init::history;
use crate::console::say;
use crate::error::{Error, IoContext};
use crate::record::{self, Record};
use crate::state::{State, Waited};
use crate::store::Store;
use crate::verify::{self, Baseline};
use crate::{
    absorb, entries, identity, kept_log, network, secrets, sigterm, steps, systemd, unseal,
};
use pilotlight_protocol::plan::{Action, PLAN_PATH, Plan, RETRY_PAUSE_SECONDS, Step};
use pilotlight_protocol::report::{Outcome, StepReport};
use pilotlight_protocol::versioned::Versioned;
use pilotlight_system::atomic;
use pilotlight_system::digest::sha256;
use pilotlight_system::log::Log;
use pilotlight_system::redact::Secrets;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

const RECOVERY_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Early,
    All,
    /// All steps, whatever has run before.
    Afresh,
}

/// Whether no step has failed, now or earlier. A fresh run also answers for the checks.
pub fn apply(scope: Scope, store: &Store) -> Result<bool, Error> {
    with_progress(scope, store, |mut progress| progress.work_through(scope))
}

/// Runs the failed steps that are `wanted` again, and then those that their failure had held back.
pub fn retry(wanted: &dyn Fn(&str) -> bool, store: &Store) -> Result<bool, Error> {
    with_progress(Scope::All, store, |mut progress| {
        let mut failures = Vec::new();
        for (step, report) in progress.plan.steps.iter().zip(&mut progress.state.steps) {
            if report.outcome.is_failure() && wanted(&report.name) {
                failures.push(std::mem::replace(report, pending(step)));
            }
        }
        // This comes first, since a step may reboot the node.
        Record::update(store, |record| {
            for failure in &failures {
                record.note_retry(&failure.name, failure.failure());
            }
        })?;
        progress.work_through(Scope::All)
    })
}

fn with_progress(
    scope: Scope,
    store: &Store,
    work: impl FnOnce(Progress<'_>) -> Result<bool, Error>,
) -> Result<bool, Error> {
    let _lock = store.lock()?;
    store.note_own_error("apply", None);
    let result = Progress::load(scope, store).and_then(work);
    store.note_own_error("apply", result.as_ref().err());
    result
}

struct Progress<'a> {
    plan: Plan,
    /// Learnt before the first step that runs, since a script may remove itself.
    secrets: Option<Secrets>,
    state: State,
    store: &'a Store,
    /// How the rollback of an interrupted network change went.
    recovery: Option<String>,
}

impl<'a> Progress<'a> {
    /// The Plan, and the progress that still counts for it on this instance and in this boot.
    fn load(scope: Scope, store: &'a Store) -> Result<Self, Error> {
        let (environment, secrets, mut echo) = (BTreeMap::new(), Secrets::default(), io::stdout());
        let recovery = network::recover(
            store,
            &mut Attempt::new(&environment, RECOVERY_TIMEOUT, Log::new(&secrets, &mut echo)),
        )?;
        if scope == Scope::Afresh {
            store.remove::<State>()?;
            store.remove::<Waited>()?;
            absorb::forget(store)?;
        } else {
            absorb::before_steps(store)?;
        }
        let path = store.path(PLAN_PATH);
        let json = fs::read(&path).context("read", &path)?;
        let plan = Plan::from_json(&json).map_err(|source| Error::Format { path, source })?;
        let plan = unseal::whole_plan(plan, store)?;
        let (instance_id, boot_id, digest) =
            (record::instance_id(store), identity::boot_id(), sha256(&json));
        let revision = store.implied()?.and_then(|implied| implied.revision);

        let stored = store.load::<State>()?.filter(|state| state.instance_id == instance_id);
        let still_counts = |state: &State| {
            state.plan == digest
                && state.steps.len() == plan.steps.len()
                && !is_of_another_revision(state, revision.as_deref())
        };
        let mut state = match stored {
            Some(state) if still_counts(&state) => state,
            outdated => {
                // cloud-init delivers a config only once in a boot.
                if outdated.is_some_and(|state| state.first_boot_id != boot_id) {
                    absorb::forget_earlier_config(store)?;
                }
                store.remove::<Baseline>()?;
                Record::update(store, Record::start_plan)?;
                for step in &plan.steps {
                    let _ = fs::remove_file(kept_log::path(&step.name, store));
                }
                let steps = plan.steps.iter().map(pending).collect();
                State {
                    version: State::VERSION,
                    instance_id,
                    plan: digest,
                    steps,
                    first_boot_id: boot_id.clone(),
                    ..State::default()
                }
            }
        };
        state.revision = revision.or(state.revision);
        if state.boot_id != boot_id {
            for (step, report) in plan.steps.iter().zip(&mut state.steps) {
                if step.every_boot {
                    *report = pending(step);
                }
            }
            state.boot_id = boot_id;
            store.save(&state)?;
        }
        sweep(&plan, store);
        Ok(Self { plan, secrets: None, state, store, recovery })
    }

    fn work_through(&mut self, scope: Scope) -> Result<bool, Error> {
        let mut failed: Vec<String> = Vec::new();
        let (mut stopped, mut has_looked) = (false, false);
        let powers_off = self.store.implied()?.is_some_and(|implied| implied.powers_off);
        for (index, step) in self.plan.steps.clone().iter().enumerate() {
            if scope == Scope::Early && !step.early {
                return Ok(failed.is_empty());
            }
            if !step.early && !std::mem::replace(&mut has_looked, true) {
                checks::before_steps(self.store)?;
            }
            if powers_off && step.name == "power_state" {
                checks::after_steps(Occasion::BeforePowerOff, None, self.store)?;
            }
            let mut report = self.state.steps.get(index).cloned().unwrap_or_else(|| pending(step));
            match report.outcome {
                Outcome::Pending | Outcome::Skipped if stopped => {
                    say(format_args!("skipped {}", step.name));
                    report.outcome = Outcome::Skipped;
                    self.record(index, &report)?;
                }
                Outcome::Pending | Outcome::Skipped | Outcome::Running => {
                    self.run(index, step, &mut report)?
                }
                Outcome::Succeeded | Outcome::Failed | Outcome::TimedOut => {}
            }
            if report.outcome == Outcome::Pending {
                say(format_args!("the node is shutting down; the Plan goes on at the next boot"));
                // Whoever asks for a fresh run waits for its result, and there is none yet.
                return Ok(failed.is_empty() && scope != Scope::Afresh);
            } else if report.outcome.is_failure() {
                failed.push(report.name);
                stopped |= self.plan.fail_fast || step.required;
            }
        }
        if !failed.is_empty() {
            say(format_args!("failed steps: {}", failed.join(", ")));
        }
        verify::record_once(&self.plan.files, self.store)?;
        if scope != Scope::Early {
            checks::before_steps(self.store)?;
        }
        if scope == Scope::Afresh {
            checks::after_steps(Occasion::Boot, None, self.store)?;
            let failed_checks = Record::load(self.store)?.checks.after_steps;
            for check in failed_checks.iter().filter(|check| check.outcome.is_failure()) {
                say(format_args!("failed {}", check.failure()));
                failed.push(check.name.clone());
            }
        } else if powers_off && scope == Scope::All {
            checks::after_steps(Occasion::BeforePowerOff, None, self.store)?;
        }
        Ok(failed.is_empty())
    }

    fn record(&mut self, index: usize, report: &StepReport) -> Result<(), Error> {
        if let Some(slot) = self.state.steps.get_mut(index) {
            slot.clone_from(report);
        }
        self.store.save(&self.state)
    }

    /// An attempt counts from the moment that it starts. So an interrupted one has used up its turn,
    /// and a step that reboots the node cannot loop. A shutdown leaves the step pending.
    fn run(&mut self, index: usize, step: &Step, report: &mut StepReport) -> Result<(), Error> {
        // Unsealing reboots nothing and can be done twice, so an attempt that was cut short does not count.
        let is_unsealing = matches!(step.action, Action::Unseal { .. });
        if is_unsealing {
            report.attempts = 0;
        } else if report.outcome == Outcome::Running {
            let recovery = self.recovery.take_if(|_| matches!(step.action, Action::Network(_)));
            let log = kept_log::read(&step.name, self.store);
            let entry = entries::script_of(step)
                .and_then(|script| entries::last_begun(&step.name, script, log));
            report.log_tail = kept_log::tail(&step.name, self.store);
            let place = entry.map(|source| format!(" at {source}")).unwrap_or_default();
            let reason = [format!("interrupted by a reboot, a power cut or a kill{place}")]
                .into_iter()
                .chain(recovery);
            (report.outcome, report.reason) =
                (Outcome::Failed, Some(reason.collect::<Vec<_>>().join("; ")));
        }
        while report.attempts <= step.retries {
            if report.attempts > 0 {
                std::thread::sleep(Duration::from_secs(RETRY_PAUSE_SECONDS));
            }
            if systemd::is_shutting_down() {
                report.outcome = Outcome::Pending;
                return self.record(index, report);
            }
            say(format_args!("running {}", step.name));
            let _until_recorded = sigterm::defer();
            (report.outcome, report.attempts, report.reason) =
                (Outcome::Running, report.attempts + 1, None);
            self.record(index, report)?;
            let secrets =
                self.secrets.get_or_insert_with(|| secrets::of_plan(Some(&self.plan), self.store));
            steps::attempt(step, &self.plan, secrets, self.store, report);
            if !step.every_boot {
                checks::note_units(self.store)?;
                self.store.sync_node();
            }
            if report.outcome == Outcome::Succeeded {
                self.record(index, report)?;
                steps::tidy_up(step);
                if is_unsealing {
                    self.plan = unseal::whole_plan(self.plan.clone(), self.store)?;
                    self.secrets = None;
                }
                return Ok(());
            }
            if is_unsealing && systemd::is_shutting_down() {
                report.attempts = 0;
            }
        }
        self.record(index, report)?;
        say(format_args!(
            "failed {} ({})",
            step.name,
            report.reason.as_deref().unwrap_or_default()
        ));
        Ok(())
    }
}

fn is_of_another_revision(state: &State, revision: Option<&str>) -> bool {
    match (state.revision.as_deref(), revision) {
        (_, None) => false,
        (Some(stored), Some(revision)) => stored != revision,
        // An older agent has stored none. If only the agent is new, no step may run a second time.
        (None, Some(_)) => {
            state.first_boot_id != identity::boot_id() && history::starts_afresh(&state.instance_id)
        }
    }
}

/// Removes the drafts of an agent that was killed, wherever this Plan has it write.
fn sweep(plan: &Plan, store: &Store) {
    atomic::sweep(&store.path(""));
    for step in &plan.steps {
        match &step.action {
            Action::Generate(generator) => {
                if let Some(directory) = generator.target.parents().next() {
                    atomic::sweep(Path::new(directory));
                }
            }
            Action::Network(_) => network::sweep(),
            _ => {}
        }
    }
}

fn pending(step: &Step) -> StepReport {
    StepReport::pending(&step.name, &step.source)
}
