//! Edition 2 fills `${CLOUD_ENV_X}` in within the strings of a cloud-config. That happens after parsing,
//! so no value can change the document's structure.

use super::is_stand_in;
use crate::input::Context;
use crate::input::directory::envsubst::reference;
use crate::input::texts::rewrite_texts;
use crate::limits;
use crate::model::environment::{Environment, PREFIX, Variable};
use crate::model::own;
use crate::shell;
use pilotlight_source::diagnostic::{Code, Diagnostic, nearest};
use pilotlight_source::fields::truth;
use pilotlight_source::files;
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::{Mapping, Value, Yaml};
use std::collections::BTreeSet;

/// The keys whose values do not end up in a file that every user can read.
#[rustfmt::skip]
const PRIVATE_KEYS: &[&str] = &[
    "chpasswd", "password", "users", "user", "ssh_keys", "random_seed", "wireguard", "phone_home", "ubuntu_pro",
    "ubuntu_advantage", "rh_subscription", "landscape",
];

pub struct Filler<'a, 'c> {
    environment: &'a Environment,
    context: &'a mut Context<'c>,
    /// The secret variables that have gone into the present file.
    secrets: BTreeSet<&'a str>,
}

impl<'a, 'c> Filler<'a, 'c> {
    pub fn new(environment: &'a Environment, context: &'a mut Context<'c>) -> Self {
        Self { environment, context, secrets: BTreeSet::new() }
    }

    pub fn settings(&mut self, settings: &mut Mapping) {
        for (key, mut value) in std::mem::take(settings).into_entries() {
            match (key.as_str().unwrap_or_default(), &mut value.value) {
                ("runcmd" | "bootcmd", Value::List(entries)) => {
                    for entry in entries {
                        self.command(entry);
                    }
                }
                ("write_files", Value::List(entries)) => {
                    for entry in entries {
                        self.file(entry);
                    }
                }
                (own::KEY, _) => self.value_without(&mut value, Some("run")),
                (name, _) => self.setting(name, &mut value),
            }
            settings.insert(key, value);
        }
    }

    fn setting(&mut self, key: &str, value: &mut Yaml) {
        self.secrets.clear();
        self.value(value);
        if !self.secrets.is_empty() && !PRIVATE_KEYS.contains(&key) {
            let message = format!(
                "`{key}` has a secret, and may put it into a file or a log that every user can read"
            );
            let fix = "put the secret into a file of its own, such as an EnvironmentFile or /etc/apt/auth.conf.d/NAME.conf";
            self.context.found.warning(Code::ReadableSecret, &value.at.start(), message, fix);
        }
    }

    /// A command that is a string is left to the shell. No shell expands the words of a list, unless
    /// one is the script of `sh -c`.
    fn command(&mut self, entry: &mut Yaml) {
        let Value::List(words) = &mut entry.value else { return };
        let script = script_among(words);
        let has = |wanted: &[&str]| {
            words.iter().filter_map(Yaml::as_str).any(|word| wanted.contains(&word))
        };
        let loses_variables = (has(&["sudo"]) && !has(&["-E", "--preserve-env"]))
            || (has(&["su", "runuser"]) && has(&["-", "-l", "--login"]));
        for (index, word) in words.iter_mut().enumerate() {
            if Some(index) != script {
                self.value(word);
            } else if loses_variables && word.as_str().is_some_and(|text| text.contains(PREFIX)) {
                let message = "this script is left to a shell that `sudo` or `su -` starts without our variables";
                let fix = "pass the variable as a further word, and use it as `$0`";
                self.context.found.warning(Code::UnfilledVariable, &word.at, message, fix);
            }
        }
    }

    fn file(&mut self, entry: &mut Yaml) {
        let at = entry.at.clone();
        let has_secrets = self.whole_file(entry, &at);
        let Value::Map(fields) = &mut entry.value else { return };
        if has_secrets && fields.get("permissions").is_none() {
            if fields.get("append").and_then(Yaml::spelling).and_then(truth) == Some(true) {
                let message = "this appends a secret, so the whole file gets mode 0600";
                self.context.found.warning(
                    Code::BadMode,
                    &at,
                    message,
                    "give it the `permissions` that the file needs",
                );
            }
            fields.set("permissions", Yaml::new("0600", &entry.at.start()));
        }
        // A stand-in does not decode.
        if fields.get("content").and_then(Yaml::as_str).is_some_and(|text| is_stand_in(text.trim()))
        {
            fields.remove("encoding");
        }
    }

    /// Returns whether the file has got a secret.
    pub fn whole_file(&mut self, value: &mut Yaml, at: &Location) -> bool {
        self.secrets.clear();
        let earlier = self.context.history.filled_secrets.len();
        self.value(value);
        for filled in self.context.history.filled_secrets.iter_mut().skip(earlier) {
            filled.at = at.clone();
        }
        for name in &self.secrets {
            self.context.history.secrets_in_files.push(Located::new(*name, at));
        }
        !self.secrets.is_empty()
    }

    fn value(&mut self, value: &mut Yaml) {
        self.value_without(value, None);
    }

