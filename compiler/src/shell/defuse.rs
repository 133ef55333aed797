//! Rewrites the few forms that the parser misreads or panics on. Each character is replaced by one
//! of the same length, so every position in the text stays true.

use regex_lite::{Captures, Regex};
use std::sync::LazyLock;

/// Takes the place of a `<<` that has no usual delimiter. Scripts hardly ever use this operator.
pub const ODD_HERE_DOCUMENT: &str = "<>";

struct Rule {
    pattern: Result<Regex, regex_lite::Error>,
    rewrite: fn(&str) -> String,
}

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let rule = |pattern, rewrite| Rule { pattern: Regex::new(pattern), rewrite };
    vec![
        // It panics on a number that is too large for a file descriptor, or for a place on the stack
        // of directories. To a shell, these are plain words.
        rule(r"[0-9]{10,}[<>]|~[+-]?[0-9]{10,}", without_digits),
        // It lacks bash's `select`, which has the form of a `for`.
        rule(r"(?m)(?:^|;)[ \t]*select +\w+ +in\s", |text| text.replacen("select", "for   ", 1)),
        // Inside `${…}` it takes `<<` for a here-document, and a lone `'` for the start of a quote.
        rule(r"\$\{[^}\n]*\}", plain_expansion),
        // It panics on some here-documents whose delimiter is missing, empty or has an expansion.
        rule(
            r#"\\<|<<<|<<-?[ \t]*\\?(?:'[\w .!@%-]+'|"[\w .!@%-]+"|[\w.!@%])(?:'\w+'|"\w+"|[\w.!@%+=:/-])*[\s>|;&]|<<"#,
            without_odd_here_document,
        ),
    ]
});

pub fn defuse(text: &str) -> String {
    let mut text = text.to_owned();
    for Rule { pattern, rewrite } in RULES.iter() {
        if let Ok(pattern) = pattern {
            text = pattern.replace_all(&text, |found: &Captures<'_>| rewrite(&found[0])).into();
        }
    }
    text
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
