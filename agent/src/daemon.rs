//! `pilotlight-agent run`: wait, finish the Plan, make the checks, and record the verdict.

use crate::apply::{self, Scope};
use crate::checks::{self, Occasion};
use crate::console::say;
use crate::error::Error;
use crate::record::{self, Record};
use crate::reporter::Reporter;
use crate::state::{State, WaitResult, Waited};
use crate::store::Store;
use crate::{absorb, reboot, report, settings, systemd, wait};
use pilotlight_protocol::check::Implied;
use pilotlight_protocol::plan::PLAN_PATH;
use pilotlight_protocol::report::{CloudInit, Verdict};
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Wait for cloud-init, or for Ignition's units, first.
    Service,
    /// Do not wait.
    Standalone,
}

pub fn run(mode: Mode, timeout: Option<Duration>, store: &Store) -> Result<bool, Error> {
    announce("starting");
    store.note_own_error("run", None);
    let reporter = Reporter::start(store);
    let judging = store.lock_named(wait::JUDGING_LOCK);
    let ended = match wait_and_record(mode, timeout, store) {
        Ok(ended) => ended,
        Err(error) => {
            say(format_args!("{error}"));
            store.note_own_error("run", Some(&error));
            false
        }
    };
    // Steps rely on cloud-init's users and packages, so none starts while it may still be at work.
    if ended && let Err(error) = finish(mode, store) {
        say(format_args!("{error}"));
    }
    drop(judging);
    let report = report::judge(store)?.report;
    for error in &report.errors {
        say(format_args!("{error}"));
    }
    announce(&format!("{}: {}", report.node, report.verdict));
    reporter.finish();
    Ok(!matches!(report.verdict, Verdict::Failed | Verdict::TimedOut))
}

fn finish(mode: Mode, store: &Store) -> Result<(), Error> {
    if store.path(PLAN_PATH).exists() {
        apply::apply(Scope::All, store)?;
    }
    if mode == Mode::Service && reboot::await_planned(&record::instance_id(store)) {
        say(format_args!("the node reboots; the checks are made at the next boot"));
        return Ok(());
    }
    let _lock = store.lock()?;
    let steps = store.load::<State>()?.unwrap_or_default().steps;
    if store.path(PLAN_PATH).exists() && steps.iter().any(|step| !step.outcome.is_finished()) {
        return Ok(());
    }
    // sshd and sudo are checked on any node that has just been provisioned, by whatever user-data.
    let result =
        checks::after_steps(Occasion::Boot, (mode == Mode::Service).then(Implied::default), store);
    store.note_own_error("run", result.as_ref().err());
    result
}

/// Whether cloud-init has done its work on this instance. An agent of version 1 left no record of that.
fn is_provisioned(store: &Store) -> Result<bool, Error> {
    let has_state =
        store.load::<State>()?.is_some_and(|state| state.instance_id == record::instance_id(store));
    let has_finished = Path::new("/var/lib/cloud/instance/boot-finished").exists();
    Ok(Record::load(store)?.cloud_init.has_run || (has_state && has_finished))
}

/// Whether the wait came to an end.
fn wait_and_record(mode: Mode, timeout: Option<Duration>, store: &Store) -> Result<bool, Error> {
    let load = || Ok::<_, Error>(store.load::<Waited>()?.unwrap_or_default().in_this_boot());
    let record = |result: WaitResult| {
        store.save(&Waited {
            result: Some(result),
            ..load()?.on_instance(&record::instance_id(store))
        })
    };
    if mode == Mode::Standalone {
        return record(WaitResult::default()).map(|()| true);
    }
    let timeout = settings::wait_timeout(timeout, store)?;
    store.save(&load()?)?;
    announce(&format!("waiting for provisioning, for at most {}s", timeout.as_secs()));
    let mut result = wait::until(timeout);
    if result.timed_out {
        record(result)?;
        announce(&format!("timed_out: provisioning is still running after {}s", timeout.as_secs()));
        let Some(late) = wait::without_deadline() else { return Ok(false) };
        result = late;
    }
    // What a shutdown does to cloud-init is no failure. The next boot goes on from here.
    if !(result.errors.is_empty() && result.warnings.is_empty()) && systemd::is_shutting_down() {
        return Ok(false);
    }
    if matches!(result.cloud_init, Some(CloudInit::Disabled | CloudInit::NotInstalled))
        && is_provisioned(store)?
    {
        result.errors.clear();
    }
    if result.cloud_init.is_some() {
        absorb::after_wait(&result, store)?;
    }
    record(result).map(|()| true)
}

fn announce(status: &str) {
    say(format_args!("{status}"));
    systemd::announce(status);
}
