//! Finds where a node has secrets, and whether the agent could bring each of them later.

use super::early;
use crate::input::Words;
use crate::model::commands::CommandList;
use crate::model::document::visit_texts;
use crate::model::environment::{Names, PREFIX};
use crate::model::passwords::Password;
use crate::model::template::has_token;
use crate::model::{File, Parsed, Platform, own};
use pilotlight_protocol::file::NodePath;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;
use pilotlight_system::secret_forms::{self, has_private_key};
use std::collections::HashSet;

/// A shorter value may stand in any text by chance, so it counts only where it is known to be filled in.
const SHORTEST_RECOGNISED: usize = 8;
const OTHERS_MAY_READ: u32 = 0o004;
const FILLED_IN_LATER: &str = "has values that are filled in before the agent runs";

/// A secret, and where the node has it.
pub struct Sighting {
    /// Such as "the secret `k3s.token`". It never has the value.
    pub what: String,
    /// If not, it only has the form of a secret.
    pub is_certain: bool,
    pub place: Place,
    pub at: Location,
}

pub enum Place {
    /// By its name without the prefix.
    Variable(String),
    /// By the path that it is first written to.
    File(NodePath),
    Runcmd,
    Checks,
    /// Where the agent cannot put it, with the rest of a sentence that says so.
    OutOfReach(String),
}

struct Secret {
    what: String,
    is_certain: bool,
}

struct Known<'a> {
    variable: &'a str,
    value: &'a str,
    what: String,
}

struct Survey<'a> {
    parsed: &'a Parsed,
    platform: Platform,
    known: Vec<Known<'a>>,
    /// Each variable's name, with a place where it was filled in.
    uses: HashSet<(&'a str, &'a Location)>,
    sightings: Vec<Sighting>,
}

pub fn of(parsed: &Parsed, platform: Platform) -> Vec<Sighting> {
    let mut known = Vec::new();
    for (name, variable) in parsed.node.environment.iter() {
        let what = match &variable.secret {
            Some(secret) => format!("the secret `{secret}`"),
            None if variable.is_secret(name) => format!("the value of {PREFIX}{name}"),
            None => continue,
        };
        known.push(Known { variable: name, value: &variable.value, what });
    }
    let uses = parsed.history.filled_secrets.iter().chain(&parsed.history.secrets_in_files);
    let uses = uses.map(|used| (used.value.as_str(), &used.at)).collect();
    let mut survey = Survey { parsed, platform, known, uses, sightings: Vec::new() };
    survey.variables();
    survey.files();
    survey.settings();
    survey.passwords();
    survey.sightings
}

