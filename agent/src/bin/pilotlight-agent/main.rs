//! `pilotlight-agent`: turns the arguments into a command, and its result into an exit code.

mod arguments;

use arguments::Arguments;
use clap::Parser;
use pilotlight_agent::{Command, Mode, Scope};
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    pilotlight_agent::avoid_nss_modules();
    match pilotlight_agent::run(command(arguments.command), arguments.state_dir) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            pilotlight_agent::say(format_args!("{error}"));
            ExitCode::FAILURE
        }
    }
}

fn command(given: arguments::Command) -> Command {
    match given {
        arguments::Command::Apply { early: true, .. } => Command::Apply(Scope::Early),
        arguments::Command::Apply { afresh: true, .. } => Command::Apply(Scope::Afresh),
        arguments::Command::Apply { .. } => Command::Apply(Scope::All),
        arguments::Command::Wait { timeout } => Command::Wait { timeout },
        arguments::Command::Run { mode, timeout } => {
            let mode = match mode {
                arguments::Mode::Service => Mode::Service,
                arguments::Mode::Standalone => Mode::Standalone,
            };
            Command::Run { mode, timeout }
        }
        arguments::Command::Status { json } => Command::Status { json },
        arguments::Command::Retry { step } => Command::Retry { step },
        arguments::Command::Check => Command::Check,
        arguments::Command::Logs { step } => Command::Logs { step },
        arguments::Command::Verify => Command::Verify,
    }
}
