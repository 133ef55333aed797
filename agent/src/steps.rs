//! Carries out one attempt at a step.

use crate::attempt::Attempt;
use crate::console::say;
use crate::error::{Error, IoContext};
use crate::kept_log::{self, Bounded, end_of};
use crate::store::Store;
use crate::{accounts, disks, entries, network, unseal};
use pilotlight_protocol::entries::{events_path, marker};
use pilotlight_protocol::plan::{Action, Generator, Plan, Step};
use pilotlight_protocol::report::{Outcome, StepReport};
use pilotlight_system::atomic::Draft;
use pilotlight_system::log::Log;
use pilotlight_system::process::Ending;
use pilotlight_system::redact::Secrets;
use std::io::Write;
use std::os::unix::fs::fchown;
use std::time::Duration;
use std::{fs, io};

/// Nobody reads far back in the log of a step that worked.
const SUCCESS_TAIL_BYTES: usize = 1024;

pub fn attempt(
    step: &Step,
    plan: &Plan,
    secrets: &Secrets,
    store: &Store,
    report: &mut StepReport,
) {
    let mut echo = io::stdout();
    let keeps_earlier = !step.every_boot || report.attempts > 1;
    let mut kept =
        Bounded::new(kept_log::open(&step.name, keeps_earlier, store), marker(&step.name));
    let script = entries::script_of(step);
    if script.is_some() {
        // What an earlier attempt has noted must not be taken for this one's.
        let _ = fs::remove_file(events_path(&step.name));
    }
    let log = Log::new(secrets, &mut echo).with_copy(&mut kept);
    let mut attempt =
        Attempt::new(&plan.environment, Duration::from_secs(step.timeout_seconds), log);
    let result = match &step.action {
        Action::Run(invocation) => attempt.invoke(invocation, None),
        Action::Generate(generator) => generate(generator, &mut attempt),
        Action::Network(files) => network::apply(files, store, &mut attempt),
        Action::Partition(partitioning) => disks::partition(partitioning, &mut attempt),
        Action::Format(formatting) => disks::format(formatting, &mut attempt),
        Action::Unseal { sha256 } => unseal::run(sha256, store, &mut attempt),
    };
    (report.outcome, report.exit_code) = match result {
        Ok(()) => (Outcome::Succeeded, Some(0)),
        Err(Error::Ended(Ending::Exited(code))) => (Outcome::Failed, Some(code)),
        Err(Error::Ended(Ending::TimedOut(_))) => (Outcome::TimedOut, None),
        Err(_) => (Outcome::Failed, None),
    };
    report.reason = result.err().map(|error| secrets.mask_output(&error.to_string()));
    report.duration_ms = report
        .duration_ms
        .saturating_add(u64::try_from(attempt.start.elapsed().as_millis()).unwrap_or(u64::MAX));
    report.log_tail = attempt.log.into_tail();
    let _ = kept.flush();
    if report.outcome == Outcome::Succeeded {
        report.log_tail = end_of(&report.log_tail, SUCCESS_TAIL_BYTES).to_owned();
    }
    if let Some(script) = script {
        entries::add_to(report, script, kept_log::read(&step.name, store));
    }
}

/// Follows the record of success, so that a crash in between finds the staged script still there.
pub fn tidy_up(step: &Step) {
    if let Action::Generate(generator) = &step.action
        && let Err(error) = fs::remove_file(&generator.staged).context("remove", &generator.staged)
    {
        say(format_args!("{error}"));
    }
}

fn generate(generator: &Generator, attempt: &mut Attempt<'_>) -> Result<(), Error> {
    let target = &generator.target;
    let (user, group) = accounts::ids(&generator.owner)?;
    if let Some(directory) = target.parents().next() {
        fs::create_dir_all(directory).context("create", directory)?;
    }
    let mut draft = Draft::new(target.as_ref()).context("write", target)?;
    attempt.invoke(&generator.run, Some(draft.file()))?;
    fchown(draft.file(), Some(user), Some(group)).context("set the owner of", target)?;
    draft.commit(generator.mode).context("write", target)
}
