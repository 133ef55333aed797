//! What bash has and a plain `sh` lacks.

use super::bounds::precedes_a_command;
use super::tree::{unquoted, without_here_documents};
use brush_parser::Token;
use regex_lite::Regex;
use std::sync::LazyLock;

#[rustfmt::skip]
const BUILTINS: &[&str] = &["[[", "declare", "let", "mapfile", "popd", "pushd", "readarray", "shopt", "source", "typeset"];
static EXPANSION: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\$\{(?:![A-Za-z_]|#?[A-Za-z_]\w*(?:\[|/|\^|,|:[0-9 ]))").ok());
static BRACES: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?:^|[^$])\{(?:\d+\.\.\d+|[\w./-]*(?:,[\w./-]*)+)\}").ok());

pub struct BashOnly {
    /// From 1.
    pub line: usize,
    pub what: String,
    /// Every dash refuses the whole script, or this command. Otherwise it may do something else than bash.
    pub fails: bool,
}

pub fn bash_only(tokens: &[Token]) -> Vec<BashOnly> {
    let tokens = without_here_documents(tokens);
    let (mut found, mut command) = (Vec::new(), None);
    for (index, token) in tokens.iter().enumerate() {
        let (text, line) = (token.to_str(), token.location().start.line);
        let next = tokens.get(index + 1).copied();
        let next_text = next.map_or("", Token::to_str);
        let touches = |wanted: &str| {
            next_text == wanted
                && next
                    .is_some_and(|next| next.location().start.index == token.location().end.index)
        };
        let mut add =
            |what: &str, fails: bool| found.push(BashOnly { line, what: what.to_owned(), fails });
        if matches!(token, Token::Operator(..)) {
            match text {
                "<<<" | "|&" | ";&" | ";;&" => add(&format!("`{text}`"), true),
                "&>" | "&>>" => add(&format!("`{text}`"), false),
                "<" | ">" if touches("(") => add(&format!("`{text}(…)`"), true),
                "(" if touches("(") && command.is_none_or(|word| word == "for") => {
                    add("`((…))`", command.is_some())
                }
                _ => {}
            }
            if !text.contains(['<', '>']) {
                command = None;
            }
            continue;
        }
        let is_pattern = [")", "|"].contains(&next_text);
        let has = |pattern: &Option<Regex>, text: String| {
            pattern.as_ref().is_some_and(|pattern| pattern.is_match(&text))
        };
        match (command, text) {
            (None, "function") if !is_pattern => add("`function`", true),
            (None, _) if BUILTINS.contains(&text) && !is_pattern && next_text != "(" => {
                add(&format!("`{text}`"), true)
            }
            (Some("[" | "test"), "==") => add("`==` in a test", true),
            (Some("echo"), "-e") => add("`echo -e`", false),
            (Some("set"), "pipefail") => add("`pipefail`, before Debian 13,", false),
            _ if text.ends_with('=') && touches("(") => add("an array", true),
            _ if text.contains("$(") => {}
            _ if text.contains("${") && has(&EXPANSION, unquoted(text, true)) => {
                add("this form of `${…}`", true)
            }
            _ if text.contains('{')
                && text.contains([',', '.'])
                && has(&BRACES, unquoted(text, false)) =>
            {
                add("`{a,b}` or `{1..9}`", false)
            }
            _ => {}
        }
        if command.is_none() && !precedes_a_command(text) {
            command = Some(text);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        assert!(EXPANSION.is_some() && BRACES.is_some());
    }
}
