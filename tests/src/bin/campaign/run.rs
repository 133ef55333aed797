//! One guest, from its first boot to its last inspection.

use crate::scenario::{Image, Scenario};
use pilotlight_tests::guest::Guest;
use serde_json::Value;
use std::time::Duration;

/// An upgrade's reboot and a disturbance take one each. More means that the guest is in a loop.
const MOST_BOOTS: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct Disturbance {
    /// As `boot.sh` names it.
    pub kind: &'static str,
    /// Counted from 0.
    pub boot: usize,
    /// From the start of cloud-init's first stage in that boot.
    pub delay: Duration,
    /// Picks the process to kill, or what a power cut spares.
    pub choice: u8,
}

pub struct Inspection {
    /// `Null` if the agent has never run.
    pub report: Value,
    /// What is wrong with the node itself.
    pub faults: Vec<String>,
    pub logs: String,
}

#[derive(Default)]
pub struct Run {
    /// What the guest was doing when it was disturbed. `None` if there was nothing left to hit.
    pub phase: Option<String>,
    /// How long each boot took to its verdict or its own reboot.
    pub spans: Vec<Duration>,
    pub inspections: Vec<Inspection>,
    /// A line for each start of a step.
    pub starts: Vec<String>,
    pub has_settled: bool,
}

/// A disturbed guest is inspected in each boot that gets so far, and at least once in a later boot.
pub fn run(scenario: &Scenario, image: &Image, disturbance: Option<Disturbance>) -> Run {
    let guest = scenario.guest(image);
    let mut run = Run::default();
    for number in 0..MOST_BOOTS {
        let now = disturbance.filter(|disturbance| disturbance.boot == number);
        boot(&guest, now);
        let witness =
            |name: &str| std::fs::read_to_string(guest.directory().join("witness").join(name)).ok();
        if let Some(phase) = witness("phase") {
            run.phase = Some(phase.trim().to_owned());
        }
        run.spans.push(Duration::from_millis(witness("span").unwrap().trim().parse().unwrap()));
        run.starts = lines(witness("runs"));
        if let Some(report) = witness("report") {
            run.inspections.push(Inspection {
                report: serde_json::from_str(&report).unwrap_or_default(),
                faults: lines(witness("faults")),
                logs: witness("logs").unwrap_or_default(),
            });
            if now.is_none() {
                run.has_settled = true;
                break;
            }
        }
    }
    run
}

fn boot(guest: &Guest, disturbance: Option<Disturbance>) {
    let nothing = Disturbance { kind: "none", boot: 0, delay: Duration::ZERO, choice: 0 };
    let Disturbance { kind, delay, choice, .. } = disturbance.unwrap_or(nothing);
    let (seconds, choice) = (delay.as_secs_f64().to_string(), choice.to_string());
    let script = include_str!("../../../guest/campaign/boot.sh");
    guest.boot_without_probes(&["bash", "-c", script, "boot", kind, &seconds, &choice]);
}

fn lines(text: Option<String>) -> Vec<String> {
    text.unwrap_or_default().lines().map(str::to_owned).collect()
}
