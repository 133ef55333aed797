//! Collects the programs that a parsed script runs.

use super::conditions::asks;
use super::parse::{Script, parse_nested};
use brush_parser::ParserOptions;
use brush_parser::ast::{
    AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
    IoFileRedirectKind, IoFileRedirectTarget, IoRedirect, Pipeline, Program, SeparatorOperator,
    SimpleCommand, Word,
};
use brush_parser::word::{WordPiece, WordPieceWithSource};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// Programs that run the rest of their arguments as a command.
const WRAPPERS: &[&str] = &["env", "exec", "nohup", "sudo", "time"];
/// How deep `$(…)` and `sh -c '…'` are looked into.
const NESTED_SCRIPTS: usize = 4;
/// A word with more opening brackets is taken as it stands, since each can double the parser's work.
const BRACKETS_IN_A_WORD: usize = 8;

#[derive(Clone, Default)]
pub struct Call {
    /// Counts from 0.
    pub line: usize,
    /// The words before the program, such as `sudo -u app` or `bash`.
    pub wrappers: Vec<String>,
    /// Like all words here, it has lost its quotes and kept its variables.
    pub program: String,
    pub arguments: Vec<String>,
    /// The files that its output is sent to.
    pub writes_to: Vec<String>,
    /// A shell is told to read the program, which then needs no `#!` line or execute bit.
    pub is_interpreted: bool,
    pub context: Context,
}

/// What the commands around a call make of it.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub is_in_background: bool,
    /// It is the condition of a `while` or `until`.
    pub is_loop_condition: bool,
    /// An `||` deals with its failure.
    pub is_guarded: bool,
    /// It may not run at all, as in a branch or a function, or its failure is an answer.
    pub is_conditional: bool,
}

impl Call {
    /// The program without its directory.
    pub fn name(&self) -> &str {
        base_name(&self.program)
    }

    pub fn has_argument(&self, word: &str) -> bool {
        self.arguments.iter().any(|argument| argument == word)
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.wrappers.iter().chain([&self.program]).chain(&self.arguments).map(String::as_str)
    }
}

pub fn is_shell(program: &str) -> bool {
    matches!(base_name(program), "sh" | "bash" | "dash")
}

/// Whether a shell takes the word after this one for its script, as after `-c` or `-ec`.
pub fn is_script_flag(word: &str) -> bool {
    word.starts_with('-') && !word.starts_with("--") && word.ends_with('c')
}

pub(super) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(super) fn in_program(program: &Program, depth: usize) -> Script {
    let mut collector = Collector { script: Script::default(), depth, functions: Vec::new() };
    for list in &program.complete_commands {
        collector.list(list, Context::default());
    }
    collector.mark_background_functions();
    collector.script
}

struct Collector {
    script: Script,
    depth: usize,
    /// Each by its name, with the indexes of the calls in its body.
    functions: Vec<(String, Range<usize>)>,
}

impl Collector {
    /// Nothing waits for a function that is only ever called in the background.
    fn mark_background_functions(&mut self) {
        let mut only_in_background: HashMap<String, bool> = HashMap::new();
        for call in self.script.calls.iter().filter(|_| !self.functions.is_empty()) {
            *only_in_background.entry(call.program.clone()).or_insert(true) &=
                call.context.is_in_background;
        }
        for (_, body) in
            self.functions.iter().filter(|(name, _)| only_in_background.get(name) == Some(&true))
        {
            for call in self.script.calls.get_mut(body.clone()).unwrap_or_default() {
                call.context.is_in_background = true;
            }
        }
    }

