//! The Report, for people.

use crate::facts::Facts;
use crate::report::{Report, StepReport};
use crate::terminal::printable;

const LOG_LINES: usize = 20;

pub fn render(report: &Report) -> String {
    let mut lines = vec![format!("{}: {}", report.node, report.verdict)];
    lines.extend(report.cloud_init.map(|outcome| format!("cloud-init: {outcome}")));
    if !report.steps.is_empty() {
        lines.push(format!("\n{:<10} {:>8}  STEP", "OUTCOME", "TIME"));
        lines.extend(
            report
                .steps
                .iter()
                .map(|step| format!("{:<10} {:>8}  {}", step.outcome, time(step), step.name)),
        );
    }
    for step in report.steps.iter().filter(|step| step.outcome.is_failure()) {
        lines.push(format!("\n{}: {}", step.name, step.reason.as_deref().unwrap_or("failed")));
        lines.push(format!("  from {}", step.source));
        let log: Vec<&str> = step.log_tail.lines().collect();
        lines.extend(
            log.iter().skip(log.len().saturating_sub(LOG_LINES)).map(|line| format!("  | {line}")),
        );
    }
    for (label, messages) in [("error", &report.errors), ("warning", &report.warnings)] {
        lines.extend((!messages.is_empty()).then(String::new));
        lines.extend(messages.iter().map(|message| format!("{label}: {message}")));
    }
    if report.facts != Facts::default() {
        lines.push(String::new());
        lines.extend(facts(&report.facts));
    }
    printable(&lines.join("\n")) + "\n"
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
