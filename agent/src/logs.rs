//! `pilotlight-agent logs`.

use crate::error::{Error, IoContext};
use crate::store::Store;
use crate::{bootcmd, kept_log, report};
use pilotlight_protocol::report::CheckReport;
use pilotlight_protocol::terminal::printable;
use pilotlight_system::stdout::print;
use std::io::Read;

/// Prints all that is kept of one step or check, or of each under its name.
pub fn show(only: Option<&str>, store: &Store) -> Result<bool, Error> {
    let report = report::judge(store)?.report;
    let mut names = Vec::new();
    let mut show = |name: &str, log: &dyn Fn() -> Result<Vec<u8>, Error>| {
        names.push(name.to_owned());
        let log = if only.is_none_or(|only| only == name) { log()? } else { Vec::new() };
        if only.is_none() && !log.is_empty() {
            print(printable(&format!("==> {name} <==\n")))?;
        }
        Ok::<_, Error>(print(printable(&String::from_utf8_lossy(&log)))?)
    };
    for step in &report.steps {
        show(&step.name, &|| of_step(&step.name, store))?;
    }
    for check in &report.checks {
        show(&check.name, &|| Ok(of_check(check, store).into_bytes()))?;
    }
    match only {
        Some(only) if names.iter().all(|name| name != only) => Err(Error::Refused(format!(
            "there is no step or check `{only}`; there are: {}",
            names.join(", ")
        ))),
        _ => Ok(true),
    }
}

/// What is kept of a check that passes now is from an earlier failure.
fn of_check(check: &CheckReport, store: &Store) -> String {
    let kept = kept_log::text(&check.name, store);
    if check.outcome.is_failure() && !kept.is_empty() { kept } else { check.log_tail.clone() }
}

fn of_step(name: &str, store: &Store) -> Result<Vec<u8>, Error> {
    let mut log = Vec::new();
    kept_log::read(name, store)
        .read_to_end(&mut log)
        .context("read", kept_log::path(name, store))?;
    // While cloud-init's `bootcmd` runs, nothing has been kept yet.
    if log.is_empty() && name == bootcmd::NAME {
        log = bootcmd::output(store).unwrap_or_default();
    }
    Ok(log)
}
