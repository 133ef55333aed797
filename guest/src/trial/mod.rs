//! `pilotlight try`.

mod control_plane;
mod exchange;
mod network;
mod running;

pub use control_plane::ControlPlane;

use crate::{Cache, Error, Guest, Limits, REBOOTED, host, recipe};
use exchange::Exchange;
use pilotlight_protocol::report::{Report, Verdict};
use pilotlight_protocol::table;
use pilotlight_protocol::terminal::printable;
use pilotlight_protocol::versioned::Versioned;
use pilotlight_source::text;
use pilotlight_system::duration;
use pilotlight_system::redact::Secrets;
use running::{Interrupt, Running};
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

const MOST_REBOOTS: usize = 10;
/// For the start and the end of a boot, around the wait and the assertions.
const MARGIN_SECONDS: u64 = 60;

pub struct Trial {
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

/// Built for an image that has the agent.
pub enum Payload {
    UserData(Vec<u8>),
    Ignition(Vec<u8>),
}

/// Where a stream is closed, the exit status still tells, so errors in printing are let go.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

impl Trial {
    /// Whether the node came up, and passed the assertions.
    pub fn run(&self, payload: &Payload, agent: &[u8]) -> Result<bool, Error> {
        let assertions = self.read_assertions()?;
        let (recipe, limits) = (recipe::container(), Limits::from_environment()?);
        host::require([
            host::TO_BOOT,
            Cache::from_environment().tools(&recipe),
            if self.network { network::TOOLS } else { &[] },
        ])?;
        let interrupt = Interrupt::catch()?;
        let result = Guest::with_uplink(&recipe, limits).and_then(|mut guest| {
            let result = self
                .prepare(&mut guest, payload, agent, assertions)
                .and_then(|()| self.boot_all(&guest, &interrupt));
            // A limit explains whatever else went wrong, and no success counts after it.
            guest.check_limits().and(result)
        });
        interrupt.check().and(result)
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

    fn prepare(
        &self,
        guest: &mut Guest,
        payload: &Payload,
        agent: &[u8],
        assertions: Option<String>,
    ) -> Result<(), Error> {
        guest.put("/usr/bin/pilotlight-agent", agent, 0o755)?;
        let wait = format!("PILOTLIGHT_WAIT_TIMEOUT={}\n", self.timeout.as_secs());
        guest.put("/etc/pilotlight/agent.conf", wait, 0o644)?;
        // netplan fails where udev does not run.
        guest.put("/usr/local/sbin/udevadm", "#!/bin/sh\n", 0o755)?;
        guest.run_at_boot("trial", include_str!("../shell/trial.sh"), false)?;
        if self.network {
            network::configure(guest)?;
        }
        match payload {
            Payload::UserData(user_data) => guest.seed(user_data)?,
            Payload::Ignition(config) => {
                guest.metadata("COREOS_CUSTOM_HOSTNAME=node-1\nCOREOS_CUSTOM_INSTANCE_ID=first\nCOREOS_CUSTOM_PRIVATE_IPV4=192.0.2.2\nCOREOS_CUSTOM_PUBLIC_IPV4=192.0.2.2\n")?;
                let failed = |error: Error| {
                    Error::Failed(format!(
                        "Ignition failed, so the node would not boot:\n{}",
                        self.secrets.mask(&error.to_string())
                    ))
                };
                guest.ignite(config).map_err(failed)?;
            }
        }
        let exchange = Exchange::of(guest);
        exchange.create()?;
        exchange.write("timeout", &self.timeout.as_secs().to_string())?;
        if let Some(script) = assertions {
            exchange.write("assert", &script)?;
        }
        Ok(())
    }

    fn boot_all(&self, guest: &Guest, interrupt: &Interrupt) -> Result<bool, Error> {
        if !self.reboot {
            return self.boot(guest, true, interrupt);
        }
        let first = self.boot(guest, false, interrupt)?;
        say("try: booting a second time");
        Ok(self.boot(guest, true, interrupt)? && first)
    }

    /// One boot, and those that its steps ask for.
    fn boot(&self, guest: &Guest, is_last: bool, interrupt: &Interrupt) -> Result<bool, Error> {
        let (exchange, stays) = (Exchange::of(guest), self.shell && is_last);
        if stays {
            exchange.write("stay", "")?;
        }
        let seconds = if stays {
            duration::LONGEST_SECONDS
        } else {
            2 * self.timeout.as_secs() + MARGIN_SECONDS
        };
        for _ in 0..=MOST_REBOOTS {
            ["log", "report", "asserted", "assert-status"]
                .iter()
                .try_for_each(|name| exchange.write(name, ""))?;
            let mut wrapper =
                self.control_plane.as_ref().map(ControlPlane::wrapper).unwrap_or_default();
            if self.network {
                wrapper.extend(network::WRAPPER);
            }
            let mut command = guest.boot(seconds, &wrapper);
            command.arg("--setenv=SYSTEMD_COLORS=0").arg(Exchange::bind_argument());
            let mut running = Running::start(command, guest, &exchange.path("log"), self)?;
            let status =
                running.follow(interrupt, || stays && !exchange.read("report").is_empty())?;
            if status == Some(0) && exchange.read("report").is_empty() {
                say("try: the guest has powered itself off");
                exchange.write(
                    "report",
                    &guest.shell("pilotlight-agent status --json 2>/dev/null || true")?,
                )?;
            }
            if !exchange.read("report").is_empty() {
                let passed = self.judge(&exchange, is_last)?;
                if stays && status.is_none() {
                    running.open_shell()?;
                }
                return Ok(passed);
            }
            if status != Some(REBOOTED) {
                return Err(Error::Failed(format!(
                    "the guest ended before it reported. Its console ends:\n{}",
                    self.secrets.mask(&running.console_tail())
                )));
            }
            say("try: the guest reboots");
        }
        Err(Error::Failed(format!("the guest rebooted over {MOST_REBOOTS} times")))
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
        exchange
            .read("asserted")
            .lines()
            .for_each(|line| say(&format!("  | {}", self.secrets.mask(line))));
        let status = exchange.read("assert-status");
        match status.trim() {
            "0" => say("try: the assertions passed"),
            "" => say("try: the assertions could not run"),
            status => say(&format!("try: the assertions failed, with status {status}")),
        }
        Ok(came_up && status.trim() == "0")
    }
}
