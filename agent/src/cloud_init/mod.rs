//! What cloud-init says of this boot, and what its log says of earlier ones.

pub mod history;
pub mod lost_writes;
pub mod messages;

use crate::state::WaitResult;
use messages::MOST_MESSAGES;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use pilotlight_protocol::report::CloudInit;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, Instant};

const RUN_DIRECTORY: &str = "/run/cloud-init";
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

/// `None` where cloud-init has not run in this boot.
pub fn findings() -> Option<Findings> {
    parse(&std::fs::read(STATUS_PATH).ok()?)
}

/// `status.json` is a link into `/var/lib/cloud`, which the config may have emptied.
pub fn runs_in_this_boot() -> bool {
    Path::new(STATUS_PATH).symlink_metadata().is_ok()
}

/// The same as `findings`, once its last stage has ended. `None` if that is not before `deadline`.
pub fn findings_at_end(deadline: Option<Instant>) -> Option<Findings> {
    let has_ended = Path::new(STATUS_PATH).exists() && await_end(deadline);
    has_ended.then(findings)?.filter(|findings| findings.finished)
}

pub fn parse(status: &[u8]) -> Option<Findings> {
    let status: serde_json::Value = serde_json::from_slice(status).ok()?;
    let (mut findings, mut unfinished) = (Findings::default(), Vec::new());
    for name in STAGES {
        let stage = status
            .get("v1")?
            .get(name)
            .and_then(|stage| Stage::deserialize(stage).ok())
            .unwrap_or_default();
        findings.finished = stage.finished.is_some();
        // The next stage does the work of the first, where that is missing.
        if !findings.finished && name != "init-local" {
            unfinished.push(name);
        }
        findings.errors.extend(stage.errors.iter().map(|error| messages::from_status(error)));
        findings.warnings.extend(
            stage.recoverable_errors.values().flatten().map(|warning| messages::plain(warning)),
        );
    }
    // Before 24.3 each stage is a process of its own, and the last one runs even if another was killed.
    for name in unfinished.iter().filter(|_| findings.finished) {
        let text =
            format!("its stage {name} never came to its end, so some of its modules have not run");
        findings.errors.push(messages::plain(&text));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_that_was_killed_is_an_error_once_the_last_has_ended() {
        let errors = |config: &str, last: &str| {
            let stages = format!(
                r#""init": {{"finished": 1}}, "modules-config": {{"finished": {config}}}, "modules-final": {{"finished": {last}}}"#
            );
            parse(format!(r#"{{"v1": {{{stages}}}}}"#).as_bytes()).unwrap().errors.len()
        };
        assert_eq!([errors("2", "3"), errors("null", "null"), errors("null", "3")], [0, 0, 1]);
    }
}
