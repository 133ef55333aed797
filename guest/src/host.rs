//! What a guest needs of this machine.

use crate::Error;
use std::process::Command;

/// Each program, with the Debian package that has it.
pub type Tools = &'static [(&'static str, &'static str)];

pub const TO_BOOT: Tools = &[
    ("systemd-nspawn", "systemd-container"),
    ("ip", "iproute2"),
    ("mount", "mount"),
    ("flock", "util-linux"),
    ("nsenter", "util-linux"),
    ("setpriv", "util-linux"),
    ("unshare", "util-linux"),
];

/// Names all that is missing at once.
pub fn require(tools: impl IntoIterator<Item = Tools>) -> Result<(), Error> {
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
    let mut problems = Vec::new();
    if !programs.is_empty() {
        problems.push(format!(
            "a guest needs {}\n  fix: on Debian or Ubuntu, apt-get install {}",
            programs.join(", "),
            packages.join(" ")
        ));
    }
    if !nix::unistd::geteuid().is_root() {
        problems.push(
            "a guest needs root, for its mounts and namespaces\n  fix: run this under sudo -E"
                .to_owned(),
        );
    }
    if problems.is_empty() { Ok(()) } else { Err(Error::Missing(problems.join("\n"))) }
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
