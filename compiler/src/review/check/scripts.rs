//! All the shell that a config has, for questions such as "does anything run chmod?".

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

pub fn script_files(node: &Node) -> impl Iterator<Item = &File> {
    node.files.iter().filter(|file| file.content.starts_with(b"#!") || file.execution.run)
}
