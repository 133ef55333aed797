//! Compares verdicts with the nodes' real states, and counts.

use crate::run::{Inspection, Run};
use std::collections::{BTreeMap, BTreeSet};

impl Inspection {
    pub fn verdict(&self) -> &str {
        self.report["verdict"].as_str().unwrap_or("none")
    }

    fn is_whole(&self) -> bool {
        self.faults.iter().all(|fault| fault.starts_with("draft "))
    }

    /// Why the verdict is what it is, in the agent's words.
    pub fn reasons(&self) -> Vec<String> {
        let list = |name: &str| self.report[name].as_array().cloned().unwrap_or_default();
        let mut reasons = [list("errors"), list("warnings")].concat();
        reasons.extend(list("steps").iter().filter_map(|step| step.get("reason")).cloned());
        reasons.iter().filter_map(|reason| reason.as_str()).map(str::to_owned).collect()
    }
}

/// What must never happen.
pub fn violations(run: &Run) -> Vec<String> {
    let mut found = Vec::new();
    for inspection in &run.inspections {
        if inspection.verdict() == "succeeded" && !inspection.is_whole() {
            found.push(format!("a false `succeeded`: {}", inspection.faults.join(", ")));
        }
        let hangs = inspection.faults.iter().any(|fault| fault == "provisioning hangs");
        if inspection.verdict() == "running" && !hangs {
            found.push("it stays `running`, and nothing is at work".to_owned());
        }
    }
    let mut started = BTreeSet::new();
    for step in &run.starts {
        if !started.insert(step) {
            found.push(format!("a repeated step: {step}"));
        }
    }
    match run.inspections.last().filter(|_| run.has_settled) {
        Some(last) => {
            found.extend(last.faults.iter().filter(|fault| fault.starts_with("draft ")).cloned())
        }
        None => found.push("it never came to a verdict".to_owned()),
    }
    found
}

#[derive(Default)]
pub struct Tally {
    pub disturbed: usize,
    pub wrong: usize,
    kinds: BTreeMap<String, usize>,
    phases: BTreeMap<String, usize>,
    endings: BTreeMap<String, usize>,
}

impl Tally {
    pub fn add(&mut self, kind: &str, run: &Run) {
        self.wrong += usize::from(!violations(run).is_empty());
        let Some(phase) = &run.phase else { return };
        self.disturbed += 1;
        *self.kinds.entry(kind.to_owned()).or_default() += 1;
        *self.phases.entry(phase.clone()).or_default() += 1;
        *self.endings.entry(ending(run)).or_default() += 1;
    }

    pub fn print(&self) {
        let tables = [("By", &self.kinds), ("During", &self.phases), ("In the end", &self.endings)];
        for (title, counts) in tables {
            println!("{title}");
            for (name, count) in counts {
                println!("  {count:>4}  {name}");
            }
        }
        println!("{} guests were disturbed, and {} went wrong.", self.disturbed, self.wrong);
    }
}

pub fn ending(run: &Run) -> String {
    let Some(last) = run.inspections.last() else { return "never inspected".to_owned() };
    format!("{} node, verdict {}", if last.is_whole() { "whole" } else { "broken" }, last.verdict())
}
