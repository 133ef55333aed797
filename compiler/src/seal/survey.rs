//! Finds where a node has secrets, and whether the agent could bring each of them later.

use super::early;
use super::secret::Secret;
use crate::input::Words;
use crate::model::commands::CommandList;
use crate::model::document::visit_texts;
use crate::model::environment::{Names, PREFIX};
use crate::model::passwords::Password;
use crate::model::template::has_token;
use crate::model::{File, Parsed, Platform, own};
use pilotlight_protocol::file::NodePath;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Value, Yaml};
use pilotlight_system::redact::SHORTEST_SECRET;
use pilotlight_system::secret_forms::has_private_key;
use std::collections::HashSet;

/// A shorter value may stand in any text by chance.
const SHORTEST_RECOGNISED: usize = 8;
const OTHERS_MAY_READ: u32 = 0o004;
const FILES_OF_CREDENTIALS: [&str; 4] =
    ["/.netrc", "/.pgpass", "/.git-credentials", "/.docker/config.json"];
const FILLED_IN_LATER: &str = "has values that are filled in before the agent runs";

/// A secret, and where the node has it.
pub struct Occurrence {
    pub secret: Secret,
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

struct KnownValue<'a> {
    /// `None` if only the build's own environment has it.
    variable: Option<&'a str>,
    value: &'a str,
    secret: Secret,
}

struct Survey<'a> {
    parsed: &'a Parsed,
    platform: Platform,
    known: Vec<KnownValue<'a>>,
    /// Each variable's name, with a place where it was filled in.
    uses: HashSet<(&'a str, &'a Location)>,
    occurrences: Vec<Occurrence>,
}

pub fn of(parsed: &Parsed, platform: Platform) -> Vec<Occurrence> {
    let uses = parsed.history.filled_secrets.iter().chain(&parsed.history.secrets_in_files);
    let uses = uses.map(|used| (used.value.as_str(), &used.at)).collect();
    let mut survey =
        Survey { parsed, platform, known: known(parsed), uses, occurrences: Vec::new() };
    survey.variables();
    survey.files();
    survey.settings();
    survey.passwords();
    survey.occurrences
}

fn known(parsed: &Parsed) -> Vec<KnownValue<'_>> {
    let (mut known, mut others) = (Vec::new(), Vec::new());
    for (name, variable) in parsed.node.environment.iter() {
        let what = match &variable.secret {
            Some(secret) => format!("the secret `{secret}`"),
            None => format!("the value of {PREFIX}{name}"),
        };
        let list = if variable.is_secret(name) { &mut known } else { &mut others };
        list.push(KnownValue {
            variable: Some(name),
            value: &variable.value,
            secret: Secret::Certain(what),
        });
    }
    for (name, value) in &parsed.history.outside_secrets {
        known.push(KnownValue {
            variable: None,
            value,
            secret: Secret::Certain(format!("the value of {name}")),
        });
    }
    others.retain(|other| known.iter().any(|known| known.occurs_in(other.value)));
    known.extend(others);
    known
}

impl KnownValue<'_> {
    fn occurs_in(&self, text: &str) -> bool {
        self.value.len() >= SHORTEST_RECOGNISED && text.contains(self.value)
    }
}

