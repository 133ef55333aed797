//! Whether a text is shell at all.

use super::bounds::Nesting;
use super::defuse::{ODD_HERE_DOCUMENT, defuse};
use super::parse::tokenize;
use crate::stack;
use brush_parser::{ParseError, ParserOptions, TokenizerError};

pub enum Syntax {
    Valid,
    /// It is past the limits, or has one of the few forms that the parser lacks.
    Unread,
    Wrong(Mistake),
}

pub struct Mistake {
    /// From 1.
    pub line: usize,
    pub problem: String,
    pub kind: MistakeKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MistakeKind {
    OpenQuote,
    /// A shell takes the rest of the script for its text, and goes on.
    OpenHereDocument,
    Other,
}

pub fn syntax(text: &str) -> Syntax {
    let wrong = |line: usize, problem: &str, kind| {
        Syntax::Wrong(Mistake {
            line: line.min(text.lines().count()).max(1),
            problem: problem.to_owned(),
            kind,
        })
    };
    let last_line_with = |start: &str| {
        text.get(..text.rfind(start).unwrap_or(0)).unwrap_or_default().matches('\n').count() + 1
    };
    let (defused, options) = (defuse(&format!("{text}\n\n")), ParserOptions::default());
    // If we have changed a quote or a here-document for the parser's sake, a mistake may be ours.
    let was_rewritten = [ODD_HERE_DOCUMENT, "'"]
        .iter()
        .any(|sign| defused.matches(sign).count() != text.matches(sign).count());
    let tokens = match tokenize(&defused, &options) {
        Some(Ok(tokens)) => tokens,
        _ if was_rewritten || has_a_hard_substitution(text) => return Syntax::Unread,
        Some(Err(
            TokenizerError::UnterminatedSingleQuote(start)
            | TokenizerError::UnterminatedDoubleQuote(start)
            | TokenizerError::UnterminatedAnsiCQuote(start)
            | TokenizerError::UnterminatedBackquote(start),
        )) => return wrong(start.line, "a quote is never closed", MistakeKind::OpenQuote),
        Some(Err(TokenizerError::UnterminatedHereDocuments(tags, _))) => {
            let start = text.lines().position(|line| {
                line.contains("<<") && line.contains(tags.trim_matches(['\'', '"']))
            });
            let problem = "a here-document never ends; its last line must have no indentation and nothing after it";
            let line = start.map_or_else(|| last_line_with("<<"), |index| index + 1);
            // Inside a block, it takes the block's end with it.
            let before: String = defused.split_inclusive('\n').take(line - 1).collect();
            let tokens = tokenize(&before, &options).and_then(Result::ok);
            let is_in_a_block = tokens.is_some_and(|tokens| !Nesting::of(&tokens).is_closed());
            return wrong(
                line,
                problem,
                if is_in_a_block { MistakeKind::Other } else { MistakeKind::OpenHereDocument },
            );
        }
        Some(Err(error)) if error.is_incomplete() => {
            return wrong(
                last_line_with("$(").max(last_line_with("${")),
                "a `$(` or `${` is never closed",
                MistakeKind::Other,
            );
        }
        _ => return Syntax::Unread,
    };
    let nesting = Nesting::of(&tokens);
    let parse = || brush_parser::parse_tokens(&tokens, &options).map(drop);
    let parsed =
        (!nesting.is_too_deep).then(|| stack::with_room_for(nesting.levels, parse)).flatten();
    match (parsed, nesting.innermost()) {
        (Some(Ok(())), _) => Syntax::Valid,
        _ if was_rewritten || has_a_hard_substitution(text) => Syntax::Unread,
        (Some(Err(ParseError::ParsingAtEndOfInput)), Some(block)) => wrong(
            block.line,
            &format!("this block lacks its `{}`", block.closer),
            MistakeKind::Other,
        ),
        (Some(Err(ParseError::ParsingAtEndOfInput)), None) => {
            wrong(usize::MAX, "the last command is not finished", MistakeKind::Other)
        }
        (Some(Err(ParseError::ParsingNear(place))), _) => {
            wrong(place.line, "the shell does not expect what stands here", MistakeKind::Other)
        }
        _ => Syntax::Unread,
    }
}

/// The parser finds the end of `$(…)` by counting brackets, which the patterns of a `case` upset.
fn has_a_hard_substitution(text: &str) -> bool {
    text.split("$(").skip(1).any(|rest| {
        let inside = rest.split(')').next().unwrap_or_default();
        inside.split_whitespace().any(|word| word == "case") || inside.contains("<<")
    })
}
