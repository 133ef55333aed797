//! A script that a command hands to another shell, as in `sh -c '…'`, `su - ann -c "…"` or `bash <<END`.

use super::calls::{base_name, is_script_flag, is_shell};
use super::parse::with_tree;
use super::places::Places;
use super::tree::words;
use brush_parser::ast::{AndOrList, Command, CommandPrefixOrSuffixItem as Item, IoRedirect};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Single,
    Double,
    HereDocument { expands: bool },
}

impl Quoting {
    pub const ALL: [Self; 4] = [
        Self::Single,
        Self::Double,
        Self::HereDocument { expands: true },
        Self::HereDocument { expands: false },
    ];

    /// How `text` is written so that the inner shell gets it as it is.
    pub fn escape(self, text: &str) -> String {
        match self {
            Self::Single => text.replace('\'', r"'\''"),
            Self::Double => text.replace('"', "\\\"").replace('$', "\\$"),
            Self::HereDocument { expands: true } => text.replace('$', "\\$"),
            Self::HereDocument { expands: false } => text.to_owned(),
        }
    }
}

pub struct Inner<'a> {
    text: String,
    /// The same as it stands in the outer text, at `start`.
    written: &'a str,
    start: usize,
    pub quoting: Quoting,
    /// If not, it may be unable to read our script, or to write our notes.
    pub is_own_user: bool,
}

pub fn script<'a>(command: &'a Command, places: &Places<'a>) -> Option<Inner<'a>> {
    let Command::Simple(simple) = command else { return None };
    let words = words(simple);
    let first = base_name(words.first()?);
    let starts_a_shell = is_shell(first)
        || ["su", "runuser"].contains(&first)
        || (first == "sudo" && words.iter().any(|word| is_shell(word) || word == "su"));
    if !starts_a_shell {
        return None;
    }
    let (is_own_user, mut follows_flag) = (is_shell(first), false);
    for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
        match item {
            Item::Word(word) if follows_flag => {
                let whole = places.written(word)?;
                let (quoting, written) = match whole.strip_prefix('\'') {
                    Some(rest) => (Quoting::Single, rest),
                    None => (Quoting::Double, whole.strip_prefix('"')?),
                };
                let (text, start) =
                    (brush_parser::unquote_str(whole) + "\n", places.word(word)? + 1);
                return Some(Inner { text, written, start, quoting, is_own_user });
            }
            Item::Word(word) => {
                follows_flag = is_script_flag(&brush_parser::unquote_str(&word.value));
            }
            // With the name of a file, the shell would read that, and this would be its input.
            Item::IoRedirect(IoRedirect::HereDocument(_, document))
                if words
                    .last()
                    .is_some_and(|last| !last.contains(['/', '.']) || is_shell(last)) =>
            {
                let written = document.doc.value.as_str();
                let start = places.find_after(simple.word_or_name.as_ref()?, written)?;
                let quoting = Quoting::HereDocument { expands: document.requires_expansion };
                return Some(Inner {
                    text: written.to_owned(),
                    written,
                    start,
                    quoting,
                    is_own_user,
                });
            }
            _ => {}
        }
    }
    None
}

impl Inner<'_> {
    /// Gives `work` the script's commands, if it can be read.
    pub fn with_lists<T: Send>(
        &self,
        work: impl FnOnce(&[&AndOrList], &Places<'_>) -> T + Send,
    ) -> Option<T> {
        with_tree(&self.text, |program, tokens| {
            let items = program.complete_commands.iter().flat_map(|list| &list.0);
            let lists: Vec<&AndOrList> = items.map(|item| &item.0).collect();
            work(&lists, &Places::new(&self.text, tokens))
        })
    }

    /// `None` if an escape comes before the place, which is then another in the outer text.
    pub fn outer_offset(&self, offset: usize) -> Option<usize> {
        (self.written.get(..offset)? == self.text.get(..offset)?).then_some(self.start + offset)
    }

    pub fn reads_a_status(&self) -> bool {
        self.text.contains("$?")
    }
}
