//! A container's boot under way. Dropping it ends the guest.

use super::interrupt::Interrupt;
use super::stream::Stream;
use super::{Trial, say};
use crate::{Error, Guest, host};
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

const POLL: Duration = Duration::from_millis(20);

pub struct Running<'a> {
    guest: &'a Guest,
    launcher: Child,
    /// `None` until the guest's network exists, and without `--network`.
    gateway: Option<Child>,
    wants_gateway: bool,
    log: Stream,
}

impl<'a> Running<'a> {
    pub fn start(
        mut command: Command,
        guest: &'a Guest,
        log: &Path,
        trial: &Trial,
    ) -> Result<Self, Error> {
        let console = guest.directory().join("console");
        let mut start = || {
            let log = Stream::open(log, guest.disk_bytes(), trial)?;
            let file = File::create(&console)?;
            Ok((log, command.stdout(file.try_clone()?).stderr(file).spawn()?))
        };
        let (log, launcher) = start().map_err(Error::doing("start the guest"))?;
        Ok(Self { guest, launcher, gateway: None, wants_gateway: trial.network, log })
    }

    /// Streams the steps. Returns nspawn's exit status, or `None` once `is_done`. Fails as soon as
    /// the guest reaches a limit, since it may be unable to report or to power off after that.
    pub fn follow(
        &mut self,
        interrupt: &Interrupt,
        is_done: impl Fn() -> bool,
    ) -> Result<Option<i32>, Error> {
        loop {
            interrupt.check()?;
            let ending = self.launcher.try_wait().map_err(Error::doing("wait for the guest"))?;
            // This comes before the limits, so that they cover all that led to the result.
            let has_finished = ending.is_some() || is_done();
            let has_caught_up = self.log.catch_up();
            self.guest.check_limits()?;
            if !has_caught_up {
                continue;
            }
            if has_finished {
                return Ok(ending.and_then(|status| status.code()));
            }
            self.tend_gateway()?;
            std::thread::sleep(POLL);
        }
    }

    fn tend_gateway(&mut self) -> Result<(), Error> {
        if let Some(Ok(Some(status))) = self.gateway.as_mut().map(Child::try_wait) {
            return Err(Error::Failed(format!(
                "slirp4netns ended with {status}; it needs /dev/net/tun"
            )));
        }
        if self.wants_gateway
            && self.gateway.is_none()
            && let Some(pid) = self.descendant("timeout")
        {
            let mut command = Command::new("setpriv");
            command.args([
                "--pdeathsig",
                "TERM",
                "slirp4netns",
                "--disable-host-loopback",
                "--netns-type=path",
            ]);
            command.args([&format!("/proc/{pid}/ns/net"), "outside"]).process_group(0);
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
            let gateway = command.spawn().map_err(Error::doing("start slirp4netns"))?;
            // It holds buffers for each of the guest's connections.
            self.guest.adopt(self.gateway.insert(gateway))?;
        }
        Ok(())
    }

    /// The nearest process of this name beneath the launcher.
    fn descendant(&self, name: &str) -> Option<u32> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let stat = fs::read_to_string(entry.ok()?.path().join("stat")).ok()?;
            let ((pid, _), (start, rest)) = (stat.split_once(' ')?, stat.rsplit_once(") ")?);
            let parent: u32 = rest.split(' ').nth(1)?.parse().ok()?;
            Some((pid.parse::<u32>().ok()?, parent, start.split_once('(')?.1 == name))
        };
        let processes: Vec<(u32, u32, bool)> =
            fs::read_dir("/proc").ok()?.filter_map(describe).collect();
        let mut generation = vec![self.launcher.id()];
        while !generation.is_empty() {
            let children = processes.iter().filter(|(_, parent, _)| generation.contains(parent));
            if let Some((pid, ..)) = children.clone().find(|(.., is_named)| *is_named) {
                return Some(*pid);
            }
            generation = children.map(|(pid, ..)| *pid).collect();
        }
        None
    }

    /// The shell is a service of the guest, so it has no more privileges than the guest has.
    pub fn open_shell(&self) -> Result<(), Error> {
        let init = self
            .descendant("systemd")
            .ok_or_else(|| Error::Failed("the guest has ended".to_owned()))?;
        say("try: this is a shell in the guest, which is removed when you leave it");
        let mut shell = Command::new("nsenter");
        shell.args([
            "--all",
            "--root",
            "--wd",
            "--target",
            &init.to_string(),
            "systemd-run",
            "--quiet",
            "--wait",
            "--uid=root",
        ]);
        shell.args([
            if io::stdin().is_terminal() { "--pty" } else { "--pipe" },
            "--working-directory=/root",
            "/bin/bash",
            "-l",
        ]);
        shell.status().map(drop).map_err(Error::doing("open a shell"))
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        host::stop(&mut self.launcher);
        if let Some(gateway) = &mut self.gateway {
            host::stop(gateway);
        }
    }
}
