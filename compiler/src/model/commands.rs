//! `bootcmd`, `runcmd` and `final_message`.

use super::problems::Problems;
use super::shape::Quirk::{Argument as IsArgument, Command as IsCommand};
use super::shape::Shape::{self, Either, List, Nothing, Text, With};
use super::shape::filled;
use crate::shell::{self, Call, Entries};
use pilotlight_source::diagnostic::Diagnostic;
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::{Value, Yaml};
use std::cell::OnceCell;
use std::collections::HashSet;

const WORDS: Shape = List(&With(IsArgument, &Text));
pub const BOOTCMD: Shape = filled(&List(&With(IsCommand, &Either(&[Text, WORDS]))));
pub const RUNCMD: Shape = filled(&List(&With(IsCommand, &Either(&[Text, WORDS, Nothing]))));

pub struct Commands {
    pub bootcmd: Option<CommandList>,
    pub runcmd: Option<CommandList>,
    pub final_message: Option<Located<String>>,
}

pub struct CommandList {
    /// `bootcmd` or `runcmd`.
    pub key: &'static str,
    /// Without the empty ones.
    pub entries: Vec<Command>,
    pub at: Location,
    /// A plain build for cloud-init seldom needs the shell to be parsed.
    syntax: OnceCell<Entries>,
}

pub struct Command {
    /// Its place in the list, from 1.
    pub number: usize,
    /// As cloud-init writes it into its script: a string as it is, and each word of a list quoted.
    pub text: String,
    /// If it was written as a list.
    pub words: Option<Vec<Word>>,
    pub at: Location,
}

/// A word of a command that was written as a list.
pub enum Word {
    Text(String),
    /// YAML read `off` or `0755` as another type, which cloud-init turns into other text.
    Retyped {
        written: String,
        by_cloud_init: String,
        at: Location,
    },
    /// Null, a list or a map, which cloud-init passes as Python prints it.
    NotText(Diagnostic),
}

pub fn parse(top: &Fields<'_>, problems: &mut Problems) -> Commands {
    Commands {
        bootcmd: parse_list(top, "bootcmd", problems),
        runcmd: parse_list(top, "runcmd", problems),
        final_message: problems.text(top, "final_message"),
    }
}

/// One bad entry makes cloud-init drop the whole list, and our own entries with it.
fn parse_list(top: &Fields<'_>, key: &'static str, problems: &mut Problems) -> Option<CommandList> {
    let list = top.get(key)?;
    let mut entries = Vec::new();
    for (index, entry) in fields::list(list, key, &mut problems.fatal).iter().enumerate() {
        if !entry.is_null() {
            entries.extend(problems.fatal.take(Command::parse(entry, key, index + 1)));
        }
    }
    Some(CommandList { key, entries, at: list.at.clone(), syntax: OnceCell::new() })
}

impl Commands {
    pub fn lists(&self) -> impl Iterator<Item = &CommandList> {
        self.bootcmd.iter().chain(&self.runcmd)
    }

    /// What `bootcmd` adds is there before cloud-init makes any user or writes any file.
    pub fn accounts_added_early(&self) -> HashSet<&str> {
        added_accounts(self.bootcmd.iter().flat_map(|list| list.syntax().calls()))
    }

    /// The same without the groups.
    pub fn users_added_early(&self) -> HashSet<&str> {
        let calls = self.bootcmd.iter().flat_map(|list| list.syntax().calls());
        let adds_user = |word: &str| word.contains("useradd") || word.contains("adduser");
        added_accounts(calls.filter(|call| call.words().any(adds_user)))
    }
}

/// The words that are given to programs such as `useradd`, among which are the accounts' names.
pub fn added_accounts<'a>(calls: impl Iterator<Item = &'a Call>) -> HashSet<&'a str> {
    let mut words = HashSet::new();
    for call in calls {
        // The program may be an argument itself, as of `cloud-init-per`.
        if call.words().any(|word| word.contains("add")) {
            words.extend(call.words().flat_map(str::split_whitespace));
        }
    }
    words
}

impl CommandList {
    /// Its `list` goes with `entries`, one for one.
    pub fn syntax(&self) -> &Entries {
        self.syntax.get_or_init(|| {
            let texts: Vec<&str> = self.entries.iter().map(|entry| entry.text.as_str()).collect();
            Entries::parse(&texts)
        })
    }

    pub fn with_syntax(&self) -> impl Iterator<Item = (&Command, &shell::Entry)> {
        self.entries.iter().zip(&self.syntax().list)
    }

    /// All entries as one script, with a line break after each.
    pub fn text(&self) -> String {
        self.entries.iter().map(|entry| format!("{}\n", entry.text)).collect()
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.entries.iter().any(|entry| entry.text.contains(word))
    }
}

impl Command {
    pub fn parse(entry: &Yaml, key: &str, number: usize) -> Result<Self, Diagnostic> {
        let at = entry.at.clone();
        match &entry.value {
            Value::Text(text) => Ok(Self { number, text: text.clone(), words: None, at }),
            Value::List(items) => {
                let words: Vec<Word> = items.iter().map(|item| Word::parse(item, key)).collect();
                let quoted: Vec<String> =
                    words.iter().filter_map(Word::written).map(shell::always_quote).collect();
                Ok(Self { number, text: quoted.join(" "), words: Some(words), at })
            }
            _ => {
                let expected = "a string or a list; quote a command that contains `: `";
                Err(Diagnostic::wrong_type(entry, &format!("{key} entry"), expected))
            }
        }
    }

    /// With no more quotes than it needs.
    pub fn shown(&self) -> String {
        match &self.words {
            Some(words) => shell::join(words.iter().filter_map(Word::written)),
            None => self.text.clone(),
        }
    }
}

impl Word {
    fn parse(word: &Yaml, key: &str) -> Self {
        let Some(written) = word.spelling().map(str::to_owned) else {
            return Self::NotText(Diagnostic::wrong_type(
                word,
                &format!("{key} argument"),
                "a string",
            ));
        };
        let by_cloud_init = match word.value {
            Value::Bool(true) => "True".to_owned(),
            Value::Bool(false) => "False".to_owned(),
            Value::Int(number) => number.to_string(),
            _ => return Self::Text(written),
        };
        if by_cloud_init == written {
            return Self::Text(written);
        }
        Self::Retyped { written, by_cloud_init, at: word.at.clone() }
    }

    pub fn written(&self) -> Option<&str> {
        match self {
            Self::Text(written) | Self::Retyped { written, .. } => Some(written),
            Self::NotText(_) => None,
        }
    }
}
