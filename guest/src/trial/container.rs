//! A trial in a Debian container.

use super::exchange::Exchange;
use super::interrupt::Interrupt;
use super::running::Running;
use super::{
    ControlPlane, MOST_REBOOTS, Payload, SCRIPT, Trial, metadata, network, say, too_many_reboots,
};
use crate::{Cache, Error, Guest, Limits, REBOOTED, host, recipe};
use pilotlight_system::duration;

impl Trial {
    pub(super) fn run_in_container(
        &self,
        payload: &Payload,
        agent: &[u8],
        assertions: Option<String>,
    ) -> Result<bool, Error> {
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
                .and_then(|()| self.boot_all(|is_last| self.boot(&guest, is_last, &interrupt)));
            // A limit explains whatever else went wrong, and no success counts after it.
            guest.check_limits().and(result)
        });
        interrupt.check().and(result)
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
        guest.run_at_boot("trial", SCRIPT, false)?;
        if self.network {
            network::configure(guest)?;
        }
        match payload {
            Payload::UserData(user_data) => guest.seed(user_data)?,
            Payload::Ignition(config) => {
                guest.metadata(&metadata("192.0.2.2"))?;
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

    /// One boot, and those that its steps ask for.
    fn boot(&self, guest: &Guest, is_last: bool, interrupt: &Interrupt) -> Result<bool, Error> {
        let (exchange, stays) = (Exchange::of(guest), self.shell && is_last);
        if stays {
            exchange.write("stay", "")?;
        }
        let seconds = if stays { duration::LONGEST_SECONDS } else { self.seconds_for_boot() };
        for _ in 0..=MOST_REBOOTS {
            for name in ["log", "report", "asserted", "assert-status"] {
                exchange.write(name, "")?;
            }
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
                let console = guest.directory().join("console");
                return Err(self.no_report("the guest ended before it reported", &console));
            }
            say("try: the guest reboots");
        }
        Err(too_many_reboots())
    }
}
