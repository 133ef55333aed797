//! The rows for what steered the build: the inventory's options, the modules and the variables.

use super::rows::Table;
use crate::model::environment::Names;
use crate::model::own::Edition;
use pilotlight_source::location::Location;
use pilotlight_system::redact::{MASK, holds_secret};

const AT_BUILD: &str = "at build time";

impl Table<'_> {
    pub fn add_choices(&mut self) {
        let (history, environment) = (&self.compiled.history, &self.compiled.node.environment);
        let has_vars = environment.iter().any(|(_, variable)| variable.is_listed);
        if history.edition == Edition::First && history.machine.is_none() && !has_vars {
            return;
        }
        for (name, option) in history.machine.iter().flat_map(|machine| &machine.options) {
            self.add("option", &name.replace('_', "-"), &option.at, AT_BUILD).detail =
                self.one_line(&option.value);
        }
        for module in &history.chosen_modules {
            self.add("module", &module.value, &module.at, AT_BUILD);
        }
        for (name, variable) in environment.iter() {
            let detail = match &variable.secret {
                Some(secret) => format!("the secret {secret}"),
                None if holds_secret(name) => MASK.to_owned(),
                None => self.one_line(&variable.value),
            };
            let is_sent = variable.for_steps != Names::NONE || variable.for_bootcmd != Names::NONE;
            let row = self.add(
                "variable",
                name,
                &variable.at,
                if is_sent { "at build time, and in commands" } else { AT_BUILD },
            );
            row.detail = detail;
            row.shadows = variable.shadows.iter().map(ToString::to_string).collect();
            if variable.secret.is_none() {
                row.bytes = variable.value.len();
            }
        }
    }

    /// The machine's own entry or the group that a place of the inventory lies in.
    pub fn inventory_entry(&self, at: &Location) -> Option<&str> {
        let entries = &self.compiled.history.machine.as_ref()?.entries;
        let holds = |outer: &Location| {
            outer.file == at.file && outer.position <= at.position && at.position < outer.end
        };
        Some(&entries.iter().find(|entry| holds(&entry.at))?.value)
    }
}
