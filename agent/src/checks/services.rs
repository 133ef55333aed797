//! The implied checks that come after the steps: the config's units, sshd and sudo.

use super::finding::{Fault, report};
use super::{settings, units, watch};
use crate::record::CheckRecord;
use pilotlight_protocol::check::{Implied, is_provisioner};
use std::thread;
use std::time::Duration;

const SSHD_UNITS: [&str; 4] = ["ssh.service", "sshd.service", "ssh.socket", "sshd.socket"];

pub fn check(implied: &Implied, patience: Duration, record: &mut CheckRecord) {
    let watched = watch::watch(implied, patience, &mut record.warnings);
    // Each of these mostly waits for a program to start, and the boot waits for all of them.
    let (mut sshd, sudoers, mut failed) = thread::scope(|scope| {
        let (sshd, sudoers) =
            (scope.spawn(|| settings::sshd(implied)), scope.spawn(|| settings::sudoers(implied)));
        let failed = units::failed();
        (sshd.join().ok().flatten(), sudoers.join().ok().flatten(), failed)
    });
    if let Some(sshd) = &mut sshd {
        let stopped = failed.iter().find(|unit| SSHD_UNITS.contains(&unit.as_str()));
        if let Some(unit) = stopped.filter(|_| !sshd.outcome.is_failure()) {
            let fault = Fault { reason: format!("{unit} has failed"), log: units::journal(unit) };
            *sshd = report(sshd.name.clone(), &sshd.source, Err(fault));
        }
        failed.retain(|unit| !SSHD_UNITS.contains(&unit.as_str()));
    }
    for report in watched {
        failed.retain(|unit| report.name.strip_prefix("unit ") != Some(unit));
        // A declared check of the same unit has said what there is to say, unless it passed.
        match record
            .after_steps
            .iter_mut()
            .find(|declared| units::is_same(&declared.name, &report.name))
        {
            Some(declared) if report.outcome.is_failure() => *declared = report,
            Some(_) => {}
            None => record.after_steps.push(report),
        }
    }
    record.after_steps.extend(sshd.into_iter().chain(sudoers));
    failed.retain(|unit| !is_provisioner(unit));
    record.other_failed_units = failed;
}
