//! Turns the Plan into one item for each step and variable.

use crate::lower::entries;
use crate::lower::plan_shell::{Part, PlanScript, SCRIPT_PATH};
use crate::lower::work::Work;
use crate::review::contents::{Contents, Item, Name};
use crate::review::mask::Mask;
use crate::shell;
use pilotlight_protocol::check::{IMPLIED_PATH, Implied, Probe};
use pilotlight_protocol::plan::{Action, Plan, Step};
use pilotlight_protocol::versioned::Versioned;
use std::collections::BTreeMap;

pub struct Unfolded {
    pub items: BTreeMap<Name, Item>,
    /// The steps' names.
    pub order: Vec<String>,
}

/// The mask learns the secret variables, whose values may stand in any file.
pub fn unfold(contents: Contents, mask: &mut Mask) -> Unfolded {
    let mut unfolded = Unfolded { items: contents.items, order: Vec::new() };
    unfolded.leave_out_watching();
    if let Some(plan) = &contents.plan {
        unfolded.add_plan(plan, mask);
    }
    if let Some(script) = &contents.plan_script {
        unfolded.add_script(script, mask);
    }
    unfolded
}

impl Unfolded {
    /// What we add in order to watch the node follows from the rest, and has line numbers that any
    /// new comment moves. Only what the author ignores is a change of its own.
    fn leave_out_watching(&mut self) {
        for key in ["bootcmd", "runcmd"] {
            let name = Name::new("file", Work::script_path(key).as_str());
            if let Some(item) = self.items.get_mut(&name)
                && let Some(text) = entries::authors_part(&String::from_utf8_lossy(&item.content))
            {
                item.content = text.into_bytes();
            }
        }
        let file = self.items.remove(&Name::new("file", IMPLIED_PATH));
        if let Some(implied) = file.and_then(|file| Implied::from_json(&file.content).ok()) {
            for name in implied.ignored {
                self.items.insert(Name::new("ignored check", &name), Item::default());
            }
        }
    }

    fn add_plan(&mut self, plan: &Plan, mask: &mut Mask) {
        for check in &plan.checks {
            let name = mask.lines(&check.probe.to_string()).collect::<String>();
            let item = self.items.entry(Name::new("check", &name)).or_default();
            item.set("within", format!("{}s", check.within_seconds));
            match &check.probe {
                Probe::File { contains: Some(text), .. } => item.set("contains", text),
                Probe::Run(shell) | Probe::Http(shell) => item.set("runs", shell),
                _ => {}
            }
        }
        for (name, value) in &plan.environment {
            self.add_variable(name, value, mask);
        }
        for Step {
            name,
            timeout_seconds,
            retries,
            early,
            every_boot,
            required,
            action,
            source: _,
        } in &plan.steps
        {
            let runs = match action {
                Action::Run(run) => shell::join(
                    [&run.program].into_iter().chain(&run.arguments).map(String::as_str),
                ),
                other => serde_json::json!(other).to_string(),
            };
            let item = self.add_step(name, &runs, *retries, *every_boot);
            item.set("timeout", format!("{timeout_seconds}s"));
            if *early {
                item.set("early", true);
            }
            if *required || plan.fail_fast {
                item.set("stops the rest", true);
            }
        }
    }

    fn add_script(&mut self, script: &PlanScript, mask: &mut Mask) {
        let mut runner = Item::default();
        for part in &script.parts {
            match part {
                Part::Runner(lines) => runner.content.extend(lines.as_bytes()),
                Part::Variable { name, value } => self.add_variable(name, value, mask),
                Part::Step(step) => {
                    let every_boot = step.marker.as_ref().is_some_and(|marker| marker.every_boot);
                    self.add_step(&step.name, &step.command, step.retries, every_boot);
                }
            }
        }
        self.items.insert(Name::new("runner", SCRIPT_PATH), runner);
    }

    fn add_variable(&mut self, name: &str, value: &str, mask: &mut Mask) {
        mask.learn(name, value);
        self.items.entry(Name::new("variable", name)).or_default().set("value", value);
    }

    fn add_step(&mut self, name: &str, runs: &str, retries: u32, every_boot: bool) -> &mut Item {
        self.order.push(name.to_owned());
        let item = self.items.entry(Name::new("step", name)).or_default();
        item.set("runs", runs);
        if retries > 0 {
            item.set("retries", retries);
        }
        if every_boot {
            item.set("every boot", true);
        }
        item
    }
}
