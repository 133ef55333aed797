//! All the shell that a config has, for questions such as "does anything run chmod?".

use crate::model::document::Settings;
use crate::model::{File, Node, interpreter};
use crate::shell::{self, Call, Script};
use std::cell::OnceCell;

pub struct Scripts<'a> {
    node: &'a Node,
    files: OnceCell<Vec<Script>>,
}

impl<'a> Scripts<'a> {
    pub fn of(node: &'a Node) -> Self {
        Self { node, files: OnceCell::new() }
    }

    fn files(&self) -> &[Script] {
        self.files.get_or_init(|| {
            let texts =
                script_files(self.node).filter_map(|file| interpreter::shell_text(&file.content));
            texts.map(shell::parse).collect()
        })
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        let in_commands = self.node.commands.lists().flat_map(|list| list.syntax().calls());
        in_commands.chain(self.files().iter().flat_map(|script| &script.calls))
    }

    /// Some of the shell could not be read, so there may be other calls.
    pub fn has_gaps(&self) -> bool {
        self.node.commands.lists().any(|list| list.syntax().has_gaps)
            || self.files().iter().any(|script| script.has_gaps)
    }
}

/// Whether any command or script has one of these words, in whatever language and place.
pub fn mentions_any(node: &Node, words: &[&str]) -> bool {
    let has_word = |text: &str| words.iter().any(|word| text.contains(word));
    node.commands.lists().flat_map(|list| &list.entries).any(|command| has_word(&command.shown()))
        || script_files(node).any(|file| has_word(&String::from_utf8_lossy(&file.content)))
}

/// What the rest of a config says of the image that it is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Debian,
    Other,
    Unknown,
}

pub fn family(node: &Node, settings: &Settings) -> Family {
    let hints = |keys: &[&str], words: &[&str]| {
        keys.iter().any(|key| settings.written.get(key).is_some()) || mentions_any(node, words)
    };
    if hints(
        &["yum_repos", "zypper", "rh_subscription", "apk_repos"],
        &["dnf ", "yum ", "zypper ", "apk add"],
    ) {
        Family::Other
    } else if hints(&["apt", "apt_sources", "snap"], &["apt-get ", "apt install"]) {
        Family::Debian
    } else {
        Family::Unknown
    }
}

/// Google's images make accounts by themselves, and its container image makes users before files.
pub fn is_for_google(node: &Node) -> bool {
    let signs = [
        "docker-credential-gcr",
        "gcplogs",
        "gcr.io",
        "gcr-online",
        "google-",
        "metadata.google.internal",
    ];
    let has_sign = |file: &File| {
        str::from_utf8(&file.content).is_ok_and(|text| signs.iter().any(|sign| text.contains(sign)))
    };
    mentions_any(node, &signs) || node.files.iter().any(has_sign)
}

pub fn script_files(node: &Node) -> impl Iterator<Item = &File> {
    node.files.iter().filter(|file| file.content.starts_with(b"#!") || file.execution.run)
}
