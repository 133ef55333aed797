//! All the shell that a config has, for questions such as "does anything run chmod?".

use crate::image::CLOUD_INIT_SCRIPTS;
use crate::model::{File, Node, interpreter};
use crate::shell::{self, Call, Script};
use pilotlight_source::location::Location;
use std::cell::OnceCell;
use std::collections::HashSet;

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

pub fn script_files(node: &Node) -> impl Iterator<Item = &File> {
    node.files.iter().filter(|file| file.content.starts_with(b"#!") || file.execution.run)
}

/// The shell scripts that cloud-init, a step or a command runs and waits for, each with the place of
/// its text.
pub fn awaited_scripts(node: &Node) -> impl Iterator<Item = (Script, &Location)> {
    let calls = node.commands.lists().flat_map(|list| list.syntax().calls());
    let awaited: HashSet<&str> = calls
        .filter(|call| !call.context.is_in_background)
        .map(|call| call.program.as_str())
        .collect();
    node.files
        .iter()
        .filter(move |file| runs_by_itself(file) || awaited.contains(file.path.as_str()))
        .filter_map(|file| {
            let text = interpreter::shell_text(&file.content)?;
            Some((shell::parse(text), file.text_at()))
        })
}

/// Whether cloud-init or a step runs it, with no command of the author's.
pub fn runs_by_itself(file: &File) -> bool {
    file.runs() || file.path.is_within(CLOUD_INIT_SCRIPTS)
}

/// The author's line for a call in the shell text that stands at `text_at`.
pub fn place_of(call: &Call, text_at: &Location) -> Location {
    text_at.within(&text_at.at(call.line + 1, 1))
}
