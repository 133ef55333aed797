//! Which of cloud-init's messages, from this boot and from earlier ones, still count. Each is told once.

use crate::bootcmd;
use crate::cloud_init::messages;
use crate::record::{Message, Record, remember};
use pilotlight_protocol::report::StepReport;

/// What version 1 of the agent, and the daemon's wait, know besides the record.
pub struct Others {
    pub earlier_errors: Vec<String>,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

pub struct Standing {
    pub errors: Vec<Message>,
    pub warnings: Vec<Message>,
}

pub fn of(record: &Record, others: Others, steps: &[StepReport], boot_id: &str) -> Standing {
    let known = &record.cloud_init;
    let (mut errors, mut warnings) = (Vec::new(), known.warnings.clone());
    remember(&mut errors, others.earlier_errors, "");
    remember(&mut errors, others.errors, boot_id);
    for error in &known.errors {
        remember(&mut errors, [error.text.clone()], &error.boot_id);
    }
    remember(&mut warnings, others.warnings, boot_id);

    // cloud-init fails its module when one of our scripts does, and the step says that better.
    let has_failed = |wanted: fn(&str) -> bool| {
        steps.iter().any(|step| wanted(&step.name) && step.outcome.is_failure())
    };
    let is_told_by_a_step = |error: &Message| {
        let is_repaired = record.repaired_steps.iter().any(|name| name != bootcmd::NAME);
        let is_failing =
            has_failed(|name| name != bootcmd::NAME) && !messages::is_from_version_1(&error.text);
        let is_bootcmd = messages::module(&error.text).as_deref() == Some(bootcmd::NAME);
        (messages::is_about_runcmd(&error.text) && (is_failing || is_repaired))
            || (is_bootcmd && has_failed(|name| name == bootcmd::NAME))
    };
    // A module that runs at each boot may fail anew after its repair.
    let is_repaired = |error: &Message| {
        let covers = |repair: &Message| error.boot_id != boot_id || repair.boot_id == boot_id;
        known.repaired.iter().any(|repair| {
            messages::module(&error.text).as_ref() == Some(&repair.text) && covers(repair)
        })
    };
    errors.retain(|error| !is_told_by_a_step(error) && !is_repaired(error));
    warnings.retain(|warning| {
        !messages::is_echo(&warning.text)
            && known.explained.iter().all(|text| !messages::is_same(text, &warning.text))
    });
    if record.repaired.iter().any(|failure| failure.starts_with("file ")) {
        warnings.retain(|warning| !messages::is_about_a_missing_file(&warning.text));
    }
    Standing { errors, warnings }
}
