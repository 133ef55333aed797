//! What works in a terminal, and goes wrong at first boot.

use super::conditions::last_guard;
use super::dialect::{self, BashOnly};
use super::downloads;
use super::parse::with_tree;
use super::places::Places;
use super::tree::{pipelines, unquoted, without_here_documents};
use brush_parser::Token;
use brush_parser::ast::{AndOrList, Command, CompoundCommand, CompoundList};
use std::cell::LazyCell;
use std::collections::HashSet;

/// Lines count from 1.
pub struct Habits {
    pub bash_only: Vec<BashOnly>,
    /// The first use of `HOME` that comes before anything sets it.
    pub home: Option<HomeUse>,
    /// The same for `~`, which dash leaves as it is without `HOME`.
    pub tilde: Option<usize>,
    /// The lines with a download that a shell runs.
    pub downloads: Vec<usize>,
    /// The last line, if it is `test && action`.
    pub last_guard: Option<usize>,
}

pub struct HomeUse {
    pub line: usize,
    /// It starts a path, and no file has been read that could have set it.
    pub is_certain: bool,
}

/// Unless `sh` may run the text, nothing in it counts as being for bash only.
pub fn habits(text: &str, is_for_sh: bool) -> Option<Habits> {
    let text = format!("{text}\n\n");
    with_tree(&text, |program, tokens| {
        let places = LazyCell::new(|| Places::new(&text, tokens));
        let mut lists = Vec::new();
        if downloads::DOWNLOADERS.iter().any(|name| text.contains(name)) {
            for list in &program.complete_commands {
                gather(list, &mut lists);
            }
        }
        lists.retain(|list| !downloads::in_list(list, &places).is_empty());
        let may_use_home = ["HOME", "--global", "\\\n"].iter().any(|sign| text.contains(sign));
        Habits {
            bash_only: if is_for_sh { dialect::bash_only(tokens) } else { Vec::new() },
            home: if may_use_home { use_of_home(tokens) } else { None },
            tilde: first_tilde(tokens),
            downloads: lists.iter().filter_map(|list| places.line(&list.first)).collect(),
            last_guard: program
                .complete_commands
                .last()
                .and_then(ending_guard)
                .and_then(|list| places.line(&list.first)),
        }
    })
}

/// The status of an `if` is that of the last command of its branch.
fn ending_guard(list: &CompoundList) -> Option<&AndOrList> {
    let last = &list.0.last()?.0;
    match last.first.seq.as_slice() {
        [Command::Compound(CompoundCommand::IfClause(clause), _)] if last.additional.is_empty() => {
            let others = clause.elses.iter().flatten().map(|branch| &branch.body);
            [&clause.then].into_iter().chain(others).find_map(ending_guard)
        }
        _ => last_guard(last, &HashSet::new()).map(|_| last),
    }
}

fn first_tilde(tokens: &[Token]) -> Option<usize> {
    let mut words = without_here_documents(tokens)
        .into_iter()
        .take_while(|word| !word.to_str().contains("HOME="));
    Some(words.find(|word| word.to_str().starts_with("~/"))?.location().start.line)
}

fn gather<'a>(list: &'a CompoundList, lists: &mut Vec<&'a AndOrList>) {
    for item in &list.0 {
        lists.push(&item.0);
        for command in pipelines(&item.0).into_iter().flat_map(|pipeline| &pipeline.seq) {
            match command {
                Command::Compound(compound, _) => gather_within(compound, lists),
                Command::Function(function) => gather_within(&function.body.0, lists),
                Command::Simple(_) | Command::ExtendedTest(..) => {}
            }
        }
    }
}

fn gather_within<'a>(compound: &'a CompoundCommand, lists: &mut Vec<&'a AndOrList>) {
    match compound {
        CompoundCommand::BraceGroup(group) => gather(&group.list, lists),
        CompoundCommand::Subshell(subshell) => gather(&subshell.list, lists),
        CompoundCommand::ForClause(clause) => gather(&clause.body.list, lists),
        CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
            gather(&clause.1.list, lists)
        }
        CompoundCommand::IfClause(clause) => {
            gather(&clause.then, lists);
            for branch in clause.elses.iter().flatten() {
                gather(&branch.body, lists);
            }
        }
        CompoundCommand::CaseClause(clause) => {
            for body in clause.cases.iter().filter_map(|case| case.cmd.as_ref()) {
                gather(body, lists);
            }
        }
        _ => {}
    }
}

/// The first use that is sure to go wrong, or else the first that may.
fn use_of_home(tokens: &[Token]) -> Option<HomeUse> {
    let words: Vec<(usize, String)> = without_here_documents(tokens)
        .into_iter()
        .map(|token| {
            (
                token.location().start.line,
                unquoted(token.to_str(), true).replace("${HOME}", "$HOME "),
            )
        })
        .collect();
    let sets_it = |word: &str| {
        word.starts_with("HOME=") || word.contains("{HOME:=") || word.contains("{HOME=")
    };
    let uses_it = |word: &str| {
        word.split("$HOME")
            .skip(1)
            .any(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
    };
    let (mut may_be_set, mut before) = (words.iter().any(|(_, word)| sets_it(word)), "");
    let (mut doubtful, mut program_gets_it) = (None, false);
    for (line, word) in &words {
        if sets_it(word) {
            break;
        }
        // These give their program a `HOME`, but only after this shell has expanded the arguments.
        if ["sudo", "runuser"].contains(&word.as_str()) {
            program_gets_it = true;
        } else if ["\n", ";", "&", "&&", "|", "||"].contains(&word.as_str()) {
            program_gets_it = false;
        }
        if uses_it(word) || (word == "--global" && before == "config" && !program_gets_it) {
            let is_path = word.starts_with("$HOME/") || word.starts_with("$HOME /");
            if is_path && !may_be_set {
                return Some(HomeUse { line: *line, is_certain: true });
            }
            doubtful = doubtful.or(Some(HomeUse { line: *line, is_certain: false }));
        }
        may_be_set |= ["source", "."].contains(&before) && !word.contains("os-release");
        before = word;
    }
    doubtful
}
