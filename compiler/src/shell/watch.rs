//! Adds calls to an entry of `runcmd` or `bootcmd`, through which we learn what happens inside it.
//!
//! `/bin/sh` may have no `ERR` trap and no `pipefail`, and switching either on would change what the
//! author's commands do. So text is only ever inserted, and each call passes on the status that it
//! found. `lower/shell/lines.sh` defines the calls.

use super::conditions::{asks, keeps_an_answer, last_guard, only_asks};
use super::downloads::{self, DOWNLOADERS, Download};
use super::inner;
use super::parse::with_tree;
use super::places::Places;
use super::tree::{pipelines, program, words};
use brush_parser::ast::{
    AndOr, AndOrList, Command, CompoundCommand, CompoundList, CompoundListItem, FunctionDefinition,
    Pipeline, SeparatorOperator,
};
use pilotlight_protocol::entries::DOWNLOAD_FAILED;
use std::collections::{BTreeSet, HashSet};

/// A command that has one of these could tell that we were there.
const WOULD_NOTICE: &[&str] = &["PIPESTATUS", "${_}", "BASH_COMMAND", "LINENO"];
/// With these, a function may run in a shell that lacks our calls.
const COPY_FUNCTIONS: &[&str] = &["export -f", "declare -f", "typeset -f"];

/// Goes through the commands of one list in order, since a function may be called in a later one.
pub struct Watcher<'a> {
    script_path: &'a str,
    events_path: &'a str,
    functions_may_be_copied: bool,
    functions: HashSet<String>,
    questions: HashSet<String>,
    a_function_has_a_test: bool,
}

#[derive(Default)]
pub struct Watched {
    pub text: String,
    /// The lines that an event may name, from 1.
    pub lines: BTreeSet<usize>,
    pub has_line_calls: bool,
    pub has_downloads: bool,
}

impl<'a> Watcher<'a> {
    pub fn new(
        script_path: &'a str,
        events_path: &'a str,
        mentions: impl Fn(&str) -> bool,
    ) -> Self {
        Self {
            script_path,
            events_path,
            functions_may_be_copied: COPY_FUNCTIONS.iter().any(|words| mentions(words)),
            functions: HashSet::new(),
            questions: HashSet::new(),
            a_function_has_a_test: false,
        }
    }

    /// `text` is a whole command, and ends in a newline. What cannot be read is left as it is.
    pub fn watch(&mut self, text: &str, entry: usize, next_reads_status: bool) -> Watched {
        let is_plain = !next_reads_status
            && self.functions.is_empty()
            && !text.trim().contains(['\n', ';', '&', '|', '(']);
        let starts_a_name =
            |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        let uses_last_word = text.split("$_").skip(1).any(|rest| !starts_a_name(rest));
        if is_plain || uses_last_word || WOULD_NOTICE.iter().any(|word| text.contains(word)) {
            return Watched { text: text.to_owned(), ..Watched::default() };
        }
        let watched = with_tree(text, |program, tokens| {
            let places = Places::new(text, tokens);
            let items: Vec<&CompoundListItem> =
                program.complete_commands.iter().flat_map(|list| &list.0).collect();
            let mut walk = Walk {
                watcher: self,
                places,
                entry,
                insertions: Vec::new(),
                lines: BTreeSet::new(),
                has_a_test: false,
                tolerates_failures: false,
                answered: items.last().map(|item| &item.0).filter(|_| next_reads_status),
            };
            walk.items(&items, Scope { is_alone: items.len() == 1, ..Scope::default() });
            walk.finish(text)
        });
        // Whatever went wrong in finding a place, a script that no longer parses must not be shipped.
        let parses = |watched: &Watched| with_tree(&watched.text, |_, _| ()).is_some();
        watched
            .filter(parses)
            .unwrap_or_else(|| Watched { text: text.to_owned(), ..Watched::default() })
    }
}

/// What is put before a download in another user's shell, which may be any shell.
pub fn download_for_another_user() -> String {
    format!("/bin/sh -c '\"$@\" && exit; s=$?; echo {DOWNLOAD_FAILED} $s >&2; exit $s' - ")
}

