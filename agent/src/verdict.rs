//! The verdict, as a pure function of what is known about the node.

use pilotlight_protocol::report::{CheckReport, StepReport, Verdict};

#[derive(Clone, Copy, Default)]
pub struct Evidence<'a> {
    pub steps: &'a [StepReport],
    pub checks: &'a [CheckReport],
    /// From any boot, and not repaired.
    pub errors: &'a [String],
    pub warnings: &'a [String],
    pub wait_has_timed_out: bool,
    /// cloud-init is at work, the Plan has not begun, or this boot's checks have not been made.
    pub more_is_to_come: bool,
}

pub fn of(evidence: &Evidence<'_>) -> Verdict {
    let of_steps = evidence.steps.iter().map(|step| step.outcome);
    let mut outcomes = of_steps.chain(evidence.checks.iter().map(|check| check.outcome));
    if !evidence.errors.is_empty() || outcomes.clone().any(|outcome| outcome.is_failure()) {
        Verdict::Failed
    } else if evidence.wait_has_timed_out {
        Verdict::TimedOut
    } else if evidence.more_is_to_come || outcomes.any(|outcome| !outcome.is_finished()) {
        Verdict::Running
    } else if evidence.warnings.is_empty() {
        Verdict::Succeeded
    } else {
        Verdict::Degraded
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use pilotlight_protocol::report::Outcome::{
        self, Failed, Pending, Running, Succeeded, TimedOut,
    };

    #[test]
    fn the_table_of_verdicts() {
        // The letters stand for an error, a warning, a timeout of the wait, and more to come.
        let table: &[(Outcome, Outcome, &str, Verdict)] = &[
            (Succeeded, Succeeded, "", Verdict::Succeeded),
            (Succeeded, Succeeded, "w", Verdict::Degraded),
            (Succeeded, Succeeded, "m", Verdict::Running),
            (Succeeded, Succeeded, "wm", Verdict::Running),
            (Pending, Succeeded, "", Verdict::Running),
            (Running, Succeeded, "w", Verdict::Running),
            (Succeeded, Pending, "", Verdict::Running),
            (Running, Succeeded, "tm", Verdict::TimedOut),
            (Succeeded, Succeeded, "e", Verdict::Failed),
            (Running, Pending, "etm", Verdict::Failed),
            (Failed, Succeeded, "m", Verdict::Failed),
            (TimedOut, Succeeded, "", Verdict::Failed),
            (Succeeded, Failed, "w", Verdict::Failed),
        ];
        for (step, check, rest, expected) in table {
            let message = |letter| Vec::from_iter(rest.contains(letter).then(|| "a".to_owned()));
            let check = CheckReport {
                name: "a".into(),
                outcome: *check,
                source: "a".into(),
                reason: None,
                log_tail: "a".into(),
            };
            let evidence = Evidence {
                steps: &[StepReport { outcome: *step, ..StepReport::pending("a", "a") }],
                checks: std::slice::from_ref(&check),
                errors: &message('e'),
                warnings: &message('w'),
                wait_has_timed_out: rest.contains('t'),
                more_is_to_come: rest.contains('m'),
            };
            assert_eq!(of(&evidence), *expected, "{step} {} {rest}", check.outcome);
        }
    }
}