    /// Leaves the fields named `kept` as they are.
    fn value_without(&mut self, value: &mut Yaml, kept: Option<&str>) {
        match &mut value.value {
            Value::Text(text) if text.contains(PREFIX) => *text = self.text(text, &value.at),
            Value::List(items) => {
                for item in items {
                    self.value_without(item, kept);
                }
            }
            Value::Map(map) => {
                for (mut key, mut value) in std::mem::take(map).into_entries() {
                    if kept.is_none() || key.as_str() != kept {
                        self.value(&mut key);
                        self.value_without(&mut value, kept);
                    }
                    if map.value_of(&key).is_some() {
                        let message =
                            "once it is filled in, this key is the same as an earlier one";
                        self.context.found.error(
                            Code::DuplicateKey,
                            &key.at,
                            message,
                            "change one of the two",
                        );
                    }
                    map.insert(key, value);
                }
            }
            _ => {}
        }
    }

    /// `$$` before a reference stands for a plain `$`.
    fn text(&mut self, text: &str, at: &Location) -> String {
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            filled += before;
            rest = after;
            if let Some(escaped) =
                after.strip_prefix('$').filter(|escaped| own_reference(escaped).is_some())
            {
                filled.push('$');
                rest = escaped;
            } else if let Some((name, following)) = own_reference(after)
                && let Some(variable) = self.variable(name, at)
            {
                filled += &variable.value;
                rest = following;
            } else {
                self.refuse_operator(after, at);
                filled.push('$');
            }
            if filled.len() > limits::FILE_BYTES {
                self.context.found.push(files::file_too_large(at));
                return String::new();
            }
        }
        filled += rest;
        let charged = self.context.disk.charge(filled.len(), at);
        self.context.found.take(charged).map(|()| filled).unwrap_or_default()
    }

    fn variable(&mut self, name: &str, at: &Location) -> Option<&'a Variable> {
        let Some((name, variable)) = self.environment.entry(name) else {
            self.context.found.push(unset(
                name,
                at,
                self.environment,
                "write `$$` for a `$` that is to stay",
            ));
            return None;
        };
        if variable.secret.is_some() {
            self.secrets.insert(name);
        }
        if variable.is_secret(name) {
            self.context.history.filled_secrets.push(Located::new(name, at));
        }
        if is_stand_in(&variable.value) {
            self.context.history.stand_ins.push(at.start());
        }
        Some(variable)
    }

    /// Such as `${CLOUD_ENV_X:-default}`, which would otherwise reach the node as it is.
    fn refuse_operator(&mut self, after_dollar: &str, at: &Location) {
        if after_dollar.strip_prefix('{').is_some_and(|rest| rest.starts_with(PREFIX))
            && own_reference(after_dollar).is_none()
        {
            let message =
                format!("only a plain `${{{PREFIX}NAME}}` is filled in, so this stays as it is");
            self.context.found.warning(
                Code::UnfilledVariable,
                at,
                message,
                "give the default in `pilotlight.vars`",
            );
        }
    }
}

/// The index of the word that follows `sh -c` or the like.
pub fn script_among(words: &[Yaml]) -> Option<usize> {
    let text = |word: &Yaml| word.as_str().unwrap_or_default().to_owned();
    let is_shell =
        |word: String| shell::is_shell(&word) || ["su", "runuser"].contains(&word.as_str());
    let is_flag = |word: String| shell::is_script_flag(&word);
    let shell = words.iter().map(text).position(is_shell)?;
    Some(shell + words.iter().skip(shell).map(text).position(is_flag)? + 1)
}

/// Makes a cloud-config of edition 1 mean the same in edition 2, where its references would be filled in.
pub fn escape(settings: &mut Mapping) {
    for (key, mut value) in std::mem::take(settings).into_entries() {
        match (key.as_str().unwrap_or_default(), &mut value.value) {
            ("runcmd" | "bootcmd", Value::List(entries)) => {
                for entry in entries {
                    let Value::List(words) = &mut entry.value else { continue };
                    let script = script_among(words);
                    for (_, word) in
                        words.iter_mut().enumerate().filter(|(index, _)| Some(*index) != script)
                    {
                        escape_value(word);
                    }
                }
            }
            (own::KEY, _) => {}
            _ => escape_value(&mut value),
        }
        settings.insert(key, value);
    }
}

fn escape_value(value: &mut Yaml) {
    rewrite_texts(value, &mut |text, _| escape_text(text));
}

fn escape_text(text: &str) -> String {
    let mut pieces = text.split('$');
    let mut escaped = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        escaped += if own_reference(piece).is_some() { "$$" } else { "$" };
        escaped += piece;
    }
    escaped
}

/// The name of the variable of ours that follows a `$`, without its prefix, and the text after it.
fn own_reference(after_dollar: &str) -> Option<(&str, &str)> {
    let (name, rest) = reference(after_dollar.as_bytes())?;
    Some((name.strip_prefix(PREFIX)?, after_dollar.get(after_dollar.len() - rest.len()..)?))
}

pub fn unset(name: &str, at: &Location, environment: &Environment, other_fix: &str) -> Diagnostic {
    let fix = match nearest(name, environment.iter().map(|(name, _)| name)) {
        Some(likely) => format!("did you mean {PREFIX}{likely}?"),
        None => format!("set `{name}` in `vars` or with --env, or {other_fix}"),
    };
    Diagnostic::error(Code::UnsetVariable, at, format!("{PREFIX}{name} is not set"), fix)
}
