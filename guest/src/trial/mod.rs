//! `pilotlight try`.

mod container;
mod control_plane;
mod exchange;
mod image;
mod interrupt;
mod network;
mod running;
mod stream;

pub use control_plane::ControlPlane;
pub use image::{Bus, Firmware, Machine};

use crate::{Error, output};
use exchange::Exchange;
use pilotlight_protocol::report::{Report, Verdict};
use pilotlight_protocol::table;
use pilotlight_protocol::terminal::printable;
use pilotlight_protocol::versioned::Versioned;
use pilotlight_source::text;
use pilotlight_system::redact::Secrets;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

const MOST_REBOOTS: usize = 10;
/// For the start and the end of a boot, around the wait and the assertions.
const MARGIN_SECONDS: u64 = 60;

pub struct Trial {
    /// Without one, the guest is a container.
    pub machine: Option<Machine>,
    /// A script that runs in the guest after each boot, and has to exit 0.
    pub assertions: Option<PathBuf>,
    /// Whether to boot a second time.
    pub reboot: bool,
    /// Whether to open a shell in the guest after the last boot.
    pub shell: bool,
    /// Whether the guest reaches the networks that this machine can reach.
    pub network: bool,
    /// How long provisioning may take.
    pub timeout: Duration,
    /// Whether `degraded` fails the trial.
    pub strict: bool,
    /// Whether the last Report is printed as JSON.
    pub json: bool,
    /// Whether all output is streamed, and not only the steps.
    pub verbose: bool,
    /// cloud-init's own output, and that of the assertions, does not pass through the agent's masking.
    pub secrets: Secrets,
    /// For a sealed config.
    pub control_plane: Option<ControlPlane>,
}

const SCRIPT: &str = include_str!("../shell/trial.sh");

/// The metadata that Afterburn would fetch from the cloud on a real Flatcar node.
fn metadata(address: &str) -> String {
    format!(
        "COREOS_CUSTOM_HOSTNAME=node-1\nCOREOS_CUSTOM_INSTANCE_ID=first\n\
        COREOS_CUSTOM_PRIVATE_IPV4={address}\nCOREOS_CUSTOM_PUBLIC_IPV4={address}\n"
    )
}

/// Built for an image that has the agent.
pub enum Payload {
    UserData(Vec<u8>),
    Ignition(Vec<u8>),
}

/// Where a stream is closed, the exit status still tells, so errors in printing are let go.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

fn too_many_reboots() -> Error {
    Error::Failed(format!("the guest rebooted over {MOST_REBOOTS} times"))
}

impl Trial {
    /// Whether the node came up, and passed the assertions.
    pub fn run(&self, payload: &Payload, agent: &[u8]) -> Result<bool, Error> {
        let assertions = self.read_assertions()?;
        match &self.machine {
            Some(machine) => image::run(self, machine, payload, agent, assertions),
            None => self.run_in_container(payload, agent, assertions),
        }
    }

    fn read_assertions(&self) -> Result<Option<String>, Error> {
        let Some(path) = &self.assertions else { return Ok(None) };
        let bytes = fs::read(path).map_err(Error::doing(format!("read {}", path.display())))?;
        let script = text::decode(
            &bytes,
            &pilotlight_source::location::Location::new(path.to_string_lossy()),
        );
        let script = script.map_err(|error| Error::Failed(format!("{}: {error}", error.at)))?;
        Ok(Some(if script.starts_with("#!") {
            script
        } else {
            format!("#!/bin/bash -e\n{script}")
        }))
    }

    /// `boot` is told whether its boot is the last.
    fn boot_all(&self, boot: impl Fn(bool) -> Result<bool, Error>) -> Result<bool, Error> {
        if !self.reboot {
            return boot(true);
        }
        let first = boot(false)?;
        say("try: booting a second time");
        Ok(boot(true)? && first)
    }

    /// How long one boot may take, with its wait and its assertions.
    fn seconds_for_boot(&self) -> u64 {
        2 * self.timeout.as_secs() + MARGIN_SECONDS
    }

    fn no_report(&self, what_happened: &str, console: &Path) -> Error {
        let tail = self.secrets.mask(&output::last_lines(console));
        Error::Failed(format!("{what_happened}. Its console ends:\n{tail}"))
    }

    fn judge(&self, exchange: &Exchange, is_last: bool) -> Result<bool, Error> {
        let json = exchange.read("report");
        let mut report =
            Report::from_json(json.as_bytes()).map_err(|error| Error::Failed(error.to_string()))?;
        if report.verdict == Verdict::Running {
            report.verdict = Verdict::TimedOut;
        }
        let text = if self.json {
            format!("{:#}\n", serde_json::json!(report))
        } else {
            // The processor, memory and disks are this machine's, and would only get in the way.
            table::render(&Report { facts: Default::default(), ..report.clone() })
        };
        if is_last || !self.json {
            pilotlight_system::stdout::print(text)?;
        }
        let came_up = report.verdict == Verdict::Succeeded
            || (report.verdict == Verdict::Degraded && !self.strict);
        if !came_up
            && !self.network
            && network::was_missed(&format!("{json}{}", exchange.read("log")))
        {
            say(
                "try: the guest has no network; pass --network, or leave the downloads out, as with --skip packages",
            );
        }
        if self.assertions.is_none() {
            return Ok(came_up);
        }
        for line in exchange.read("asserted").lines() {
            say(&format!("  | {}", self.secrets.mask(line)));
        }
        let status = exchange.read("assert-status");
        match status.trim() {
            "0" => say("try: the assertions passed"),
            "" => say("try: the assertions could not run"),
            status => say(&format!("try: the assertions failed, with status {status}")),
        }
        Ok(came_up && status.trim() == "0")
    }
}
