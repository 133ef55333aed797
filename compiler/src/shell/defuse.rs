//! Rewrites the few forms that the parser misreads or panics on. Each character is replaced by one
//! of the same length, so every position in the text stays true.

use regex_lite::{Captures, Regex};
use std::sync::LazyLock;

/// Takes the place of a `<<` that has no usual delimiter. Scripts hardly ever use this operator.
pub const ODD_HERE_DOCUMENT: &str = "<>";

struct Rule {
    /// A quick test that each line with a match passes. Most lines fail it, and the pattern is slow.
    may_match: fn(&str) -> bool,
    pattern: LazyLock<Result<Regex, regex_lite::Error>>,
    rewrite: fn(&str) -> String,
}

static RULES: [Rule; 4] = [
    // It panics on a number that is too large for a file descriptor, or for a place on the stack
    // of directories. To a shell, these are plain words.
    Rule {
        may_match: |line| {
            line.as_bytes().split(|byte| !byte.is_ascii_digit()).any(|run| run.len() >= 10)
        },
        pattern: LazyLock::new(|| Regex::new(r"[0-9]{10,}[<>]|~[+-]?[0-9]{10,}")),
        rewrite: without_digits,
    },
    // It lacks bash's `select`, which has the form of a `for`.
    Rule {
        may_match: |line| line.contains("select"),
        pattern: LazyLock::new(|| Regex::new(r"(?:^|;)[ \t]*select +\w+ +in\s")),
        rewrite: |text| text.replacen("select", "for   ", 1),
    },
    // Inside `${…}` it takes `<<` for a here-document, and a lone `'` for the start of a quote.
    Rule {
        may_match: has_odd_expansion,
        pattern: LazyLock::new(|| Regex::new(r"\$\{[^}\n]*\}")),
        rewrite: plain_expansion,
    },
    // It panics on some here-documents whose delimiter is missing, empty or has an expansion.
    Rule {
        may_match: |line| line.contains("<<") && !has_one_plain_here_document(line),
        pattern: LazyLock::new(|| Regex::new(HERE_DOCUMENT)),
        rewrite: without_odd_here_document,
    },
];

const HERE_DOCUMENT: &str = r#"\\<|<<<|<<-?[ \t]*\\?(?:'[\w .!@%-]+'|"[\w .!@%-]+"|[\w.!@%])(?:'\w+'|"\w+"|[\w.!@%+=:/-])*[\s>|;&]|<<"#;

pub fn defuse(text: &str) -> String {
    let mut defused = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let mut line = line.to_owned();
        for Rule { may_match, pattern, rewrite } in &RULES {
            if may_match(&line)
                && let Ok(pattern) = &**pattern
            {
                line = pattern.replace_all(&line, |found: &Captures<'_>| rewrite(&found[0])).into();
            }
        }
        defused.push_str(&line);
    }
    defused
}

fn has_odd_expansion(line: &str) -> bool {
    let mut expansions = line.split('}').filter_map(|part| part.split_once("${"));
    line.contains("${")
        && expansions.any(|(_, inside)| inside.contains("<<") || inside.contains('\''))
}

/// As in `cat <<'END' >file`.
fn has_one_plain_here_document(line: &str) -> bool {
    let rest = line.split_once("<<").unwrap_or_default().1;
    let (delimiter, rest) = rest.split_once([' ', '\n']).unwrap_or_default();
    let word =
        delimiter.strip_prefix('\'').and_then(|word| word.strip_suffix('\'')).unwrap_or(delimiter);
    !word.is_empty()
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_@".contains(&byte))
        && !rest.contains("<<")
}

fn without_digits(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_digit(), "_")
}

/// The pattern's longer forms are the usual ones, and stay.
fn without_odd_here_document(text: &str) -> String {
    if text == "<<" { ODD_HERE_DOCUMENT } else { text }.to_owned()
}

fn plain_expansion(text: &str) -> String {
    let text = text.replace("<<", "__");
    // Without a name and an operator, the `${` may well be the end of a quoted string.
    let has_operator = text.trim_start_matches("${").starts_with(|c: char| c.is_alphanumeric())
        && text.contains([':', '-', '#', '%', '/']);
    // Then the `}` may be that of an inner expansion, and the quote may end after it.
    let is_nested = text.matches("${").count() > 1 || text.contains("$(");
    let has_lone_quote = has_operator && !is_nested && text.matches('\'').count() == 1;
    if has_lone_quote { text.replace('\'', "_") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        assert!(RULES.iter().all(|rule| rule.pattern.is_ok()));
    }
}
