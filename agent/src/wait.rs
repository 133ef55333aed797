//! Waits for whatever provisions this node, and tells how that ended.

use crate::cloud_init::{Findings, judge};
use crate::error::Error;
use crate::state::WaitResult;
use crate::store::Store;
use crate::{cloud_init, report, settings};
use pilotlight_protocol::plan::{MAIN_UNIT, STEP_PATH};
use pilotlight_protocol::report::{CloudInit, Verdict};
use pilotlight_system::log::Log;
use pilotlight_system::process::{self, Ending};
use pilotlight_system::redact::Secrets;
use pilotlight_system::stdout::print;
use std::io;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

/// `cloud-init status` knows more than cloud-init's files only of a run that never ends, and takes
/// half a second of the boot's CPU time. So a run that ends within this time goes without it.
const GRACE: Duration = Duration::from_secs(3);

/// The daemon holds this until it has its verdict.
pub const JUDGING_LOCK: &str = "judging.lock";

/// `pilotlight-agent wait`. It records nothing: one caller's impatience says nothing of the node.
pub fn command(timeout: Option<Duration>, store: &Store) -> Result<bool, Error> {
    let (start, timeout) = (Instant::now(), settings::wait_timeout(timeout, store)?);
    let mut result = until(timeout);
    // The daemon's checks come after provisioning, and may still fail the node.
    while !result.timed_out && store.is_locked(JUDGING_LOCK) {
        result.timed_out = start.elapsed() > timeout;
        std::thread::sleep(Duration::from_millis(20));
    }
    let report = match report::judge(store) {
        Err(Error::NothingApplied) => None,
        judged => Some(judged?.report),
    };
    // The Report knows which of cloud-init's errors still count.
    match &report {
        Some(report) if report.cloud_init == result.cloud_init => {
            result.errors.clone_from(&report.errors)
        }
        _ => report::mask([&mut result.errors], store),
    }
    let has_failed = !result.errors.is_empty()
        || report.as_ref().is_some_and(|report| report.verdict == Verdict::Failed);
    let mut lines =
        Vec::from_iter(result.cloud_init.map(|outcome| format!("cloud-init: {outcome}")));
    lines.extend(result.errors.iter().map(|error| format!("error: {error}")));
    if result.timed_out {
        lines.push("timed out".to_owned());
    } else if let Some(report) = report {
        lines.push(format!("{}: {}", report.node, report.verdict));
    }
    print(&(lines.join("\n") + "\n"))?;
    Ok(!result.timed_out && !has_failed)
}

pub fn until(timeout: Duration) -> WaitResult {
    if has_generated_units() { for_units(timeout) } else { for_cloud_init(timeout) }
}

/// Goes on waiting after a timeout. `None` if there is no way to learn of the end.
pub fn without_deadline() -> Option<WaitResult> {
    if has_generated_units() {
        return Some(for_units(Duration::MAX));
    }
    cloud_init::await_end(None).then(|| judge(cloud_init::findings().unwrap_or_default(), false))
}

fn has_generated_units() -> bool {
    Path::new("/etc/systemd/system").join(MAIN_UNIT).exists()
}

/// Ends only the child at the deadline. What it watches goes on.
fn watch(program: &str, arguments: &[&str], timeout: Duration) -> io::Result<(Ending, String)> {
    let mut command = Command::new(program);
    let inherited = std::env::var("PATH").map_or(String::new(), |path| path + ":");
    command.args(arguments).env("PATH", inherited + STEP_PATH).env_remove("NOTIFY_SOCKET");
    let (secrets, mut no_echo) = (Secrets::default(), io::sink());
    let mut log = Log::new(&secrets, &mut no_echo);
    let ending = process::run(command, timeout, None, &mut log)?;
    Ok((ending, log.into_tail()))
}

/// Starting a unit whose job is queued only waits for that job. How its steps went is in the state.
fn for_units(timeout: Duration) -> WaitResult {
    match watch("systemctl", &["start", MAIN_UNIT], timeout) {
        Ok((ending, _)) => {
            WaitResult { timed_out: matches!(ending, Ending::TimedOut(_)), ..WaitResult::default() }
        }
        Err(error) => WaitResult {
            errors: vec![format!("cannot run systemctl: {error}")],
            ..WaitResult::default()
        },
    }
}

fn for_cloud_init(timeout: Duration) -> WaitResult {
    let deadline = Instant::now().checked_add(timeout);
    let failure = |outcome: CloudInit, error: String| WaitResult {
        cloud_init: Some(outcome),
        errors: vec![error],
        ..WaitResult::default()
    };
    let timed_out = || judge(cloud_init::findings().unwrap_or_default(), true);
    let grace = timeout.min(GRACE);
    if let Some(findings) = cloud_init::findings_at_end(Instant::now().checked_add(grace)) {
        return judge(findings, false);
    }
    let left = deadline.map_or(timeout, |end| end.saturating_duration_since(Instant::now()));
    let (ending, said) = match watch("cloud-init", &["status", "--wait", "--long"], left) {
        Ok((Ending::TimedOut(_), _)) => return timed_out(),
        // Only `cloud-init status` was killed. cloud-init itself goes on, so its files are watched.
        Ok((Ending::Signalled(_), _)) if cloud_init::findings().is_some() => {
            return cloud_init::findings_at_end(deadline)
                .map_or_else(timed_out, |findings| judge(findings, false));
        }
        Ok(ended) => ended,
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            return failure(CloudInit::Failed, format!("cannot run cloud-init: {error}"));
        }
        Err(_) if Path::new("/etc/.ignition-result.json").exists() => return WaitResult::default(),
        Err(_) => {
            return failure(
                CloudInit::NotInstalled,
                "cloud-init is not installed; use --mode standalone if that is meant".to_owned(),
            );
        }
    };
    let field = |name: &str| {
        said.lines().find_map(|line| line.trim_start_matches('.').strip_prefix(name)).map(str::trim)
    };
    if field("status:") == Some("disabled") && cloud_init::findings().is_some() {
        // It runs in this boot, and the config has switched it off for later ones.
        return cloud_init::findings_at_end(deadline)
            .map_or_else(timed_out, |findings| judge(findings, false));
    }
    if field("status:") == Some("disabled") {
        return failure(
            CloudInit::Disabled,
            format!(
                "cloud-init is disabled: {}",
                field("boot_status_code:")
                    .unwrap_or("it found no datasource, or was told not to run")
            ),
        );
    }
    // Before 24.1, --wait returns at the first error, while later stages still run.
    let may_be_early = field("extended_status:")
        .is_none_or(|status| status == "error" || status.contains("running"));
    if may_be_early
        && cloud_init::findings().is_some_and(|findings| !findings.finished)
        && !cloud_init::await_end(deadline)
    {
        return timed_out();
    }
    let mut findings = Findings { finished: true, ..cloud_init::findings().unwrap_or_default() };
    // The command can know of a crash that status.json doesn't.
    match (ending, field("status:")) {
        (Ending::Exited(0), Some("done")) => {}
        (Ending::Exited(2), Some("done")) => {
            if findings.warnings.is_empty() {
                findings.warnings.push("cloud-init ended degraded".to_owned());
            }
        }
        (_, status) => {
            let error =
                format!("`cloud-init status` {ending}, and said `{}`", status.unwrap_or("nothing"));
            if findings.errors.is_empty() {
                findings.errors.push(error);
            }
        }
    }
    judge(findings, false)
}
