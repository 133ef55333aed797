//! Finds the downloads that a shell runs. A shell that gets nothing succeeds, and so hides their failure.

use super::calls::{base_name, is_shell};
use super::conditions::{pipelines, program, words};
use super::parse::with_tree;
use super::places::Places;
use brush_parser::ast::{
    AndOr, AndOrList, Command, CommandPrefixOrSuffixItem as Item, Pipeline, SimpleCommand, Word,
};

pub const DOWNLOADERS: [&str; 2] = ["curl", "wget"];
const WRAPPERS: [&str; 3] = ["sudo", "env", "timeout"];

/// Where each such download starts, unless the author allows its failure with `|| true` or the like.
pub fn in_list(list: &AndOrList, places: &Places<'_>) -> Vec<usize> {
    let is_allowed = matches!(list.additional.last(), Some(AndOr::Or(last))
        if program(last).is_some_and(|name| ["true", ":", "echo"].contains(&name)));
    let mut starts = Vec::new();
    if !is_allowed {
        for pipeline in pipelines(list) {
            in_pipeline(pipeline, places, &mut starts);
        }
    }
    starts
}

fn in_pipeline(pipeline: &Pipeline, places: &Places<'_>, starts: &mut Vec<usize>) {
    let mut download = None;
    for command in &pipeline.seq {
        let Command::Simple(simple) = command else { continue };
        let words = words(simple);
        let takes_text = words
            .iter()
            .any(|word| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c'));
        if runs(&words, |name| DOWNLOADERS.contains(&name)) {
            download = start(simple, places);
        } else if runs(&words, is_shell)
            || words.first().is_some_and(|first| ["eval", "source", "."].contains(&first.as_str()))
        {
            // In `sh -s -- -c a`, the `-c` is the script's own.
            if !takes_text || words.iter().any(|word| word == "-s") {
                starts.extend(download.take());
            }
            in_arguments(
                simple,
                takes_text && words.first().is_some_and(|first| is_shell(first)),
                places,
                starts,
            );
        }
    }
}

/// `bash <(curl …)`, `sh -c "$(curl …)"` and `sh -c 'curl … | sh'`. The last is looked into only for
/// a plain shell, since another user cannot read our script.
fn in_arguments(
    command: &SimpleCommand,
    is_plain_shell: bool,
    places: &Places<'_>,
    starts: &mut Vec<usize>,
) {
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
        Some(Item::Word(word)) => in_word(word, is_plain_shell, places, starts),
        _ => {}
    }
}

fn in_word(word: &Word, is_plain_shell: bool, places: &Places<'_>, starts: &mut Vec<usize>) {
    let (Some(start), Some(written)) = (places.word(word), places.written(word)) else { return };
    if let Some(inside) = written.strip_prefix("\"$(").map(str::trim_start) {
        if inside.split_whitespace().next().is_some_and(|name| DOWNLOADERS.contains(&name)) {
            starts.push(start + written.len() - inside.len());
        }
    } else if is_plain_shell && written.starts_with(['\'', '"']) {
        let script = brush_parser::unquote_str(written) + "\n";
        let found = with_tree(&script, |program, tokens| {
            let inner = Places::new(&script, tokens);
            let items = program.complete_commands.iter().flat_map(|list| &list.0);
            items.flat_map(|item| in_list(&item.0, &inner)).collect::<Vec<_>>()
        });
        for offset in found.unwrap_or_default() {
            // With an escape before it, the place in the word would be another.
            if written.get(1..=offset).unwrap_or_default() == script.get(..offset).unwrap_or("\n") {
                starts.push(start + 1 + offset);
            }
        }
    }
}

fn start(command: &SimpleCommand, places: &Places<'_>) -> Option<usize> {
    places.word(command.word_or_name.as_ref()?)
}

fn runs(words: &[String], is_wanted: impl Fn(&str) -> bool) -> bool {
    let Some(first) = words.first().map(|first| base_name(first)) else { return false };
    is_wanted(first)
        || (WRAPPERS.contains(&first) && words.iter().any(|word| is_wanted(base_name(word))))
}
