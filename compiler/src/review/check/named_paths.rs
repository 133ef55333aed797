//! The files and directories that a config's commands and scripts name. A config may have thousands of
//! files and of commands, so the commands are read once, and not for each file.

use super::scripts::script_files;
use crate::model::Node;
use std::cell::OnceCell;
use std::collections::HashSet;

/// Encoded data looks like one very deep path, each of whose directories would be kept.
const DEEPEST: usize = 16;

pub struct NamedPaths<'a> {
    node: &'a Node,
    names: OnceCell<HashSet<String>>,
}

impl<'a> NamedPaths<'a> {
    pub fn of(node: &'a Node) -> Self {
        Self { node, names: OnceCell::new() }
    }

    /// Takes a file's name, or the path of a file or a directory.
    pub fn has(&self, name: &str) -> bool {
        let names = self.names.get_or_init(|| {
            let mut names = HashSet::new();
            for command in self.node.commands.lists().flat_map(|list| &list.entries) {
                names.extend(names_in(&command.shown()).into_iter().map(str::to_owned));
            }
            for file in script_files(self.node) {
                let text = String::from_utf8_lossy(&file.content);
                names.extend(names_in(&text).into_iter().map(str::to_owned));
            }
            names
        });
        words(name).all(|word| names.contains(word))
    }
}

/// For `cp /etc/app/*.conf b`, these include `/etc`, `/etc/app/*`, `app`, `*.conf` and `b`.
pub fn names_in(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for word in words(text) {
        names.push(word);
        names.extend(word.split('/'));
        let slashes = word.match_indices('/').take(DEEPEST);
        names.extend(slashes.filter_map(|(index, _)| word.get(..index)));
        names.extend(word.find("/*").and_then(|index| word.get(..index + 2)));
    }
    names
}

/// The runs of characters that could be a path.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"._-@+/*".contains(c));
    words.filter(|word| !word.is_empty())
}
