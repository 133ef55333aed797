//! The Report, for people.

use crate::facts::Facts;
use crate::report::{Outcome, Report, StepReport};
use crate::terminal::printable;

const LOG_LINES: usize = 20;

pub fn render(report: &Report) -> String {
    let mut lines = vec![format!("{}: {}", report.node, report.verdict)];
    lines.extend(report.cloud_init.map(|outcome| format!("cloud-init: {outcome}")));
    if !report.steps.is_empty() || !report.checks.is_empty() {
        lines.push(format!("\n{:<10} {:>8}  STEP", "OUTCOME", "TIME"));
        lines.extend(
            report
                .steps
                .iter()
                .map(|step| format!("{:<10} {:>8}  {}", step.outcome, time(step), step.name)),
        );
    }
    for check in &report.checks {
        lines.push(format!("{:<10} {:>8}  {}", check.outcome, "check", check.name));
    }
    for step in &report.steps {
        add_details(step, &mut lines);
    }
    let mut errors = report.errors.clone();
    for check in report.checks.iter().filter(|check| check.outcome.is_failure()) {
        let failure = check.failure();
        errors.retain(|error| *error != failure);
        lines.push(format!("\n{failure}"));
        add_log(&check.log_tail, &mut lines);
    }
    for (label, messages) in [
        ("error", &errors),
        ("warning", &report.warnings),
        ("repaired", &report.repaired),
        ("failed, and not of this config", &report.other_failed_units),
    ] {
        if !messages.is_empty() {
            lines.push(String::new());
        }
        lines.extend(messages.iter().map(|message| format!("{label}: {message}")));
    }
    if report.facts != Facts::default() {
        lines.push(String::new());
        lines.extend(report.revision.as_ref().map(|revision| format!("revision    {revision}")));
        lines.extend(facts(&report.facts));
    }
    printable(&lines.join("\n")) + "\n"
}

/// What has failed, or is running now.
fn add_details(step: &StepReport, lines: &mut Vec<String>) {
    let count_before = lines.len();
    for entry in &step.entries {
        let state = match &entry.reason {
            Some(reason) if entry.outcome.is_failure() => reason.clone(),
            _ if entry.outcome == Outcome::Running => {
                format!("has been running for {}s", entry.duration_ms / 1000)
            }
            _ => continue,
        };
        lines.push(format!("\n{}: {state}", step.name));
        lines.push(format!("  from {}: {}", entry.source, entry.command));
        add_log(&entry.log_tail, lines);
    }
    if step.outcome.is_failure() && lines.len() == count_before {
        lines.push(format!("\n{}: {}", step.name, step.reason.as_deref().unwrap_or("failed")));
        lines.push(format!("  from {}", step.source));
        add_log(&step.log_tail, lines);
    }
}

fn add_log(log: &str, lines: &mut Vec<String>) {
    for line in log.lines().skip(log.lines().count().saturating_sub(LOG_LINES)) {
        lines.push(format!("  | {line}"));
    }
}

fn time(step: &StepReport) -> String {
    if step.attempts == 0 {
        "-".to_owned()
    } else {
        format!("{}.{:02}s", step.duration_ms / 1000, step.duration_ms % 1000 / 10)
    }
}

fn facts(facts: &Facts) -> impl Iterator<Item = String> {
    let gib = |bytes: u64| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30));
    let system = [
        ("system", format!("{}, Linux {}, {}", facts.os, facts.kernel, facts.architecture)),
        ("hardware", format!("{} x {}, {}", facts.cpu_count, facts.cpu, gib(facts.memory_bytes))),
        ("machine id", facts.machine_id.clone()),
    ];
    let disks = facts.disks.iter().map(move |disk| {
        (
            "disk",
            format!(
                "{} on {}, {}, {} of {} free",
                disk.device,
                disk.mount_point,
                disk.filesystem,
                gib(disk.available_bytes),
                gib(disk.total_bytes)
            ),
        )
    });
    let links = facts.links.iter().map(|link| {
        let addresses: String =
            link.addresses.iter().map(|address| format!(" {address}")).collect();
        (
            "link",
            format!(
                "{} {}, MTU {}{addresses}",
                link.name,
                if link.up { "up" } else { "down" },
                link.mtu
            ),
        )
    });
    let keys = facts.ssh_host_keys.iter().take(1).map(|key| ("host key", key.clone()));
    system
        .into_iter()
        .chain(disks)
        .chain(links)
        .chain(keys)
        .map(|(label, text)| format!("{label:<10}  {text}"))
}
