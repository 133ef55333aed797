//! One try at a step: the programs that it runs share its environment, deadline and log.

use crate::error::{Error, IoContext};
use pilotlight_protocol::plan::{Invocation, STEP_PATH};
use pilotlight_system::log::Log;
use pilotlight_system::process::{self, Ending};
use std::collections::BTreeMap;
use std::io::Write;
use std::process::Command;
use std::time::{Duration, Instant};

pub struct Attempt<'a> {
    environment: &'a BTreeMap<String, String>,
    timeout: Duration,
    pub start: Instant,
    pub log: Log<'a>,
}

impl<'a> Attempt<'a> {
    pub fn new(environment: &'a BTreeMap<String, String>, timeout: Duration, log: Log<'a>) -> Self {
        Self { environment, timeout, start: Instant::now(), log }
    }

    pub fn say(&mut self, line: &str) {
        // The log takes any write.
        let _ = writeln!(self.log, "{line}");
    }

    /// Without `output`, stdout goes to the log.
    pub fn invoke(
        &mut self,
        invocation: &Invocation,
        output: Option<&mut dyn Write>,
    ) -> Result<(), Error> {
        let program = &invocation.program;
        let mut command = Command::new(program);
        command.args(&invocation.arguments).env("PATH", STEP_PATH).env_remove("NOTIFY_SOCKET");
        command.envs(self.environment).current_dir("/");
        let left = self.timeout.saturating_sub(self.start.elapsed());
        match process::run(command, left, output, &mut self.log).context("run", program)? {
            Ending::Exited(0) => Ok(()),
            Ending::TimedOut(_) => Err(Error::Ended(Ending::TimedOut(self.timeout))),
            ending => Err(Error::Ended(ending)),
        }
    }

    /// Runs one of the system's tools, and notes that in the log.
    pub fn tool(&mut self, program: &str, arguments: &[&str]) -> Result<(), Error> {
        self.say(&format!("+ {program} {}", arguments.join(" ")));
        self.invoke(&Invocation::new(program, arguments.iter().copied()), None)
    }

    /// What a tool prints.
    pub fn ask(&mut self, program: &str, arguments: &[&str]) -> Result<String, Error> {
        let mut output = Vec::new();
        self.invoke(&Invocation::new(program, arguments.iter().copied()), Some(&mut output))?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}
