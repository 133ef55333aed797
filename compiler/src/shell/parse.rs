//! Reads shell text with brush's parser, as bash would.

use super::bounds::{self, Nesting};
use super::calls::{self, Call};
use super::defuse::{ODD_HERE_DOCUMENT, defuse};
use crate::stack;
use brush_parser::ast::Program;
use brush_parser::{ParseError, ParserOptions, Token, TokenizerError};

/// What a text does, as far as can be told without running it.
#[derive(Default)]
pub struct Script {
    /// In the order written. Comments, here-documents and quoted arguments hold none.
    pub calls: Vec<Call>,
    /// Some of the text could not be read, so there may be other calls.
    pub has_gaps: bool,
}

pub enum Reading {
    /// There are only comments and blank lines.
    Blank,
    /// The text ends where a command does.
    Complete(Script),
    /// It ends inside a quote, a block or a here-document, or after `|`, `&&` or a backslash.
    Unfinished,
    PastTheLimits,
}

pub fn parse(text: &str) -> Script {
    parse_nested(text, 0)
}

/// `depth` counts the `$(…)` and `sh -c '…'` that the text stands in.
pub(super) fn parse_nested(text: &str, depth: usize) -> Script {
    // The blank line ends a command whose last character is a backslash.
    match read(&format!("{text}\n\n"), depth) {
        Reading::Blank => Script::default(),
        Reading::Complete(script) => script,
        Reading::Unfinished | Reading::PastTheLimits => unreadable(),
    }
}

/// `text` ends in a newline.
pub(super) fn read(text: &str, depth: usize) -> Reading {
    let has_own_operator = text.contains(ODD_HERE_DOCUMENT);
    let (text, options) = (&defuse(text), ParserOptions::default());
    let tokens = match tokenize(text, &options) {
        Some(Ok(tokens)) => tokens,
        Some(Err(error)) if error.is_incomplete() => return Reading::Unfinished,
        Some(Err(_)) => return Reading::Complete(unreadable()),
        None => return Reading::PastTheLimits,
    };
    let Some(last) = tokens.iter().rfind(|token| !is_newline(token)) else { return Reading::Blank };
    // A backslash has taken the final newline away.
    if !tokens.last().is_some_and(is_newline) {
        return Reading::Unfinished;
    }
    // Its lines would be taken for commands.
    if !has_own_operator && tokens.iter().any(|token| token.to_str() == ODD_HERE_DOCUMENT) {
        return Reading::PastTheLimits;
    }
    let nesting = Nesting::of(&tokens);
    if nesting.is_too_deep {
        return Reading::PastTheLimits;
    }
    let parse = || {
        let program = brush_parser::parse_tokens(&tokens, &options)?;
        Ok(calls::in_program(&program, depth))
    };
    match stack::with_room_for(nesting.levels, parse) {
        Some(Ok(script)) => Reading::Complete(script),
        Some(Err(ParseError::ParsingAtEndOfInput)) => Reading::Unfinished,
        // The mistake may be the parser's, which lacks a few rare forms such as `$(case …)`. The
        // tokens still tell where the command ends.
        Some(Err(_)) if nesting.is_closed() && !matches!(last.to_str(), "|" | "&&" | "||") => {
            Reading::Complete(unreadable())
        }
        Some(Err(_)) => Reading::Unfinished,
        None => Reading::PastTheLimits,
    }
}

/// Gives `work` the tree and the tokens of a text, if it can be read whole.
pub(super) fn with_tree<T: Send>(
    text: &str,
    work: impl FnOnce(&Program, &[Token]) -> T + Send,
) -> Option<T> {
    let (text, options) = (&defuse(text), ParserOptions::default());
    let tokens = tokenize(text, &options)?.ok()?;
    let nesting = Nesting::of(&tokens);
    if nesting.is_too_deep {
        return None;
    }
    let parse = || Some(work(&brush_parser::parse_tokens(&tokens, &options).ok()?, &tokens));
    stack::with_room_for(nesting.levels, parse)?
}

