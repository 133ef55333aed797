//! Carries out one step.

use crate::accounts;
use crate::console::say;
use crate::error::{Error, IoContext};
use pilotlight_shared::atomic::Draft;
use pilotlight_shared::log::Log;
use pilotlight_shared::plan::{
    Action, Generator, Invocation, Plan, RETRY_PAUSE_SECONDS, STEP_PATH, Step,
};
use pilotlight_shared::process::{self, Ending};
use pilotlight_shared::redact::Secrets;
use pilotlight_shared::report::{Outcome, StepReport};
use std::io::{self, Write};
use std::os::unix::fs::fchown;
use std::process::Command;
use std::time::{Duration, Instant};

pub fn run(step: &Step, plan: &Plan, report: &mut StepReport) {
    say(format_args!("running {}", step.name));
    let secrets = Secrets::among(
        plan.environment.iter().map(|(name, value)| (name.as_str(), value.as_str())),
    );
    let start = Instant::now();
    for retries_left in (0..=step.retries).rev() {
        let mut echo = io::stdout();
        let mut log = Log::new(&secrets, &mut echo);
        let ending = match &step.action {
            Action::Run(invocation) => invoke(invocation, step, plan, None, &mut log),
            Action::Generate(generator) => generate(generator, step, plan, &mut log),
        };
        report.log_tail = log.into_tail();
        report.attempts += 1;
        conclude(report, ending);
        if report.outcome == Outcome::Succeeded || retries_left == 0 {
            break;
        }
        std::thread::sleep(Duration::from_secs(RETRY_PAUSE_SECONDS));
    }
    report.duration_ms = u64::try_from(start.elapsed().as_millis()).unwrap_or(u64::MAX);
    if let Some(reason) = &report.reason {
        say(format_args!("failed {} ({reason})", step.name));
    }
}

/// Follows the record of success, so that a crash in between finds the staged script still there.
pub fn tidy_up(step: &Step, report: &StepReport) {
    if let (Action::Generate(generator), Outcome::Succeeded) = (&step.action, report.outcome)
        && let Err(error) =
            std::fs::remove_file(&generator.staged).context("remove", &generator.staged)
    {
        say(format_args!("{error}"));
    }
}

fn conclude(report: &mut StepReport, ending: Result<Ending, Error>) {
    (report.outcome, report.exit_code) = match ending {
        Ok(Ending::Exited(0)) => (Outcome::Succeeded, Some(0)),
        Ok(Ending::Exited(code)) => (Outcome::Failed, Some(code)),
        Ok(Ending::TimedOut(_)) => (Outcome::TimedOut, None),
        Ok(Ending::Signalled(_)) | Err(_) => (Outcome::Failed, None),
    };
    let reason = ending.map_or_else(|error| error.to_string(), |ending| ending.to_string());
    report.reason = report.outcome.is_failure().then_some(reason);
}

fn invoke(
    invocation: &Invocation,
    step: &Step,
    plan: &Plan,
    output: Option<&mut dyn Write>,
    log: &mut Log<'_>,
) -> Result<Ending, Error> {
    let mut command = Command::new(&invocation.program);
    command
        .args(&invocation.arguments)
        .env("PATH", STEP_PATH)
        .envs(&plan.environment)
        .current_dir("/");
    process::run(command, Duration::from_secs(step.timeout_seconds), output, log)
        .context("run", &invocation.program)
}

fn generate(
    generator: &Generator,
    step: &Step,
    plan: &Plan,
    log: &mut Log<'_>,
) -> Result<Ending, Error> {
    let target = &generator.target;
    let mut draft = Draft::new(target.as_ref()).context("write", target)?;
    let ending = invoke(&generator.run, step, plan, Some(draft.file()), log)?;
    if ending.is_success() {
        let (user, group) = accounts::ids(&generator.owner)?;
        fchown(draft.file(), Some(user), Some(group)).context("set the owner of", target)?;
        draft.commit(generator.mode).context("write", target)?;
    }
    Ok(ending)
}