    fn list(&mut self, list: &CompoundList, outer: Context) {
        for item in &list.0 {
            let (commands, separator) = (&item.0, &item.1);
            let mut context = outer;
            context.is_in_background |= matches!(separator, SeparatorOperator::Async);
            context.is_guarded |=
                commands.additional.iter().any(|next| matches!(next, AndOr::Or(_)));
            self.pipeline(&commands.first, context);
            let first_asks = asks(&commands.first, &HashSet::new());
            context.is_conditional |= first_asks || context.is_guarded;
            for AndOr::And(pipeline) | AndOr::Or(pipeline) in &commands.additional {
                self.pipeline(pipeline, context);
            }
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, context: Context) {
        for command in &pipeline.seq {
            self.command(command, context);
        }
    }

    fn command(&mut self, command: &Command, context: Context) {
        match command {
            Command::Simple(simple) => self.simple(simple, context),
            Command::Compound(compound, _) => self.compound(compound, context),
            Command::Function(function) => {
                let start = self.script.calls.len();
                self.compound(&function.body.0, Context { is_conditional: true, ..context });
                self.functions.push((function.fname.value.clone(), start..self.script.calls.len()));
            }
            Command::ExtendedTest(test, _) => {
                let written = test.expr.to_string();
                let words = written.split(' ').map(|word| word.trim_matches(['\'', '"']));
                self.script.calls.push(Call {
                    line: test.loc.start.line.saturating_sub(1),
                    program: "[[".to_owned(),
                    arguments: words.map(str::to_owned).collect(),
                    context,
                    ..Call::default()
                });
            }
        }
    }

    fn compound(&mut self, compound: &CompoundCommand, mut context: Context) {
        context.is_conditional |=
            !matches!(compound, CompoundCommand::BraceGroup(_) | CompoundCommand::Subshell(_));
        match compound {
            CompoundCommand::Arithmetic(_) => {}
            CompoundCommand::ArithmeticForClause(clause) => self.list(&clause.body.list, context),
            CompoundCommand::BraceGroup(group) => self.list(&group.list, context),
            CompoundCommand::Subshell(subshell) => self.list(&subshell.list, context),
            CompoundCommand::Coprocess(process) => {
                self.command(&process.body, Context { is_in_background: true, ..context });
            }
            CompoundCommand::ForClause(clause) => {
                for word in clause.values.iter().flatten() {
                    self.word(word, context);
                }
                self.list(&clause.body.list, context);
            }
            CompoundCommand::CaseClause(clause) => {
                self.word(&clause.value, context);
                for body in clause.cases.iter().filter_map(|case| case.cmd.as_ref()) {
                    self.list(body, context);
                }
            }
            CompoundCommand::IfClause(clause) => {
                self.list(&clause.condition, context);
                self.list(&clause.then, context);
                for branch in clause.elses.iter().flatten() {
                    if let Some(condition) = &branch.condition {
                        self.list(condition, context);
                    }
                    self.list(&branch.body, context);
                }
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0, Context { is_loop_condition: true, ..context });
                self.list(&clause.1.list, context);
            }
        }
    }

