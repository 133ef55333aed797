//! Whether sshd and sudo take their configuration. A mistake in it shows only when sshd next starts
//! or somebody next runs sudo. Without these checks, that would be a lock-out long after the boot.

use super::finding::{Fault, ask, report};
use pilotlight_protocol::check::{Implied, SSHD, SUDOERS};
use pilotlight_protocol::report::CheckReport;

/// `sshd -t` says these after it has read the whole configuration. They only mean that it has not started yet.
const NOT_STARTED: [&str; 2] = ["Missing privilege separation directory", "no hostkeys available"];

/// `None` if it is not installed, or is ignored.
pub fn sshd(implied: &Implied) -> Option<CheckReport> {
    let answer = is_wanted(SSHD, implied).then(|| ask("sshd", &["-t"]))??;
    let is_valid =
        answer.is_success || NOT_STARTED.iter().any(|words| answer.errors.contains(words));
    Some(validated(SSHD, "/etc/ssh/", is_valid, answer.errors, implied))
}

/// With a file named, `visudo` leaves out its demand for mode 0440, which sudo itself does not make.
pub fn sudoers(implied: &Implied) -> Option<CheckReport> {
    let is_installed = std::path::Path::new("/etc/sudoers").exists();
    let answer = (is_installed && is_wanted(SUDOERS, implied))
        .then(|| ask("visudo", &["-c", "-f", "/etc/sudoers"]))??;
    Some(validated(SUDOERS, "/etc/sudoers", answer.is_success, answer.errors, implied))
}

fn is_wanted(name: &str, implied: &Implied) -> bool {
    implied.ignored.iter().all(|ignored| ignored != name)
}

fn validated(
    name: &str,
    directory: &str,
    is_valid: bool,
    said: String,
    implied: &Implied,
) -> CheckReport {
    let own = implied.settings_files.iter().filter(|(path, _)| path.starts_with(directory));
    // Of `/etc/sudoers` and `/etc/sudoers.d/a`, the longer is the one that is meant.
    let blamed =
        own.clone().filter(|(path, _)| said.contains(*path)).max_by_key(|(path, _)| path.len());
    let source =
        blamed.or(own.clone().next().filter(|_| is_valid)).map_or("", |(_, source)| source);
    let fault = Fault { reason: "its configuration is invalid".to_owned(), log: said };
    report(name.to_owned(), source, if is_valid { Ok(()) } else { Err(fault) })
}
