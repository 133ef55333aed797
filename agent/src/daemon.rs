//! `pilotlight-agent run`: wait, finish the Plan, and record the verdict.

use crate::apply::{self, Scope};
use crate::console::say;
use crate::error::Error;
use crate::reporter::Reporter;
use crate::state::{WaitResult, Waited};
use crate::store::Store;
use crate::{report, settings, systemd, wait};
use pilotlight_protocol::plan::PLAN_PATH;
use pilotlight_protocol::report::Verdict;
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
    store.note_trouble("run", None);
    let reporter = Reporter::start(store);
    let ended = match wait_and_record(mode, timeout, store) {
        Ok(ended) => ended,
        Err(error) => {
            say(format_args!("{error}"));
            store.note_trouble("run", Some(&error));
            false
        }
    };
    // Steps rely on cloud-init's users and packages, so none starts while it may still be at work.
    if ended
        && store.path(PLAN_PATH).exists()
        && let Err(error) = apply::apply(Scope::All, store)
    {
        say(format_args!("{error}"));
    }
    let report = report::current(store)?;
    report.errors.iter().for_each(|error| say(format_args!("{error}")));
    announce(&format!("{}: {}", report.node, report.verdict));
    reporter.finish();
    Ok(!matches!(report.verdict, Verdict::Failed | Verdict::TimedOut))
}

/// Whether the wait came to an end.
fn wait_and_record(mode: Mode, timeout: Option<Duration>, store: &Store) -> Result<bool, Error> {
    let load = || Ok::<_, Error>(store.load::<Waited>()?.unwrap_or_default().in_this_boot());
    let record = |result: WaitResult| {
        store.save(&Waited { result: Some(result), ..load()?.on_this_instance() })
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
    if !result.errors.is_empty() && systemd::is_shutting_down() {
        return Ok(false);
    }
    record(result).map(|()| true)
}

fn announce(status: &str) {
    say(format_args!("{status}"));
    systemd::announce(status);
}
