//! Finds the downloads that a shell runs. A shell that gets nothing succeeds, and so hides their failure.

use super::calls::{base_name, is_script_flag, is_shell};
use super::inner::{self, Quoting};
use super::places::Places;
use super::tree::{pipelines, program, words};
use brush_parser::ast::{
    AndOr, AndOrList, Command, CommandPrefixOrSuffixItem as Item, Pipeline, SimpleCommand, Word,
};

pub const DOWNLOADERS: [&str; 2] = ["curl", "wget"];
const WRAPPERS: [&str; 3] = ["sudo", "env", "timeout"];

pub struct Download {
    pub start: usize,
    /// It stands in a script for another user's shell, with this quoting.
    pub for_another_user: Option<Quoting>,
}

/// Each such download, unless the author allows its failure with `|| true` or the like.
pub fn in_list(list: &AndOrList, places: &Places<'_>) -> Vec<Download> {
    let is_allowed = matches!(list.additional.last(), Some(AndOr::Or(last))
        if program(last).is_some_and(|name| ["true", ":", "echo"].contains(&name)));
    let (mut starts, mut downloads) = (Vec::new(), Vec::new());
    if !is_allowed {
        for pipeline in pipelines(list) {
            in_pipeline(pipeline, places, &mut starts);
            in_inner_scripts(pipeline, places, &mut downloads);
        }
    }
    downloads.extend(starts.into_iter().map(|start| Download { start, for_another_user: None }));
    downloads
}

/// `sh -c 'curl … | sh'`, `su -c` and a here-document for a shell.
fn in_inner_scripts(pipeline: &Pipeline, places: &Places<'_>, downloads: &mut Vec<Download>) {
    for script in pipeline.seq.iter().filter_map(|command| inner::script(command, places)) {
        let found = script.with_lists(|lists, inner| {
            lists.iter().flat_map(|list| in_list(list, inner)).collect::<Vec<_>>()
        });
        for download in found.into_iter().flatten().filter(|found| found.for_another_user.is_none())
        {
            if let Some(start) = script.outer_offset(download.start) {
                downloads.push(Download {
                    start,
                    for_another_user: (!script.is_own_user).then_some(script.quoting),
                });
            }
        }
    }
}

fn in_pipeline(pipeline: &Pipeline, places: &Places<'_>, starts: &mut Vec<usize>) {
    let mut download = None;
    for command in &pipeline.seq {
        let Command::Simple(simple) = command else { continue };
        let words = words(simple);
        let takes_text = words.iter().any(|word| is_script_flag(word));
        if runs(&words, |name| DOWNLOADERS.contains(&name)) {
            download = start(simple, places);
        } else if runs(&words, is_shell)
            || words.first().is_some_and(|first| ["eval", "source", "."].contains(&first.as_str()))
        {
            // In `sh -s -- -c a`, the `-c` is the script's own.
            if !takes_text || words.iter().any(|word| word == "-s") {
                starts.extend(download.take());
            }
            in_arguments(simple, places, starts);
        }
    }
}

/// `bash <(curl …)` and `sh -c "$(curl …)"`.
fn in_arguments(command: &SimpleCommand, places: &Places<'_>, starts: &mut Vec<usize>) {
    // Any later word is an argument of the script, and not the script.
    let is_option = |item: &&Item| matches!(item, Item::Word(word) if brush_parser::unquote_str(&word.value).starts_with('-') || is_shell(&word.value));
    match command.suffix.iter().flat_map(|suffix| &suffix.0).find(|item| !is_option(item)) {
        Some(Item::ProcessSubstitution(_, subshell)) => {
            if let Some(Command::Simple(first)) =
                subshell.list.0.first().and_then(|item| item.0.first.seq.first())
                && runs(&words(first), |name| DOWNLOADERS.contains(&name))
            {
                starts.extend(start(first, places));
            }
        }
        Some(Item::Word(word)) => starts.extend(in_word(word, places)),
        _ => {}
    }
}

fn in_word(word: &Word, places: &Places<'_>) -> Option<usize> {
    let (start, written) = (places.word(word)?, places.written(word)?);
    let inside = written.strip_prefix("\"$(")?.trim_start();
    DOWNLOADERS
        .contains(&inside.split_whitespace().next()?)
        .then_some(start + written.len() - inside.len())
}

fn start(command: &SimpleCommand, places: &Places<'_>) -> Option<usize> {
    places.word(command.word_or_name.as_ref()?)
}

fn runs(words: &[String], is_wanted: impl Fn(&str) -> bool) -> bool {
    let Some(first) = words.first().map(|first| base_name(first)) else { return false };
    is_wanted(first)
        || (WRAPPERS.contains(&first) && words.iter().any(|word| is_wanted(base_name(word))))
}
