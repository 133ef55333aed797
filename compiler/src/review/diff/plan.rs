//! Turns our own files into what they stand for: one item for each step, variable and secret.

use crate::lower::flatcar::config::RULES_PATH;
use crate::lower::plan_shell::{Part, PlanScript, SCRIPT_PATH};
use crate::lower::work::Work;
use crate::lower::{declared, entries};
use crate::request::Target;
use crate::review::contents::{Contents, Item, Name};
use crate::review::unpack::unquote;
use crate::shell;
use base64::prelude::{BASE64_STANDARD, Engine};
use pilotlight_protocol::check::{IMPLIED_PATH, Implied, Probe};
use pilotlight_protocol::plan::{Action, Plan, Step};
use pilotlight_protocol::secrets::{SECRETS_PATH, SecretList};
use pilotlight_protocol::versioned::Versioned;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Unfolded {
    pub items: BTreeMap<Name, Item>,
    /// The steps' names.
    pub order: Vec<String>,
    pub secrets: SecretList,
    /// What its inventory says of the machine.
    pub identity: Option<BTreeMap<&'static str, String>>,
    /// Of a file in the output of `--all-servers`.
    pub format: Option<Target>,
    /// Its secrets were not decrypted.
    pub has_stand_ins: bool,
}

pub fn unfold(contents: Contents) -> Unfolded {
    let mut unfolded = Unfolded { items: contents.items, ..Unfolded::default() };
    unfolded.leave_out_watching();
    unfolded.take_secrets();
    unfolded.unfold_run_files();
    unfolded.shrink_programs();
    if let Some(plan) = &contents.plan {
        unfolded.add_plan(plan);
    }
    if let Some(script) = &contents.plan_script {
        unfolded.add_script(script);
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
        let checks = Name::new("file", Work::script_path(declared::STEP_NAME).as_str());
        if let Some(item) = self.items.get_mut(&checks) {
            item.content = without_sources(&String::from_utf8_lossy(&item.content)).into_bytes();
        }
        let file = self.items.remove(&Name::new("file", IMPLIED_PATH));
        if let Some(implied) = file.and_then(|file| Implied::from_json(&file.content).ok()) {
            for name in implied.ignored {
                self.items.insert(Name::new("ignored check", &name), Item::default());
            }
        }
    }

    /// Something that `build` mends, and that cloud-init would not take.
    pub fn add_fault(&mut self, message: &str) {
        self.items.insert(Name::new("fault", message), Item::default());
    }

    fn take_secrets(&mut self) {
        let Some(file) = self.items.remove(&Name::new("file", SECRETS_PATH)) else { return };
        self.secrets = SecretList::from_json(&file.content).unwrap_or_default();
        for secret in &self.secrets.secrets {
            let item = self.items.entry(Name::new("secret", &secret.name)).or_default();
            item.content
                .extend(secret.fingerprints.iter().flat_map(|print| print.hash.to_le_bytes()));
        }
    }

    /// Flatcar's files under `/run` stand in tmpfiles rules, in base64, in which no secret could be masked.
    fn unfold_run_files(&mut self) {
        let Some(rules) = self.items.remove(&Name::new("file", RULES_PATH)) else { return };
        for rule in String::from_utf8_lossy(&rules.content).lines() {
            let mut words = rule.split(' ').skip(1);
            let item = self
                .items
                .entry(Name::new("file", words.next().unwrap_or(RULES_PATH)))
                .or_default();
            for (property, word) in ["mode", "user", "group"].into_iter().zip(&mut words) {
                item.set(property, word);
            }
            let encoded = words.nth(1).unwrap_or_default();
            item.content.extend(BASE64_STANDARD.decode(encoded).unwrap_or_else(|_| rule.into()));
        }
    }

    /// Each machine of a fleet may embed the agent.
    fn shrink_programs(&mut self) {
        for item in self.items.values_mut().filter(|item| item.content.starts_with(b"\x7fELF")) {
            let program = std::mem::take(&mut item.content);
            item.set("binary", super::render::describe(&program));
        }
    }

    fn add_plan(&mut self, plan: &Plan) {
        for check in &plan.checks {
            let name = check.probe.to_string();
            let item = self.items.entry(Name::new("check", &name)).or_default();
            item.set("within", format!("{}s", check.within_seconds));
            match &check.probe {
                Probe::File { contains: Some(text), .. } => item.set("contains", text),
                Probe::Run(shell) | Probe::Http(shell) => item.set("runs", shell),
                _ => {}
            }
        }
        for (name, value) in &plan.environment {
            self.add_variable(name, value);
        }
        for (name, other) in &plan.aliases {
            self.items.entry(Name::new("variable", name)).or_default().set("the same as", other);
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

    fn add_script(&mut self, script: &PlanScript) {
        let mut runner = Item::default();
        for part in &script.parts {
            match part {
                Part::Runner(lines) => runner.content.extend(lines.as_bytes()),
                Part::Variable { name, value } => self.add_variable(name, value),
                Part::Step(step) => {
                    let every_boot = step.marker.as_ref().is_some_and(|marker| marker.every_boot);
                    self.add_step(&step.name, &step.command, step.retries, every_boot);
                }
            }
        }
        self.items.insert(Name::new("runner", SCRIPT_PATH), runner);
    }

    fn add_variable(&mut self, name: &str, value: &str) {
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

/// Without the agent, each declared check is a line `check NAME SOURCE …` of a script.
fn without_sources(script: &str) -> String {
    let mut kept = String::new();
    for line in script.split_inclusive('\n') {
        let Some(arguments) = line.strip_prefix("check ") else {
            kept += line;
            continue;
        };
        let (name, rest) = unquote(arguments);
        let (_source, rest) = unquote(rest.trim_start());
        kept += &format!("check {}{rest}", shell::quote(&name));
    }
    kept
}
