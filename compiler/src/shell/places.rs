//! Where commands start and end in their text. The parser's tree has no place for a redirection, so
//! ends are found among the tokens.

use super::tree::pipelines;
use brush_parser::ast::{
    Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, IfClauseCommand, Pipeline,
    SourceLocation, Word,
};
use brush_parser::{SourceSpan, Token};
use std::collections::HashMap;

const TERMINATORS: &[&str] = &["\n", ";", "&", "&&", "||", "|", "|&", ";;", ";&", ";;&", ")"];

/// All offsets that it returns count bytes.
pub struct Places<'a> {
    text: &'a str,
    tokens: &'a [Token],
    /// The parser counts characters.
    offsets: Vec<usize>,
    token_starting_at: HashMap<usize, usize>,
    token_ending_at: HashMap<usize, usize>,
}

impl<'a> Places<'a> {
    pub fn new(text: &'a str, tokens: &'a [Token]) -> Self {
        let offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]).collect();
        let (mut token_starting_at, mut token_ending_at) = (HashMap::new(), HashMap::new());
        for (index, token) in tokens.iter().enumerate() {
            // The token that ends a here-document starts where the next line does, so the later one counts.
            token_starting_at.insert(token.location().start.index, index);
            token_ending_at.entry(token.location().end.index).or_insert(index);
        }
        Self { text, tokens, offsets, token_starting_at, token_ending_at }
    }

    /// Where a text stands that comes after this word.
    pub fn find_after(&self, word: &Word, text: &str) -> Option<usize> {
        let start = self.word(word)?;
        Some(start + self.text.get(start..)?.find(text)?)
    }

    pub fn start(&self, pipeline: &Pipeline) -> Option<usize> {
        let mut index =
            *self.token_starting_at.get(&first_span(pipeline.seq.first()?)?.start.index)?;
        while let Some(before) = index.checked_sub(1)
            && (pipeline.bang || pipeline.timed.is_some())
            && matches!(self.tokens.get(before)?.to_str(), "!" | "time" | "-p")
        {
            index = before;
        }
        self.start_of(self.tokens.get(index)?.location())
    }

    /// After its last word or redirection, and before any comment or here-document.
    pub fn end(&self, pipeline: &Pipeline) -> Option<usize> {
        let command = pipeline.seq.last()?;
        let from = match command {
            Command::Simple(_) => *self.token_starting_at.get(&first_span(command)?.start.index)?,
            Command::Compound(CompoundCommand::IfClause(clause), redirections) => {
                let fi = self.closing_fi(clause)?;
                if redirections.is_none() {
                    return self.offsets.get(self.tokens.get(fi)?.location().end.index).copied();
                }
                fi
            }
            Command::Compound(_, None) | Command::ExtendedTest(_, None) => {
                return self.offsets.get(first_span(command)?.end.index).copied();
            }
            _ => *self.token_ending_at.get(&first_span(command)?.end.index)?,
        };
        let mut ends = vec![self.tokens.get(from)?.location().end.index];
        let mut depth = 0_usize;
        for token in self.tokens.get(from + 1..)? {
            let operator = if let Token::Operator(text, _) = token { text.as_str() } else { "" };
            if depth == 0 && TERMINATORS.contains(&operator) {
                // The token of a here-document stands among these, and its text after the line.
                let limit = token.location().end.index;
                let end = ends.into_iter().filter(|end| *end < limit).max()?;
                return self.offsets.get(end).copied();
            }
            match operator {
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            ends.push(token.location().end.index);
        }
        None
    }

    /// The parser has an `if` end where it starts, so its `fi` is looked for after its last command.
    fn closing_fi(&self, clause: &IfClauseCommand) -> Option<usize> {
        let last_branch = clause.elses.iter().flatten().last();
        let last_list = &last_branch.map_or(&clause.then, |branch| &branch.body).0.last()?.0;
        let end = self.offsets.binary_search(&self.end(pipelines(last_list).last()?)?).ok()?;
        let from = *self.token_ending_at.get(&end)? + 1;
        let is_fi = |token: &Token| matches!(token, Token::Word(word, _) if word == "fi");
        Some(from + self.tokens.get(from..)?.iter().position(is_fi)?)
    }

    /// Counts from 1.
    pub fn line(&self, pipeline: &Pipeline) -> Option<usize> {
        Some(first_span(pipeline.seq.first()?)?.start.line)
    }

    /// Where the word starts, if the text there is just what the parser read.
    pub fn word(&self, word: &Word) -> Option<usize> {
        let start = self.start_of(word.loc.as_ref()?)?;
        let opening = word.value.split([' ', '\t', '\n', '\\']).next().unwrap_or_default();
        self.text.get(start..)?.starts_with(opening).then_some(start)
    }

    /// The word as it is written.
    pub fn written(&self, word: &Word) -> Option<&'a str> {
        self.text.get(self.word(word)?..*self.offsets.get(word.loc.as_ref()?.end.index)?)
    }

    pub fn rest_of_line(&self, offset: usize) -> &'a str {
        self.text.get(offset..).and_then(|rest| rest.lines().next()).unwrap_or_default()
    }

    fn start_of(&self, span: &SourceSpan) -> Option<usize> {
        let offset = *self.offsets.get(span.start.index)?;
        let mut rest = self.text.get(offset..)?.trim_start_matches([' ', '\t']);
        while let Some(after) = rest.strip_prefix("\\\n") {
            rest = after.trim_start_matches([' ', '\t']);
        }
        Some(self.text.len() - rest.len())
    }
}

/// Of a simple command's first word, or of the whole of any other command without its redirections.
fn first_span(command: &Command) -> Option<SourceSpan> {
    match command {
        Command::Simple(simple) => match simple.prefix.as_ref().and_then(|prefix| prefix.0.first())
        {
            Some(Item::Word(word) | Item::AssignmentWord(_, word)) => word.loc.clone(),
            Some(Item::IoRedirect(_) | Item::ProcessSubstitution(..)) => None,
            None => simple.word_or_name.as_ref()?.loc.clone(),
        },
        Command::Compound(compound, _) => compound.location(),
        Command::ExtendedTest(test, _) => Some(test.loc.clone()),
        Command::Function(_) => None,
    }
}
