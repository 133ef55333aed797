//! What cloud-init says of this boot.

use crate::state::WaitResult;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use pilotlight_protocol::report::CloudInit;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, Instant};

const RUN_DIRECTORY: &str = "/run/cloud-init";
const LOG_PATH: &str = "/var/log/cloud-init.log";
/// What the Report keeps of one message, and of how many.
const MESSAGE_CHARACTERS: usize = 1000;
const MOST_MESSAGES: usize = 50;
const STATUS_PATH: &str = "/run/cloud-init/status.json";
const STAGES: [&str; 4] = ["init-local", "init", "modules-config", "modules-final"];

#[derive(Default)]
pub struct Findings {
    pub finished: bool,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stage {
    finished: Option<f64>,
    errors: Vec<String>,
    recoverable_errors: BTreeMap<String, Vec<String>>,
}

fn message(text: &str) -> String {
    format!("cloud-init: {text:.MESSAGE_CHARACTERS$}")
}

/// `None` where cloud-init has not run in this boot.
pub fn findings() -> Option<Findings> {
    parse(&std::fs::read(STATUS_PATH).ok()?)
}

/// The same, once its last stage has ended. `None` if that is not before `deadline`.
pub fn findings_at_end(deadline: Option<Instant>) -> Option<Findings> {
    let has_ended = Path::new(STATUS_PATH).exists() && await_end(deadline);
    has_ended.then(findings)?.filter(|findings| findings.finished)
}

pub fn parse(status: &[u8]) -> Option<Findings> {
    let status: serde_json::Value = serde_json::from_slice(status).ok()?;
    let mut findings = Findings::default();
    for name in STAGES {
        let stage = status
            .get("v1")?
            .get(name)
            .and_then(|stage| Stage::deserialize(stage).ok())
            .unwrap_or_default();
        findings.finished = stage.finished.is_some();
        findings.errors.extend(stage.errors.iter().map(|error| message(error)));
        findings
            .warnings
            .extend(stage.recoverable_errors.values().flatten().map(|warning| message(warning)));
    }
    findings.errors.truncate(MOST_MESSAGES);
    findings.warnings.truncate(MOST_MESSAGES);
    Some(findings)
}

/// What the findings mean for a wait. A run that is unfinished has no outcome before the deadline.
pub fn judge(findings: Findings, past_deadline: bool) -> WaitResult {
    let Findings { finished, errors, warnings } = findings;
    let timed_out = past_deadline && !finished;
    let outcome = if timed_out {
        Some(CloudInit::TimedOut)
    } else if !finished {
        None
    } else if !errors.is_empty() {
        Some(CloudInit::Failed)
    } else if !warnings.is_empty() {
        Some(CloudInit::Degraded)
    } else {
        Some(CloudInit::Clean)
    };
    WaitResult { cloud_init: outcome, timed_out, errors, warnings }
}

/// The modules that have failed in this boot so far. `status.json` hears of a stage's failures only
/// when the stage ends, and the Plan runs in the middle of the last one.
pub fn failures_so_far() -> Vec<String> {
    let mut failures = Vec::new();
    let log = File::open(LOG_PATH).ok().filter(|_| findings().is_some());
    for line in
        log.into_iter().flat_map(|log| BufReader::new(log).split(b'\n').map_while(Result::ok))
    {
        let line = String::from_utf8_lossy(&line);
        if line.contains(" running 'init-local' ") {
            failures.clear();
        }
        let module =
            line.split_once("[WARNING]: Running module ").filter(|_| line.ends_with(" failed"));
        failures.extend(
            module
                .and_then(|(_, rest)| rest.split(' ').next())
                .map(|name| format!("cloud-init: the module {name} failed")),
        );
    }
    failures
}

/// Sleeps until cloud-init's last stage has ended, or `deadline`. Returns whether it has ended.
pub fn await_end(deadline: Option<Instant>) -> bool {
    let watch = || {
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC)?;
        inotify
            .add_watch(RUN_DIRECTORY, AddWatchFlags::IN_CREATE | AddWatchFlags::IN_MOVED_TO)
            .map(|_| inotify)
    };
    let inotify = watch().ok();
    // The result comes after the last change to the status.
    let has_ended = || Path::new(RUN_DIRECTORY).join("result.json").exists();
    while !has_ended() {
        let Some((inotify, left)) = inotify.as_ref().zip(
            deadline.map_or(Some(Duration::MAX), |end| end.checked_duration_since(Instant::now())),
        ) else {
            return false;
        };
        let mut events = [PollFd::new(inotify.as_fd(), PollFlags::POLLIN)];
        if poll(&mut events, PollTimeout::try_from(left).unwrap_or(PollTimeout::NONE)) == Ok(1) {
            let _ = inotify.read_events();
        }
    }
    true
}
