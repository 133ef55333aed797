//! Keeps users' text as text in shell lines.

use std::borrow::Cow;

pub fn quote(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-:+,@".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else {
        always_quote(word).into()
    }
}

/// For a word that could otherwise be a keyword or an assignment.
pub fn always_quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

pub fn join<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// A built-in script without its comments, which would only use up the user-data's room.
pub fn without_comments(script: &str) -> String {
    let is_code = |line: &&str| !line.trim_start().starts_with('#') && !line.trim().is_empty();
    script.split_inclusive('\n').filter(is_code).collect()
}
