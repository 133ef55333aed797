//! Talking to the service manager.

use libsystemd::daemon::{NotifyState, notify};
use pilotlight_protocol::plan::STEP_PATH;
use std::process::{Command, Stdio};

/// Outside a unit there is nobody to tell.
pub fn announce(status: &str) {
    let _ = notify(false, &[NotifyState::Ready, NotifyState::Status(status.to_owned())]);
}

/// Whether a reboot or a power-off is under way. logind may hold one back for some seconds before
/// systemd hears of it.
pub fn is_shutting_down() -> bool {
    let says = |answer: &str, program: &str, arguments: &str| {
        let mut command = Command::new(program);
        let output = command
            .args(arguments.split(' '))
            .env("PATH", STEP_PATH)
            .stderr(Stdio::null())
            .output();
        output.is_ok_and(|output| output.stdout.trim_ascii() == answer.as_bytes())
    };
    let ask_logind = "--auto-start=no --timeout=2 call org.freedesktop.login1 /org/freedesktop/login1 \
        org.freedesktop.DBus.Properties Get ss org.freedesktop.login1.Manager PreparingForShutdown";
    let may_be_held = std::path::Path::new("/run/systemd/inhibit")
        .read_dir()
        .is_ok_and(|mut locks| locks.next().is_some());
    libsystemd::daemon::booted()
        && (says("stopping", "systemctl", "is-system-running")
            || (may_be_held && says("v b true", "busctl", ask_logind)))
}
