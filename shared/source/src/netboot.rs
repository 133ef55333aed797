//! Which boot, and which config or profile, an inventory gives a machine. This is what the server needs of
//! the fields that say how a machine is built.

use crate::boots::{self, Boots};
use crate::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::fields::{self, Fields};
use crate::yaml::Yaml;
use std::collections::HashMap;

/// What a machine, a group or the whole inventory says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choice {
    pub boot: Option<String>,
    pub seed: Option<Seed>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Seed {
    /// The machine's own, which `build` writes.
    Config,
    Profile(String),
}

impl Choice {
    pub fn of(entry: &Yaml) -> Self {
        let text = |name| Some(entry.get(name)?.spelling()?.trim().to_owned());
        let config = entry.get("config").map(|_| Seed::Config);
        Self { boot: text("boot"), seed: text("profile").map(Seed::Profile).or(config) }
    }
}

pub fn groups_of(machine: &Yaml) -> Vec<String> {
    let groups = machine.get("groups").map(fields::one_or_many).unwrap_or_default();
    groups.iter().map(|group| group.spelling().unwrap_or_default().trim().to_owned()).collect()
}

/// All of an inventory but its machines.
#[derive(Debug, Default)]
pub struct Site {
    pub boots: Boots,
    /// In `boots`. The first release passed over that key, so they don't make the inventory unreadable.
    pub mistakes: Vec<Diagnostic>,
    groups: HashMap<String, Choice>,
    common: Choice,
}

impl Site {
    pub fn of(root: &Yaml) -> Self {
        let mut found = Diagnostics::default();
        let boots = boots::parse(&Fields::new(root.as_map(), "inventory", &root.at), &mut found);
        let mut groups = HashMap::new();
        for (name, group) in
            root.get("groups").and_then(Yaml::as_map).into_iter().flat_map(|map| map.iter())
        {
            groups.insert(name.spelling().unwrap_or_default().to_owned(), Choice::of(group));
        }
        let mut mistakes = found.into_vec();
        mistakes.retain(|finding| finding.severity == Severity::Error);
        Self { boots, mistakes, groups, common: Choice::of(root) }
    }

    /// The machine wins, then its groups in order. `None` if one of those is unknown, since it might have
    /// chosen otherwise.
    pub fn settle(&self, own: &Choice, groups: &[String]) -> Option<Choice> {
        let mut chain = vec![own];
        for name in groups {
            chain.push(self.groups.get(name)?);
        }
        chain.push(&self.common);
        Some(Choice {
            boot: chain.iter().find_map(|choice| choice.boot.clone()),
            seed: chain.iter().find_map(|choice| choice.seed.clone()),
        })
    }
}