/// `text` has been through `defuse`. `None` if it has too many expansions to be read safely.
pub(super) fn tokenize(
    text: &str,
    options: &ParserOptions,
) -> Option<Result<Vec<Token>, TokenizerError>> {
    let work = || brush_parser::uncached_tokenize_str(text, &options.tokenizer_options());
    stack::with_room_for(bounds::expansions(text), work)
}

fn unreadable() -> Script {
    Script { calls: Vec::new(), has_gaps: true }
}

fn is_newline(token: &Token) -> bool {
    matches!(token, Token::Operator(text, _) if text == "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn programs(text: &str) -> Vec<String> {
        parse(text).calls.iter().map(|call| call.program.clone()).collect()
    }

    #[test]
    fn calls_are_found_wherever_a_shell_would_run_them() {
        for (text, expected) in [
            ("a | b && c; d &", "a b c d"),
            ("X=1 sudo -u app env Y=2 nohup 'a' b", "a"),
            ("if a; then b; elif c; then d; else e; fi", "a b c d e"),
            ("for i in $(a); do case $i in x) b ;; esac; done", "a b"),
            ("f() { a; }\necho \"$(b `c`)\" <(d)", "a c b d echo"),
            ("bash -ec 'a; b' name", "a b"),
            ("sh <<END\na\nEND", "a"),
            ("echo 'a; b' # c\ncat <<END\nd\nEND", "echo cat"),
            ("ssh host sh -c 'a'", "ssh"),
        ] {
            assert_eq!(programs(text).join(" "), expected, "{text}");
        }
    }

    #[test]
    fn words_lose_their_quotes_and_keep_their_variables() {
        let script = parse(r#"a 'b\c' "d \"e\" \f" g\ h "$i/j""#);
        assert_eq!(script.calls[0].arguments, [r"b\c", r#"d "e" \f"#, "g h", "$i/j"]);
    }

    #[test]
    fn what_the_parser_stumbles_over_is_read() {
        for text in [
            "echo 68719476736>/proc/sys/kernel/shmmax",
            "echo ~99999999999999999999999/'a'",
            "echo \"${x%%<<*}\"",
            "echo \"${MSG:-it's up}\"",
            "echo \"${A:=$(>'${b:c}')}\"",
        ] {
            assert_eq!(programs(&format!("{text}\nnext")), ["echo", "next"], "{text}");
        }
    }

    #[test]
    fn no_mix_of_awkward_pieces_crashes_the_parser() {
        #[rustfmt::skip]
        let pieces = [
            "${", "$(", "$((", "$[", "}", ")", "]", "(", "<<", "<<-", "<", "'", "''", "\"", "`", "\\", "\n", " ", ";",
            "E", "'E'", "#", "~", "~+", "~-", "9999999999999999999999", "$", "{", "=", "é",
        ];
        let cases: u64 = std::env::var("PROPTEST_CASES").map_or(5000, |n| n.parse().unwrap());
        let mut seed = 1_usize;
        let mut next = || {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            seed >> 33
        };
        for _ in 0..cases {
            let text: String =
                (0..3 + next() % 14).map(|_| pieces[next() % pieces.len()]).collect();
            assert!(std::panic::catch_unwind(|| parse(&text)).is_ok(), "{text:?}");
        }
    }

    #[test]
    fn no_nesting_crashes_or_hangs_the_parser() {
        let pairs = [
            ("(", ")"),
            ("$(", ")"),
            ("\"$(", ")\""),
            ("$((", "))"),
            ("${a:-", "}"),
            ("{ ", "; }"),
            ("{ echo }; ", "; }"),
            ("f() { ", "; }"),
            ("if ", "; then a; fi"),
            ("while ", "; do a; done"),
            ("case a in a) ", "\nesac"),
            ("coproc ", ""),
            ("coproc a { ", "; }"),
            ("! ", ""),
            ("a && ", ""),
        ];
        for (start, end) in pairs {
            for depth in [7, 15, 30, 60, 4000, 50_000] {
                let starts = start.repeat(depth);
                parse(&format!("{starts}a{}", end.repeat(depth)));
                parse(&format!("[[ {starts}a{} ]]", end.repeat(depth)));
                assert_eq!(parse(&format!("{starts}a; fi )")).calls.len(), 0, "{start} {depth}");
            }
        }
    }
}
