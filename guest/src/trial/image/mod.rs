//! A trial in a VM, which boots the user's own cloud image under QEMU. It needs no root.

mod disks;
mod kit;
mod qemu;

use super::exchange::Exchange;
use super::interrupt::Interrupt;
use super::stream::Stream;
use super::{MARGIN_SECONDS, MOST_REBOOTS, Payload, Trial, say, too_many_reboots};
use crate::limits::disk_limit_reached;
use crate::{Error, Limits, host, output};
use disks::Disks;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(100);
const QEMU_ERRORS: &str = "errors";

pub struct Machine {
    pub image: PathBuf,
    /// The sizes of the blank disks, in bytes.
    pub disks: Vec<u64>,
    pub bus: Bus,
    /// If there is none, the image's first sector decides.
    pub firmware: Option<Firmware>,
}

#[derive(Clone, Copy)]
pub enum Bus {
    Virtio,
    Scsi,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Firmware {
    Bios,
    Uefi,
}

pub fn run(
    trial: &Trial,
    machine: &Machine,
    payload: &Payload,
    agent: &[u8],
    assertions: Option<String>,
) -> Result<bool, Error> {
    if trial.control_plane.is_some() {
        return Err(Error::Failed(
            "a VM cannot reach the trial's control plane, so it could not open a sealed config\n  fix: try it without sealing, or without --image".to_owned(),
        ));
    }
    host::require_programs([qemu::TOOLS])?;
    let (limits, interrupt) = (Limits::from_environment()?, Interrupt::catch()?);
    let disks = Disks::new(machine)?;
    let usual_firmware = disks.firmware_of(&machine.image)?;
    if machine.firmware.unwrap_or(usual_firmware) == Firmware::Uefi {
        qemu::copy_uefi(&disks)?;
    }
    let kit = kit::pack(trial, payload, agent, assertions)?;
    fs::write(disks.path(qemu::KIT), kit.disk).map_err(Error::doing("write the seed"))?;
    if let Some(config) = kit.ignition {
        fs::write(disks.path(qemu::IGNITION), config).map_err(Error::doing("write the config"))?;
    }
    let exchange = Exchange::within(disks.directory());
    exchange.create()?;
    if !qemu::has_kvm() {
        say("try: you cannot use /dev/kvm, so the VM is emulated, and takes minutes");
    }
    let vm = Vm { trial, machine, disks, exchange, limits, interrupt };
    trial.boot_all(|is_last| vm.boot(is_last))
}

struct Vm<'a> {
    trial: &'a Trial,
    machine: &'a Machine,
    disks: Disks,
    exchange: Exchange,
    limits: Limits,
    interrupt: Interrupt,
}

/// Dropping it ends the VM.
struct Qemu(Child);

impl Drop for Qemu {
    fn drop(&mut self) {
        host::stop(&mut self.0);
    }
}

impl Vm<'_> {
    /// One boot, and those that its steps ask for.
    fn boot(&self, is_last: bool) -> Result<bool, Error> {
        for port in qemu::PORTS {
            self.exchange.write(port, "")?;
        }
        let start = || {
            let log = Stream::open(&self.exchange.path("log"), self.limits.disk_bytes, self.trial)?;
            let mut command =
                qemu::command(self.machine, &self.disks, self.trial.network, &self.limits);
            let errors = File::create(self.disks.path(QEMU_ERRORS))?;
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(errors).process_group(0);
            Ok((Qemu(command.spawn()?), log))
        };
        let (qemu, log) = start().map_err(Error::doing("start QEMU"))?;
        let what_happened = self.follow(qemu, log)?;
        if self.exchange.read("report").is_empty() {
            return Err(self.trial.no_report(what_happened, &self.disks.path(qemu::CONSOLE)));
        }
        self.trial.judge(&self.exchange, is_last)
    }

    /// Streams the steps until the VM ends or its time is up. Returns what to say if there is no Report.
    fn follow(&self, mut qemu: Qemu, mut log: Stream) -> Result<&'static str, Error> {
        let after = |seconds: u64| Instant::now() + Duration::from_secs(seconds);
        let mut deadline = after(self.trial.timeout.as_secs() + MARGIN_SECONDS);
        let mut boots = 0;
        loop {
            self.interrupt.check()?;
            let ending = qemu.0.try_wait().map_err(Error::doing("wait for QEMU"))?;
            let has_caught_up = log.catch_up();
            if self.disks.used_bytes() > self.limits.disk_bytes {
                return Err(disk_limit_reached(self.limits.disk_bytes));
            }
            if !has_caught_up {
                continue;
            }
            match ending {
                Some(status) if status.success() => {
                    return Ok("the guest ended before it reported");
                }
                Some(status) => {
                    let errors =
                        output::read_end(&self.disks.path(QEMU_ERRORS)).unwrap_or_default();
                    return Err(Error::Failed(format!(
                        "QEMU ended with {status}:\n{}",
                        errors.trim()
                    )));
                }
                None => {}
            }
            // The guest sends one byte at the start of each boot.
            if self.exchange.read("boots").len() > boots {
                say(if boots == 0 {
                    "try: the guest is up"
                } else {
                    "try: the guest has rebooted"
                });
                (boots, deadline) = (boots + 1, after(self.trial.seconds_for_boot()));
            }
            if boots > MOST_REBOOTS + 1 {
                return Err(too_many_reboots());
            }
            if Instant::now() > deadline {
                return Ok(if boots == 0 {
                    "the guest did not take its config in time. Check that --target suits the image, or raise --timeout"
                } else {
                    "the guest did not report in time"
                });
            }
            std::thread::sleep(POLL);
        }
    }
}
