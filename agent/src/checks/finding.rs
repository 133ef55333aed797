//! What all checks share: their result, and asking the node's own programs.

use crate::kept_log::{self, TAIL_BYTES, WHOLE_BYTES, end_of};
use crate::store::Store;
use pilotlight_protocol::plan::STEP_PATH;
use pilotlight_protocol::report::{CheckReport, Outcome};
use pilotlight_system::process;
use pilotlight_system::redact::Secrets;
use std::io::Write;
use std::process::Command;
use std::time::Duration;

/// For a program that should answer at once.
const ANSWER_TIME: Duration = Duration::from_secs(60);
const TAIL_LINES: usize = 20;

pub struct Fault {
    pub reason: String,
    pub log: String,
}

impl Fault {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), log: String::new() }
    }
}

/// Its log is whole and unmasked until `keep_log` has seen it.
pub fn report(name: String, source: &str, result: Result<(), Fault>) -> CheckReport {
    let fault = result.err();
    CheckReport {
        name,
        outcome: if fault.is_some() { Outcome::Failed } else { Outcome::Succeeded },
        source: source.to_owned(),
        log_tail: fault.as_ref().map_or("", |fault| end_of(&fault.log, WHOLE_BYTES)).to_owned(),
        reason: fault.map(|fault| fault.reason),
    }
}

/// Masks the check's log, puts it on disk, and leaves its end in the report.
pub fn keep_log(report: &mut CheckReport, secrets: &Secrets, store: &Store) {
    if !report.outcome.is_failure() {
        return;
    }
    let log = secrets.mask_output(&report.log_tail);
    // A failure that is carried over from an earlier boot has only its end left.
    if log.is_empty() || !kept_log::text(&report.name, store).ends_with(&log) {
        let _ = kept_log::open(&report.name, false, store).write_all(log.as_bytes());
    }
    let last_lines = log.split_inclusive('\n').rev().take(TAIL_LINES);
    let bytes: usize = last_lines.map(str::len).sum();
    report.log_tail = end_of(&log, bytes.min(TAIL_BYTES)).to_owned();
}

pub struct Answer {
    pub is_success: bool,
    pub output: String,
    pub errors: String,
}

/// `None` if the node has no such program.
pub fn ask(program: &str, arguments: &[&str]) -> Option<Answer> {
    let mut command = Command::new(program);
    command.args(arguments).env("PATH", STEP_PATH).env("LC_ALL", "C").env_remove("NOTIFY_SOCKET");
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let ending = process::run(command, ANSWER_TIME, Some(&mut output), &mut errors).ok()?;
    Some(Answer {
        is_success: ending.is_success(),
        output: String::from_utf8_lossy(&output).into_owned(),
        errors: String::from_utf8_lossy(&errors).into_owned(),
    })
}