    fn simple(&mut self, command: &SimpleCommand, context: Context) {
        let mut parts = Parts::default();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item, &mut parts, context);
        }
        let Some(name) = &command.word_or_name else { return };
        // What stood before the name were assignments.
        parts.words = vec![self.word(name, context)];
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut parts, context);
        }
        self.call(parts, line_of(name), context);
    }

    fn item<'a>(&mut self, item: &'a Item, parts: &mut Parts<'a>, context: Context) {
        use IoFileRedirectKind::{Append, Clobber, Write};
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => {
                parts.words.push(self.word(word, context));
            }
            Item::ProcessSubstitution(_, subshell) => self.list(&subshell.list, context),
            Item::IoRedirect(
                IoRedirect::File(_, Write | Append | Clobber, IoFileRedirectTarget::Filename(file))
                | IoRedirect::OutputAndError(file, _),
            ) => parts.writes_to.push(self.word(file, context)),
            Item::IoRedirect(IoRedirect::HereDocument(_, document)) => {
                parts.input = Some(&document.doc.value);
            }
            Item::IoRedirect(_) => {}
        }
    }

    fn call(&mut self, parts: Parts<'_>, line: usize, context: Context) {
        let Parts { mut words, writes_to, input } = parts;
        let wrapping = Wrapping::of(&words);
        let mut command = words.split_off(wrapping.length).into_iter();
        let program = match (command.next(), input) {
            (Some(script), _) if wrapping.has_script => return self.nested(&script, line, context),
            (None, Some(script)) if wrapping.is_interpreted => {
                return self.nested(script, line + 1, context);
            }
            (Some(program), _) => program,
            // Such as `exec >log`, or the `sh` that a download is piped into.
            (None, _) => words.remove(0),
        };
        self.script.calls.push(Call {
            line,
            wrappers: words,
            program,
            arguments: command.collect(),
            writes_to,
            is_interpreted: wrapping.is_interpreted,
            context,
        });
    }

    /// Adds the calls of shell text that stands in a word or a here-document.
    fn nested(&mut self, text: &str, line: usize, outer: Context) {
        if self.depth >= NESTED_SCRIPTS {
            self.script.has_gaps = true;
            return;
        }
        let nested = parse_nested(text, self.depth + 1);
        self.script.has_gaps |= nested.has_gaps;
        for mut call in nested.calls {
            call.line += line;
            call.context.is_in_background |= outer.is_in_background;
            call.context.is_loop_condition |= outer.is_loop_condition;
            call.context.is_guarded |= outer.is_guarded;
            call.context.is_conditional |= outer.is_conditional;
            self.script.calls.push(call);
        }
    }

    /// Returns the word without its quotes, and adds the calls of any `$(…)` in it.
    fn word(&mut self, word: &Word, context: Context) -> String {
        let written = &word.value;
        if !written.contains(['\'', '"', '\\', '`', '(']) {
            return written.clone();
        }
        let pieces = if is_quick_to_parse(written) {
            brush_parser::word::parse(written, &ParserOptions::default()).ok()
        } else {
            None
        };
        let Some(pieces) = pieces else {
            self.script.has_gaps |= written.contains("$(") || written.contains('`');
            return brush_parser::unquote_str(written);
        };
        let mut text = String::new();
        self.pieces(&pieces, word, &mut text, context);
        text
    }

    fn pieces(
        &mut self,
        pieces: &[WordPieceWithSource],
        word: &Word,
        text: &mut String,
        context: Context,
    ) {
        for piece in pieces {
            let written = word.value.get(piece.start_index..piece.end_index).unwrap_or_default();
            match &piece.piece {
                WordPiece::Text(plain) | WordPiece::SingleQuotedText(plain) => text.push_str(plain),
                WordPiece::EscapeSequence(escape) => text.extend(escape.chars().skip(1)),
                WordPiece::DoubleQuotedSequence(inner) => self.pieces(inner, word, text, context),
                WordPiece::CommandSubstitution(script)
                | WordPiece::BackquotedCommandSubstitution(script) => {
                    self.nested(script, line_of(word), context);
                    text.push_str(written);
                }
                _ => text.push_str(written),
            }
        }
    }
}

/// What a simple command is made of.
#[derive(Default)]
struct Parts<'a> {
    words: Vec<String>,
    writes_to: Vec<String>,
    /// A here-document.
    input: Option<&'a str>,
}

/// The words that stand before the program that a command really runs.
#[derive(Default)]
struct Wrapping {
    length: usize,
    is_interpreted: bool,
    /// They end in a shell's `-c`, so the next word is shell text.
    has_script: bool,
}

impl Wrapping {
    fn of(words: &[String]) -> Self {
        let mut wrapping = Self::default();
        let mut is_option_value = false;
        for word in words {
            let is_option = wrapping.length > 0 && word.starts_with('-');
            if is_option_value {
                is_option_value = false;
            } else if is_option && wrapping.is_interpreted {
                wrapping.has_script |= !word.starts_with("--") && word.contains('c');
                is_option_value = !word.starts_with("--") && word.ends_with('o');
            } else if is_option {
                is_option_value = matches!(word.as_str(), "-u" | "-g");
            } else if wrapping.is_interpreted {
                break;
            } else if is_shell(word) || matches!(word.as_str(), "." | "source") {
                wrapping.is_interpreted = true;
            } else if !(WRAPPERS.contains(&base_name(word)) || word.contains('=')) {
                break;
            }
            wrapping.length += 1;
        }
        wrapping
    }
}

fn line_of(word: &Word) -> usize {
    word.loc.as_ref().map_or(0, |span| span.start.line.saturating_sub(1))
}

/// Brackets within single quotes cost nothing, and every word of a `runcmd` list is quoted so.
fn is_quick_to_parse(word: &str) -> bool {
    let inside = word.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let is_all_quoted = inside.is_some_and(|text| !text.replace(r"'\''", "").contains('\''));
    is_all_quoted || word.matches(['(', '{', '[']).count() <= BRACKETS_IN_A_WORD
}
