//! A boot under way. Dropping it ends the guest.

use super::{Trial, say};
use crate::{Error, Guest, host, output};
use pilotlight_system::redact::Secrets;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Take};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const POLL: Duration = Duration::from_millis(20);
const CONSOLE_LINES: usize = 15;
/// A longer line of the log is streamed in pieces.
const LONGEST_LINE: u64 = 64 * 1024;
/// After so many lines, the limits and Ctrl-C are looked at again.
const LINES_AT_ONCE: usize = 1000;

/// Turns Ctrl-C into an error, so that everything is dropped in order.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn catch() -> Result<Self, Error> {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, flag.clone())
                .map_err(Error::doing("catch signals"))?;
        }
        Ok(Self(flag))
    }

    pub fn check(&self) -> Result<(), Error> {
        if self.0.load(Ordering::SeqCst) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

pub struct Running<'a> {
    guest: &'a Guest,
    launcher: Child,
    /// `None` until the guest's network exists, and without `--network`.
    gateway: Option<Child>,
    wants_gateway: bool,
    console: PathBuf,
    log: BufReader<Take<File>>,
    line: Vec<u8>,
    is_verbose: bool,
    secrets: Secrets,
}

impl<'a> Running<'a> {
    pub fn start(
        mut command: Command,
        guest: &'a Guest,
        log: &Path,
        trial: &Trial,
    ) -> Result<Self, Error> {
        let console = guest.directory().join("console");
        let (wants_gateway, is_verbose) = (trial.network, trial.verbose);
        let mut start = || {
            // A file with holes can be longer than the disk that it is on.
            let log = BufReader::new(output::open(log)?.take(guest.disk_bytes()));
            let file = File::create(&console)?;
            Ok((log, command.stdout(file.try_clone()?).stderr(file).spawn()?))
        };
        let (log, launcher) = start().map_err(Error::doing("start the guest"))?;
        Ok(Self {
            guest,
            launcher,
            gateway: None,
            wants_gateway,
            console,
            log,
            line: Vec::new(),
            is_verbose,
            secrets: trial.secrets.clone(),
        })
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
            let has_caught_up = self.stream();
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

    /// Returns whether it has reached the end of the log.
    fn stream(&mut self) -> bool {
        for _ in 0..LINES_AT_ONCE {
            let room = LONGEST_LINE.saturating_sub(self.line.len() as u64);
            let _ = self.log.by_ref().take(room).read_until(b'\n', &mut self.line);
            if !self.line.ends_with(b"\n") && (self.line.len() as u64) < LONGEST_LINE {
                return true;
            }
            if self.is_verbose || self.line.starts_with(b"pilotlight: ") {
                say(self.secrets.mask(&String::from_utf8_lossy(&self.line)).trim_end());
            }
            self.line.clear();
        }
        false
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

    pub fn console_tail(&self) -> String {
        let console = output::read_end(&self.console).unwrap_or_default().replace('\r', "");
        let lines: Vec<&str> = console.lines().collect();
        lines.get(lines.len().saturating_sub(CONSOLE_LINES)..).unwrap_or_default().join("\n")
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