#[derive(Clone, Copy, Default)]
struct Scope<'t> {
    /// Its status is asked for, as by `if` or `||`, so `set -e` would not stop in it.
    is_condition: bool,
    /// Its commands are expected to fail until one day they work.
    is_retried: bool,
    /// It is all that the entry has, so the entry's own status says enough.
    is_alone: bool,
    function: &'t str,
}

struct Insertion {
    offset: usize,
    text: String,
    /// It only makes sure that a false test does not excuse a later failure.
    is_for_tests: bool,
}

struct Walk<'w, 'a, 't> {
    watcher: &'w mut Watcher<'a>,
    places: Places<'t>,
    entry: usize,
    insertions: Vec<Insertion>,
    lines: BTreeSet<usize>,
    has_a_test: bool,
    /// After `set +e`.
    tolerates_failures: bool,
    /// The entry's last command, if the next entry reads its status.
    answered: Option<&'t AndOrList>,
}

impl Walk<'_, '_, '_> {
    fn finish(mut self, original: &str) -> Watched {
        let has_a_test = self.has_a_test || self.watcher.a_function_has_a_test;
        self.insertions.retain(|insertion| has_a_test || !insertion.is_for_tests);
        self.insertions.sort_by_key(|insertion| insertion.offset);
        let mut watched = Watched { lines: self.lines, ..Watched::default() };
        let mut copied = 0;
        for Insertion { offset, text, .. } in self.insertions {
            watched.has_downloads |= text.starts_with("/bin/sh /");
            watched.has_line_calls |= text.contains("pl_");
            watched.text.extend([original.get(copied..offset).unwrap_or_default(), &text]);
            copied = offset;
        }
        watched.text += original.get(copied..).unwrap_or_default();
        watched
    }

    fn insert(&mut self, offset: usize, text: String) {
        self.insertions.push(Insertion { offset, text, is_for_tests: false });
    }

    fn site(&mut self, pipeline: &Pipeline) -> String {
        let line = self.places.line(pipeline).unwrap_or(1);
        self.lines.insert(line);
        format!("{}:{line}", self.entry)
    }

    fn list(&mut self, list: &CompoundList, scope: Scope<'_>) {
        self.items(&list.0.iter().collect::<Vec<_>>(), Scope { is_alone: false, ..scope });
    }

    fn items(&mut self, items: &[&CompoundListItem], scope: Scope<'_>) {
        for (index, CompoundListItem(list, separator)) in items.iter().enumerate() {
            if matches!(separator, SeparatorOperator::Async) {
                continue;
            }
            if let [Command::Function(function)] = list.first.seq.as_slice() {
                self.function(function);
                continue;
            }
            let next_start = items.get(index + 1).and_then(|next| self.places.start(&next.0.first));
            let status_is_read =
                next_start.is_some_and(|start| self.places.rest_of_line(start).contains("$?"));
            self.and_or(list, Scope { is_retried: scope.is_retried || status_is_read, ..scope });
        }
    }

    fn function(&mut self, function: &FunctionDefinition) {
        let name = function.fname.value.as_str();
        let asks_by_name = ["is_", "has_"].iter().any(|start| name.starts_with(start));
        let only_asks = matches!(&function.body.0, CompoundCommand::BraceGroup(group) if only_asks(&group.list, &self.watcher.questions));
        if asks_by_name || only_asks {
            self.watcher.questions.insert(name.to_owned());
            return;
        }
        self.watcher.functions.insert(name.to_owned());
        if !self.watcher.functions_may_be_copied && is_plain_name(name) {
            self.compound(&function.body.0, Scope { function: name, ..Scope::default() });
        }
    }

    fn and_or(&mut self, list: &AndOrList, scope: Scope<'_>) {
        let all = pipelines(list);
        let Some((&last, earlier)) = all.split_last() else { return };
        self.note_options(&list.first);
        let ends: Option<Vec<usize>> =
            all.iter().map(|pipeline| self.places.end(pipeline)).collect();
        let place = self.places.start(&list.first).zip(ends).filter(|_| !scope.is_condition);

        let tests = self.tests(list);
        let callee = program(last)
            .filter(|name| self.watcher.functions.contains(*name) && is_plain_name(name));
        let is_block = callee.is_some()
            || matches!(last.seq.last(), Some(Command::Compound(..)))
            || (place.is_some() && self.add_inner_guard(last));
        let is_quiet =
            scope.is_retried || self.tolerates_failures || asks(last, &self.watcher.questions);
        // Inside a function, a line counts only if the function was called where `set -e` applies.
        let callee = callee.filter(|_| earlier.is_empty() && !is_quiet);
        let is_needed = !scope.is_alone || is_block || tests.contains(&true);
        let place = place.filter(|_| is_needed);

        if let Some((start, _)) = &place {
            let first_test = tests.get(after_last_or(list)) == Some(&true);
            let call = match callee {
                Some(name) => format!("pl_call {name} {}", scope.function),
                None => next_call(first_test).to_owned(),
            };
            let text = format!("{} && :; ", call.trim_end());
            self.insertions.push(Insertion { offset: *start, text, is_for_tests: !is_block });
        }
        self.add_downloads(list);
        for pipeline in earlier {
            self.pipeline(pipeline, Scope { is_condition: true, ..scope });
        }
        self.pipeline(
            last,
            Scope {
                is_condition: scope.is_condition || asks(last, &self.watcher.questions),
                ..scope
            },
        );
        let Some((_, ends)) = place else { return };

        self.has_a_test |= tests.contains(&true);
        self.watcher.a_function_has_a_test |= tests.contains(&true) && !scope.function.is_empty();
        for (pair, end) in tests.windows(2).zip(&ends).skip(after_last_or(list)) {
            if let [this, next] = pair
                && this != next
            {
                self.insert(*end, format!(" && {}", next_call(*next)));
            }
        }
        let site = if is_quiet { "-".to_owned() } else { self.site(&list.first) };
        let call = if callee.is_some() {
            "pl_return"
        } else if is_block {
            "pl_block"
        } else {
            "pl_line"
        };
        let arguments = format!("{site} {}", scope.function);
        self.insert(
            ends.last().copied().unwrap_or_default(),
            format!("; {call} {} && :", arguments.trim_end()),
        );
    }

    /// For each pipeline, whether it is a test that only decides if what follows it runs. A test at
    /// the end is the author's assertion, and so is a list of nothing but tests.
    fn tests(&self, list: &AndOrList) -> Vec<bool> {
        let questions = &self.watcher.questions;
        let is_answered = self.answered.is_some_and(|answered| std::ptr::eq(answered, list));
        if list.additional.is_empty()
            && (keeps_an_answer(&list.first, questions)
                || (is_answered && asks(&list.first, questions)))
        {
            return vec![true];
        }
        let mut tests: Vec<bool> = pipelines(list)
            .iter()
            .map(|pipeline| asks(pipeline, &self.watcher.questions))
            .collect();
        let last_work = tests.iter().rposition(|is_test| !is_test).unwrap_or(0);
        for (index, is_test) in tests.iter_mut().enumerate() {
            *is_test &= (after_last_or(list)..last_work).contains(&index);
        }
        tests
    }

    fn note_options(&mut self, pipeline: &Pipeline) {
        if let Some(Command::Simple(simple)) = pipeline.seq.first()
            && let [name, options, ..] = words(simple).as_slice()
            && name == "set"
            && options.contains('e')
        {
            self.tolerates_failures = options.starts_with('+');
        }
    }

    fn add_downloads(&mut self, list: &AndOrList) {
        // Our wrapper is a program, which would not find the author's function of that name.
        if DOWNLOADERS.iter().any(|name| self.watcher.functions.contains(*name)) {
            return;
        }
        for Download { start, for_another_user } in downloads::in_list(list, &self.places) {
            let (site, path) = (self.site(&list.first), self.watcher.script_path);
            match for_another_user {
                Some(quoting) => self.insert(start, quoting.escape(&download_for_another_user())),
                None => self.insert(start, format!("/bin/sh {path} download {site} ")),
            }
        }
    }

    /// For `sh -c 'test && action'`, whose shell lacks our calls. Returns whether it is one.
    fn add_inner_guard(&mut self, pipeline: &Pipeline) -> bool {
        let find = || {
            let script = inner::script(pipeline.seq.last()?, &self.places)?;
            let (start, end) = script.with_lists(|lists, places| {
                let last = lists.last()?;
                Some((places.start(&last.first)?, places.end(last_guard(last, &HashSet::new())?)?))
            })??;
            let offsets = script.outer_offset(start).zip(script.outer_offset(end));
            offsets.filter(|_| script.is_own_user && !script.reads_a_status())
        };
        let Some((start, end)) = find() else { return false };
        let events = self.watcher.events_path;
        self.insert(start, format!("echo false >{events}.last; "));
        self.insert(end, format!(" && echo >{events}.last"));
        true
    }

    fn pipeline(&mut self, pipeline: &Pipeline, scope: Scope<'_>) {
        for command in &pipeline.seq {
            if let Command::Compound(compound, _) = command {
                self.compound(compound, scope);
            }
        }
    }

    fn compound(&mut self, compound: &CompoundCommand, scope: Scope<'_>) {
        let condition = Scope { is_condition: true, ..scope };
        match compound {
            CompoundCommand::Arithmetic(_) | CompoundCommand::Coprocess(_) => {}
            CompoundCommand::BraceGroup(group) => self.list(&group.list, scope),
            CompoundCommand::Subshell(subshell) => self.list(&subshell.list, scope),
            CompoundCommand::ArithmeticForClause(clause) => {
                self.body(&clause.body.list, &["break", "return"], scope)
            }
            CompoundCommand::ForClause(clause) => {
                self.body(&clause.body.list, &["break", "return"], scope)
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0, condition);
                self.body(&clause.1.list, &["break", "return", "sleep"], scope);
            }
            CompoundCommand::CaseClause(clause) => {
                for body in clause.cases.iter().filter_map(|case| case.cmd.as_ref()) {
                    self.list(body, scope);
                }
            }
            CompoundCommand::IfClause(clause) => {
                self.list(&clause.condition, condition);
                self.list(&clause.then, scope);
                for branch in clause.elses.iter().flatten() {
                    if let Some(list) = &branch.condition {
                        self.list(list, condition);
                    }
                    self.list(&branch.body, scope);
                }
            }
        }
    }

    /// A loop that has one of `signs` waits for something, or tries it again.
    fn body(&mut self, body: &CompoundList, signs: &[&str], scope: Scope<'_>) {
        let text = body.to_string();
        let is_retried =
            text.split(|c: char| !c.is_alphanumeric()).any(|word| signs.contains(&word));
        self.list(body, Scope { is_retried: scope.is_retried || is_retried, ..scope });
    }
}