impl Survey<'_> {
    fn add(&mut self, secret: Secret, place: Place, at: &Location) {
        self.occurrences.push(Occurrence { secret, place, at: at.start() });
    }

    /// `at` is the place of the value, or of the file that has this text.
    fn certain_in(&self, text: &str, at: &Location) -> Option<Secret> {
        let was_filled_in = |known: &&KnownValue<'_>| {
            known.variable.is_some_and(|name| self.uses.contains(&(name, at)))
        };
        let filled_in = self.known.iter().find(was_filled_in).map(|known| known.secret.clone());
        filled_in
            .or_else(|| has_private_key(text).then(|| Secret::Certain("a private key".to_owned())))
    }

    fn variables(&mut self) {
        let node = &self.parsed.node;
        let bootcmd = node.commands.bootcmd.as_ref();
        let in_bootcmd = bootcmd.map(|list| self.words_of(list)).unwrap_or_default();
        for known in &self.known {
            let Some((name, variable)) =
                known.variable.and_then(|name| node.environment.entry(name))
            else {
                continue;
            };
            let mut add = |place, at: &Location| {
                self.occurrences.push(Occurrence {
                    secret: known.secret.clone(),
                    place,
                    at: at.start(),
                });
            };
            // Elsewhere, `bootcmd` is a step, and shares the variables of the others.
            let is_needed_early = match self.platform {
                Platform::CloudInit => variable.for_bootcmd != Names::NONE,
                _ => in_bootcmd.names_of(name) != Names::NONE,
            };
            if let Some(list) = bootcmd.filter(|_| is_needed_early) {
                add(Place::OutOfReach(early::key("bootcmd")), &list.at);
            } else if variable.for_steps != Names::NONE {
                add(Place::Variable(name.to_owned()), &variable.at);
            }
        }
    }

    /// Those of the commands, and of the files that they name.
    fn words_of(&self, list: &CommandList) -> Words {
        let mut text = list.text();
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
        let replaced = paths_where(|file| !file.append);
        for file in &node.files {
            let Some(secret) = self.secret_in_file(file) else { continue };
            let path = &file.path;
            let obstacle = if self.known.iter().any(|known| known.occurs_in(path.as_str())) {
                Some("the path of a file, which the Plan has to name".to_owned())
            } else if downloaded.contains(path) {
                Some(format!("{path}, whose `source` is fetched before the agent runs"))
            } else if filled_in.contains(path) {
                Some(format!("{path}, which {FILLED_IN_LATER}"))
            } else {
                early::file(path, replaced.contains(path), node, settings)
            };
            let place =
                obstacle.map_or(Place::File(file.written_path().clone()), Place::OutOfReach);
            self.add(secret, place, &file.at);
        }
        if let Some(file) = &node.network_config
            && let Some(secret) =
                self.secret_in_text(&String::from_utf8_lossy(&file.bytes), &file.at)
        {
            self.add(secret, Place::OutOfReach(early::key("network-config")), &file.at);
        }
    }

    fn secret_in_file(&self, file: &File) -> Option<Secret> {
        let mut text = format!("{}\n{}", file.path, String::from_utf8_lossy(&file.content));
        if let Some(download) = &file.download {
            visit_named(&download.as_written, "source", &mut |line, _| {
                text += &format!("\n{line}")
            });
        }
        // netplan and sudo ask for such a mode, whatever their files hold.
        let is_private = file.mode.bits() & OTHERS_MAY_READ == 0
            && !file.is_netplan()
            && !file.path.is_within("/etc/sudoers.d");
        let has_credentials =
            FILES_OF_CREDENTIALS.iter().any(|end| file.path.as_str().ends_with(end));
        self.secret_in_text(&text, &file.at)
            .or(has_credentials.then_some(Secret::Likely))
            .or(is_private.then_some(Secret::PrivateFile))
    }

    /// envsubst and local scripts leave no record of what they have put into a file, so its text has to tell.
    fn secret_in_text(&self, text: &str, at: &Location) -> Option<Secret> {
        let by_value = || {
            self.known.iter().find(|known| known.occurs_in(text)).map(|known| known.secret.clone())
        };
        let has_short_value = |known: &KnownValue<'_>| {
            known.value.len() >= SHORTEST_SECRET && text.contains(known.value)
        };
        self.certain_in(text, at)
            .or_else(by_value)
            .or_else(|| self.known.iter().any(has_short_value).then_some(Secret::Likely))
            .or_else(|| Secret::by_form(text))
    }

    fn settings(&mut self) {
        let Parsed { node, settings, .. } = self.parsed;
        let mut runcmd = node.commands.runcmd.iter().flat_map(|list| &list.entries);
        let has_late_values = runcmd.any(|entry| has_token(entry.text.as_bytes()));
        let place = |key: &str| match key {
            "runcmd" if has_late_values => {
                Place::OutOfReach(format!("`runcmd`, which {FILLED_IN_LATER}"))
            }
            "runcmd" => Place::Runcmd,
            own::KEY => Place::Checks,
            _ => Place::OutOfReach(early::key(key)),
        };
        for (key, value) in settings.merged.iter() {
            let key = key.spelling().unwrap_or_default();
            let Some(value) = (if key == own::KEY { value.get("checks") } else { Some(value) })
            else {
                continue;
            };
            let mut places = HashSet::new();
            visit_texts(value, &mut |text, at| {
                if let Some(secret) = self.certain_in(text, at) {
                    places.insert(at.clone());
                    self.add(secret, place(key), at);
                }
            });
            visit_named(value, key, &mut |line, at| {
                let is_a_word = |known: &KnownValue<'_>| {
                    known.occurs_in(line)
                        && line
                            .split(|c: char| c.is_whitespace() || "=:'\"".contains(c))
                            .any(|word| word == known.value)
                };
                let secret = self.known.iter().any(is_a_word).then_some(Secret::Likely);
                if let Some(secret) =
                    secret.or_else(|| Secret::by_form(line)).filter(|_| !places.contains(at))
                {
                    self.add(secret, place(key), at);
                }
            });
        }
        // A flag and its value are two strings of a command that is a list.
        for list in node.commands.lists() {
            for entry in list.entries.iter().filter(|entry| entry.words.is_some()) {
                if let Some(secret) = Secret::by_form(&entry.shown()) {
                    self.add(secret, place(list.key), &entry.at);
                }
            }
        }
    }

    fn passwords(&mut self) {
        let node = &self.parsed.node;
        let of_users = node.users.declared().filter_map(|user| user.password.given.as_ref());
        let mut passwords: Vec<_> = of_users.map(|given| (&given.password, &given.at)).collect();
        passwords
            .extend(node.passwords.changes.iter().map(|change| (&change.password, &change.at)));
        for (_, at) in
            passwords.into_iter().filter(|(password, _)| matches!(password, Password::Plain(_)))
        {
            let is_certain = |seen: &Occurrence| matches!(seen.secret, Secret::Certain(_));
            self.occurrences.retain(|seen| seen.at != at.start() || is_certain(seen));
            if self.occurrences.iter().all(|seen| seen.at != at.start()) {
                let place = "an account, which is set up before the agent runs".to_owned();
                self.add(Secret::Certain("a password".to_owned()), Place::OutOfReach(place), at);
            }
        }
    }
}

/// Calls `visit` with each string after the name of its field, which may be all that shows it to be a secret.
fn visit_named(yaml: &Yaml, name: &str, visit: &mut dyn FnMut(&str, &Location)) {
    match &yaml.value {
        Value::Text(text) => visit(&format!("{name}: {text}"), &yaml.at),
        Value::List(items) => {
            for item in items {
                visit_named(item, "", visit);
            }
        }
        Value::Map(map) => {
            for (key, value) in map.iter() {
                visit_named(value, key.spelling().unwrap_or_default(), visit);
            }
        }
        _ => {}
    }
}
