//! A boot under way. Dropping it ends the guest.

use super::{Trial, say};
use crate::{Error, Guest};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const POLL: Duration = Duration::from_millis(20);
const CONSOLE_LINES: usize = 15;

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

pub struct Running {
    launcher: Child,
    /// `None` until the guest's network exists, and without `--network`.
    gateway: Option<Child>,
    wants_gateway: bool,
    console: PathBuf,
    log: BufReader<File>,
    line: Vec<u8>,
    is_verbose: bool,
}

impl Running {
    pub fn start(
        mut command: Command,
        guest: &Guest,
        log: PathBuf,
        trial: &Trial,
    ) -> Result<Self, Error> {
        let console = guest.directory().join("console");
        let (wants_gateway, is_verbose) = (trial.network, trial.verbose);
        let mut start = || {
            let (log, file) = (BufReader::new(File::open(&log)?), File::create(&console)?);
            Ok((log, command.stdout(file.try_clone()?).stderr(file).spawn()?))
        };
        let (log, launcher) = start().map_err(Error::doing("start the guest"))?;
        Ok(Self {
            launcher,
            gateway: None,
            wants_gateway,
            console,
            log,
            line: Vec::new(),
            is_verbose,
        })
    }

    /// Streams the steps. Returns nspawn's exit status, or `None` once `is_done`.
    pub fn follow(
        &mut self,
        interrupt: &Interrupt,
        is_done: impl Fn() -> bool,
    ) -> Result<Option<i32>, Error> {
        loop {
            interrupt.check()?;
            let ending = self.launcher.try_wait().map_err(Error::doing("wait for the guest"))?;
            self.stream();
            if ending.is_some() || is_done() {
                return Ok(ending.and_then(|status| status.code()));
            }
            self.tend_gateway()?;
            std::thread::sleep(POLL);
        }
    }

    fn stream(&mut self) {
        while self.log.read_until(b'\n', &mut self.line).is_ok() && self.line.ends_with(b"\n") {
            let line = String::from_utf8_lossy(&self.line);
            if self.is_verbose || line.starts_with("pilotlight: ") {
                say(line.trim_end());
            }
            self.line.clear();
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
            self.gateway = Some(command.spawn().map_err(Error::doing("start slirp4netns"))?);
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
        let console =
            String::from_utf8_lossy(&fs::read(&self.console).unwrap_or_default()).replace('\r', "");
        let lines: Vec<&str> = console.lines().collect();
        lines.get(lines.len().saturating_sub(CONSOLE_LINES)..).unwrap_or_default().join("\n")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        for child in std::iter::once(&mut self.launcher).chain(&mut self.gateway) {
            if let (Ok(None), Ok(pid)) = (child.try_wait(), i32::try_from(child.id())) {
                let _ = kill(Pid::from_raw(pid), Signal::SIGTERM);
                let _ = child.wait();
            }
        }
    }
}