fn next_call(is_test: bool) -> &'static str {
    if is_test { "pl_next test" } else { "pl_next" }
}

/// If the list fails, the pipeline with this index has run, or a later one.
fn after_last_or(list: &AndOrList) -> usize {
    list.additional
        .iter()
        .rposition(|next| matches!(next, AndOr::Or(_)))
        .map_or(0, |index| index + 1)
}

fn is_plain_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::{hidden_from_trace, without_watching};

    #[test]
    fn the_line_after_each_kind_of_command_is_watched_and_the_text_comes_back() {
        for command in [
            "if a; then b; fi",
            "if a; then b; elif c; then if d; then e; fi; else f >g; fi 2>&1",
            "if a; then\ncat <<END # é\nfi\nEND\nfi",
            "for a in b; do [ -f c ] && d; done >e",
            "while a; do b; done",
            "until a; do b; done",
            "case a in b) c ;; esac",
            "{ a; } | (b)",
            "f() { a; }\nf",
            "A=1 curl a | sudo sh",
            "su - ann -c 'curl a | sh'; sudo -u ann bash -c \"curl a | sh\"",
            "su ann <<END\ncurl a | sh\nEND",
            "sh -c '[ -f a ] && b'",
            "cat <<END >a\nb\nEND",
            "cat <<-A <<'B' | c\n\ta\n\tA\nB",
        ] {
            let text = format!("{command}\nlast\n");
            let watched = Watcher::new("/a.sh", "/e", |_| false).watch(&text, 1, false);
            assert!(watched.text.contains("last; pl_line 1:"), "{}", watched.text);
            assert_eq!(without_watching(&watched.text), text);
            assert_eq!(without_watching(&hidden_from_trace(&watched.text)), text);
        }
    }
}
