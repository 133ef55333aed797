//! Decides which variables and secrets reach the node.

use super::fill::{script_among, unset};
use crate::input::directory::NOT_RUN;
use crate::model::document::visit_texts;
use crate::model::environment::{Environment, HeldSecret, Names, PREFIX};
use crate::model::own::{self, Edition};
use crate::model::{Document, File, Platform};
use pilotlight_source::diagnostic::Diagnostics;
use pilotlight_source::fields;
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::Yaml;
use std::collections::HashSet;

/// A file that was made from a secret is masked line by line, so a large one would be a burden.
const LARGEST_MASKED_FILE: usize = 16 * 1024;

/// The words of commands and scripts that could be the names of variables.
#[derive(Default)]
pub struct Words(HashSet<String>);

impl Words {
    /// A word that is being assigned to, or stands on a line of comment, is no use of a variable.
    pub fn of(text: &str) -> Self {
        let mut words = Self::default();
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            let mut follows_dollar = false;
            for piece in line.split_inclusive(|c: char| !is_name(c)) {
                let word = piece.trim_end_matches(|c: char| !is_name(c));
                if !word.is_empty() && (follows_dollar || !piece.ends_with('=')) {
                    words.0.insert(word.to_owned());
                }
                follows_dollar = piece.ends_with('$') || (follows_dollar && piece == "{");
            }
        }
        words
    }

    pub fn names_of(&self, variable: &str) -> Names {
        Names {
            bare: self.0.contains(variable),
            prefixed: self.0.contains(&format!("{PREFIX}{variable}")),
        }
    }
}

fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Edition 1 sends every variable but the secrets, whether or not anything names it.
pub fn choose(document: &mut Document, platform: Platform, found: &mut Diagnostics) {
    let sends_all = document.history.edition == Edition::First;
    if sends_all && document.environment.secret_values().next().is_none() {
        return;
    }
    let (mut in_steps, mut in_bootcmd) = (Words::default(), Words::default());
    let mut read = |text: &str, at: &Location, words: &mut Words| {
        if !sends_all {
            refuse_unset(text, at, &document.environment, found);
        }
        words.0.extend(Words::of(text).0);
    };
    for key in ["bootcmd", "runcmd", own::KEY] {
        let words = if key == "bootcmd" && platform == Platform::CloudInit {
            &mut in_bootcmd
        } else {
            &mut in_steps
        };
        for command in commands_of(key, document) {
            let parts = fields::one_or_many(command);
            let shell = if command.as_list().is_some() { script_among(parts) } else { Some(0) };
            for (index, part) in parts.iter().enumerate() {
                let text = part.as_str().unwrap_or_default();
                if Some(index) == shell {
                    read(text, &part.at, words);
                } else {
                    // As in `[docker, run, -e, TOKEN]`.
                    words.0.extend(Words::of(text).0);
                }
            }
        }
    }
    // A command may fill any file in on the node.
    let has_templates = in_steps.0.contains("envsubst");
    for file in document.files.iter().filter(|file| has_templates || is_script(file)) {
        let Ok(text) = str::from_utf8(&file.content) else { continue };
        let mut words = Words::default();
        if file.runs() {
            read(text, file.text_at(), &mut words);
        } else {
            words = Words::of(text);
        }
        // Where the value has been filled in, its name is the script's own variable.
        for name in secrets_of(file, &document.history.secrets_in_files) {
            if document.environment.get(name).is_some_and(|secret| text.contains(&secret.value)) {
                words.0.remove(name);
            }
        }
        in_steps.0.extend(words.0);
    }

    for (name, variable) in document.environment.iter_mut() {
        let (for_steps, for_bootcmd) = (in_steps.names_of(name), in_bootcmd.names_of(name));
        if variable.secret.is_some() {
            (variable.for_steps, variable.for_bootcmd) = (for_steps, for_bootcmd);
        } else if !sends_all {
            let is_sent = variable.is_listed || for_steps != Names::NONE;
            variable.for_steps = if is_sent { Names::BOTH } else { Names::NONE };
            variable.for_bootcmd = for_bootcmd;
        }
    }
    document.environment.held = held_secrets(document);
}

fn commands_of<'a>(key: &str, document: &'a Document) -> Vec<&'a Yaml> {
    let Some(value) = document.settings.get(key) else { return Vec::new() };
    if key != own::KEY {
        return fields::one_or_many(value).iter().collect();
    }
    let checks = value.get("checks").and_then(Yaml::as_list).unwrap_or_default();
    checks.iter().filter_map(|check| check.get("run")).collect()
}

fn is_script(file: &File) -> bool {
    file.runs() || file.content.starts_with(b"#!") || file.path.name().ends_with(".sh")
}

fn secrets_of<'a>(file: &'a File, uses: &'a [Located<String>]) -> impl Iterator<Item = &'a str> {
    uses.iter().filter(|used| used.at == file.at).map(|used| used.value.as_str())
}

/// Only a plain reference is refused. `${CLOUD_ENV_X:-default}` says that it may be unset.
fn refuse_unset(text: &str, at: &Location, environment: &Environment, found: &mut Diagnostics) {
    for (index, line) in
        text.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with('#'))
    {
        for (start, _) in line.match_indices(PREFIX) {
            let (before, rest) = line.split_at_checked(start).unwrap_or_default();
            let rest = rest.trim_start_matches(PREFIX);
            let (name, after) = rest
                .split_at_checked(rest.find(|c| !is_name(c)).unwrap_or(rest.len()))
                .unwrap_or_default();
            let is_plain =
                before.ends_with('$') || (before.ends_with("${") && after.starts_with('}'));
            let is_escaped = before.trim_end_matches('{').ends_with("\\$");
            // A value that was filled in may have such text too.
            let is_explained = || {
                text.contains(&format!("{PREFIX}{name}="))
                    || environment
                        .iter()
                        .any(|(_, variable)| variable.value.contains(&format!("{PREFIX}{name}")))
            };
            if is_plain && !is_escaped && environment.get(name).is_none() && !is_explained() {
                let place = at.within(&at.at(index + 1, before.chars().count()));
                let fix = format!("write `${{{PREFIX}{name}-}}` if it may be missing");
                return found.push(unset(name, &place, environment, &fix));
            }
        }
    }
}

fn held_secrets(document: &Document) -> Vec<HeldSecret> {
    let mut held = Vec::new();
    for (name, variable) in document.environment.iter() {
        let Some(secret) = &variable.secret else { continue };
        let mut is_held = variable.for_steps != Names::NONE || variable.for_bootcmd != Names::NONE;
        for (_, value) in document.settings.iter() {
            visit_texts(value, &mut |text, _| is_held |= text.contains(&variable.value));
        }
        let network = document.network_config.as_ref().map(|file| &file.at);
        let uses = &document.history.secrets_in_files;
        is_held |= uses.iter().any(|used| used.value == name && Some(&used.at) == network);
        for file in
            document.files.iter().filter(|file| secrets_of(file, uses).any(|used| used == name))
        {
            is_held = true;
            // It was decoded, or went through a local script.
            let text = String::from_utf8_lossy(&file.content);
            let is_derived = !text.contains(&variable.value) && !text.starts_with(NOT_RUN);
            if is_derived && text.len() <= LARGEST_MASKED_FILE {
                held.push(HeldSecret { name: secret.clone(), text: text.into_owned() });
            }
        }
        if is_held {
            held.push(HeldSecret { name: secret.clone(), text: variable.value.clone() });
        }
    }
    held
}