impl Survey<'_> {
    fn add(&mut self, Secret { what, is_certain }: Secret, place: Place, at: &Location) {
        self.sightings.push(Sighting { what, is_certain, place, at: at.start() });
    }

    /// `at` is the place of the value, or of the file that has this text.
    fn secret_in(&self, text: &str, at: &Location) -> Option<Secret> {
        let is_there = |known: &&Known<'_>| {
            self.uses.contains(&(known.variable, at))
                || (known.value.len() >= SHORTEST_RECOGNISED && text.contains(known.value))
        };
        if let Some(known) = self.known.iter().find(is_there) {
            return Some(Secret { what: known.what.clone(), is_certain: true });
        }
        has_private_key(text).then(|| Secret { what: "a private key".to_owned(), is_certain: true })
    }

    fn variables(&mut self) {
        let node = &self.parsed.node;
        let bootcmd = node.commands.bootcmd.as_ref();
        let in_bootcmd = bootcmd.map(|list| self.words_of(list)).unwrap_or_default();
        for Known { variable: name, what, .. } in &self.known {
            let Some(variable) = node.environment.get(name) else { continue };
            let mut add = |place, at: &Location| {
                let (what, at) = (what.clone(), at.start());
                self.sightings.push(Sighting { what, is_certain: true, place, at });
            };
            // Elsewhere, `bootcmd` is a step, and shares the variables of the others.
            let is_needed_early = match self.platform {
                Platform::CloudInit => variable.for_bootcmd != Names::NONE,
                _ => in_bootcmd.names_of(name) != Names::NONE,
            };
            if let Some(list) = bootcmd.filter(|_| is_needed_early) {
                add(Place::OutOfReach(early::key("bootcmd")), &list.at);
            } else if variable.for_steps != Names::NONE {
                add(Place::Variable((*name).to_owned()), &variable.at);
            }
        }
    }

    /// Those of the commands, and of the files that they name.
    fn words_of(&self, list: &CommandList) -> Words {
        let mut text: String =
            list.entries.iter().map(|entry| format!("{}\n", entry.text)).collect();
        for file in self.parsed.node.files.iter().filter(|file| list.mentions(file.path.as_str())) {
            text += &format!("{}\n", String::from_utf8_lossy(&file.content));
        }
        Words::of(&text)
    }

    fn files(&mut self) {
        let Parsed { node, settings, .. } = self.parsed;
        // All writes to one path are sealed together, since their order matters.
        let paths_where = |test: fn(&File) -> bool| -> HashSet<&NodePath> {
            node.files.iter().filter(|file| test(file)).map(|file| &file.path).collect()
        };
        let downloaded = paths_where(|file| file.download.is_some());
        let filled_in = paths_where(|file| has_token(&file.content));
        for file in &node.files {
            let Some(secret) = self.secret_in_file(file) else { continue };
            let is_in_path = |known: &Known<'_>| {
                known.value.len() >= SHORTEST_RECOGNISED && file.path.as_str().contains(known.value)
            };
            let obstacle = if self.known.iter().any(is_in_path) {
                Some("the path of a file, which the Plan has to name".to_owned())
            } else if downloaded.contains(&file.path) {
                Some(format!("{}, whose `source` is fetched before the agent runs", file.path))
            } else if filled_in.contains(&file.path) {
                Some(format!("{}, which {FILLED_IN_LATER}", file.path))
            } else {
                early::file(&file.path, node, settings)
            };
            let place =
                obstacle.map_or(Place::File(file.written_path().clone()), Place::OutOfReach);
            self.add(secret, place, &file.at);
        }
        if let Some(file) = &node.network_config {
            let text = String::from_utf8_lossy(&file.bytes);
            if let Some(secret) = self.secret_in(&text, &file.at).or_else(|| by_form(&text)) {
                self.add(secret, Place::OutOfReach(early::key("network-config")), &file.at);
            }
        }
    }

    fn secret_in_file(&self, file: &File) -> Option<Secret> {
        let mut text = format!("{}\n{}", file.path, String::from_utf8_lossy(&file.content));
        if let Some(download) = &file.download {
            visit_texts(&download.as_written, &mut |part, _| text += &format!("\n{part}"));
        }
        // A sealed file is written later, which could change what an ordinary file of settings does.
        let may_wait = file.runs() || file.mode.bits() & OTHERS_MAY_READ == 0;
        self.secret_in(&text, &file.at).or_else(|| may_wait.then(|| by_form(&text)).flatten())
    }

    fn settings(&mut self) {
        let Parsed { node, settings, .. } = self.parsed;
        let runcmd = node.commands.runcmd.iter().flat_map(|list| &list.entries);
        let has_late_values = runcmd.into_iter().any(|entry| has_token(entry.text.as_bytes()));
        for (key, value) in settings.merged.iter() {
            let key = key.spelling().unwrap_or_default();
            let value = if key == own::KEY { value.get("checks") } else { Some(value) };
            for (secret, at) in value.map(|value| self.secrets_in_value(value)).unwrap_or_default()
            {
                let place = match key {
                    "runcmd" if has_late_values => {
                        Place::OutOfReach(format!("`runcmd`, which {FILLED_IN_LATER}"))
                    }
                    "runcmd" => Place::Runcmd,
                    own::KEY => Place::Checks,
                    _ => Place::OutOfReach(early::key(key)),
                };
                self.add(secret, place, &at);
            }
        }
        // A flag and its value are two strings of a command that is a list.
        for entry in node.commands.runcmd.iter().flat_map(|list| &list.entries) {
            if let Some(secret) = by_form(&entry.shown()).filter(|_| !has_late_values) {
                self.add(secret, Place::Runcmd, &entry.at);
            }
        }
    }

    fn secrets_in_value(&self, value: &Yaml) -> Vec<(Secret, Location)> {
        let mut secrets = Vec::new();
        visit_texts(value, &mut |text, at| {
            if let Some(secret) = self.secret_in(text, at).or_else(|| by_form(text)) {
                secrets.push((secret, at.clone()));
            }
        });
        secrets
    }

    fn passwords(&mut self) {
        let node = &self.parsed.node;
        let of_users = node.users.declared().filter_map(|user| user.password.given.as_ref());
        let mut passwords: Vec<_> = of_users.map(|given| (&given.password, &given.at)).collect();
        passwords
            .extend(node.passwords.changes.iter().map(|change| (&change.password, &change.at)));
        for (password, at) in passwords {
            let is_seen =
                self.sightings.iter().any(|seen| seen.is_certain && seen.at == at.start());
            if matches!(password, Password::Plain(_)) && !is_seen {
                let secret = Secret { what: "a password".to_owned(), is_certain: true };
                let place = "an account, which is set up before the agent runs".to_owned();
                self.add(secret, Place::OutOfReach(place), at);
            }
        }
    }
}

fn by_form(text: &str) -> Option<Secret> {
    let mut lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let what = "what looks like a password, its hash or a token";
    lines
        .any(|line| !secret_forms::find(line).is_empty())
        .then(|| Secret { what: what.to_owned(), is_certain: false })
}
