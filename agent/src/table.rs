//! The Report, for people.

use pilotlight_shared::report::{Report, StepReport};
use pilotlight_shared::text::printable;

const LOG_LINES: usize = 20;

pub fn render(report: &Report) -> String {
    let mut lines = vec![format!("{}: {}", report.node, report.verdict)];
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
    printable(&lines.join("\n")) + "\n"
}

fn time(step: &StepReport) -> String {
    if step.attempts == 0 {
        "-".to_owned()
    } else {
        format!("{}.{:02}s", step.duration_ms / 1000, step.duration_ms % 1000 / 10)
    }
}
