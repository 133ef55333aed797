//! What all checks share: their result, and asking the node's own programs.

use crate::kept_log::{TAIL_BYTES, end_of};
use pilotlight_protocol::plan::STEP_PATH;
use pilotlight_protocol::report::{CheckReport, Outcome};
use pilotlight_system::process;
use std::process::Command;
use std::time::Duration;

/// For a program that should answer at once.
const ANSWER_TIME: Duration = Duration::from_secs(60);

pub struct Fault {
    pub reason: String,
    pub log: String,
}

impl Fault {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), log: String::new() }
    }
}

pub fn report(name: String, source: &str, result: Result<(), Fault>) -> CheckReport {
    let fault = result.err();
    CheckReport {
        name,
        outcome: if fault.is_some() { Outcome::Failed } else { Outcome::Succeeded },
        source: source.to_owned(),
        log_tail: fault.as_ref().map_or("", |fault| end_of(&fault.log, TAIL_BYTES)).to_owned(),
        reason: fault.map(|fault| fault.reason),
    }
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
