//! What a guest needs of this machine.

use crate::Error;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// Each program, with the Debian package that has it.
pub type Tools = &'static [(&'static str, &'static str)];

pub const TO_BOOT: Tools = &[
    ("systemd-nspawn", "systemd-container"),
    ("ip", "iproute2"),
    ("mount", "mount"),
    ("mkfs.ext4", "e2fsprogs"),
    ("nsenter", "util-linux"),
    ("setpriv", "util-linux"),
    ("unshare", "util-linux"),
];

/// Names all that is missing at once.
pub fn require(tools: impl IntoIterator<Item = Tools>) -> Result<(), Error> {
    let mut problems = Vec::from_iter(require_programs(tools).err().map(|error| error.to_string()));
    if !nix::unistd::geteuid().is_root() {
        problems.push(
            "a guest needs root, for its mounts and namespaces\n  fix: run this under sudo -E, or boot a cloud image with --image"
                .to_owned(),
        );
    }
    if problems.is_empty() { Ok(()) } else { Err(Error::Missing(problems.join("\n"))) }
}

pub fn require_programs(tools: impl IntoIterator<Item = Tools>) -> Result<(), Error> {
    if !cfg!(target_os = "linux") {
        return Err(Error::Missing("a guest needs Linux; run this in a Linux VM".to_owned()));
    }
    let path = search_path();
    let is_missing = |(program, _): &&(&str, &str)| {
        std::env::split_paths(&path).all(|directory| !directory.join(program).is_file())
    };
    let (programs, mut packages): (Vec<&str>, Vec<&str>) =
        tools.into_iter().flatten().filter(is_missing).copied().unzip();
    packages.dedup();
    if programs.is_empty() {
        return Ok(());
    }
    Err(Error::Missing(format!(
        "a guest needs {}\n  fix: on Debian or Ubuntu, apt-get install {}",
        programs.join(", "),
        packages.join(" ")
    )))
}

fn search_path() -> String {
    std::env::var("PATH").unwrap_or_default()
}

/// One of our own scripts, which gets SIGTERM if we die.
pub fn script(name: &str, text: &str) -> Command {
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig", "TERM", "bash", "-c", text, name]);
    command
}

/// One of our own scripts, in the new namespaces that these arguments of `unshare` ask for. It is
/// killed if we die.
pub fn script_in(namespaces: &[&str], name: &str, text: &str) -> Command {
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig", "KILL", "unshare"]).args(namespaces);
    command.args(["bash", "-c", text, name]);
    command
}

/// One of our own scripts, which outlives us and Ctrl-C. Its input ends when we do.
pub fn surviving_script(name: &str, text: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", text, name]).current_dir("/").process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// Sends SIGTERM, so that it can clean up, and waits for it.
pub fn stop(child: &mut Child) {
    if let (Ok(None), Ok(pid)) = (child.try_wait(), i32::try_from(child.id())) {
        let _ = kill(Pid::from_raw(pid), Signal::SIGTERM);
        let _ = child.wait();
    }
}
