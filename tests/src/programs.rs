//! The binaries under test: those in `$PILOTLIGHT_TEST_BINARIES`, or else a fresh debug build.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(directory) = std::env::var_os("PILOTLIGHT_TEST_BINARIES") {
        return directory.into();
    }
    let mut cargo = Command::new(env!("CARGO"));
    let built = cargo
        .args(["build", "--quiet", "--bins", "--examples"])
        .current_dir(crate::repository("."))
        .status();
    assert!(built.unwrap().success());
    std::env::var_os("CARGO_TARGET_DIR")
        .map_or(crate::repository("target"), PathBuf::from)
        .join("debug")
});

pub fn pilotlight() -> PathBuf {
    DIRECTORY.join("pilotlight")
}

pub fn agent() -> PathBuf {
    DIRECTORY.join("pilotlight-agent")
}

/// A program of the first release, which `tests/run` has built.
pub fn first_release(name: &str) -> PathBuf {
    DIRECTORY.join("first-release").join(name)
}

/// The path of a tool that is unpacked from its Debian package if the machine lacks it.
pub fn fetched(name: &str) -> String {
    output_of(Command::new(crate::repository("tests/fetch-tool")).arg(name)).trim().to_owned()
}

/// Runs a helper program, which must succeed, and returns its stdout.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{command:?}\n{stdout}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    stdout
}
