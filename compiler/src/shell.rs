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

/// The word that `text` starts with, as `quote` wrote it, and the text after it.
pub fn unquote(mut text: &str) -> (String, &str) {
    let mut word = String::new();
    loop {
        let plain = text
            .find(|c: char| c.is_whitespace() || matches!(c, '\'' | '\\'))
            .unwrap_or(text.len());
        let (part, rest) = match (text.strip_prefix("\\'"), text.strip_prefix('\'')) {
            (Some(rest), _) => ("'", rest),
            (_, Some(quoted)) => quoted.split_once('\'').unwrap_or((quoted, "")),
            _ if plain == 0 => return (word, text),
            _ => text.split_at(plain),
        };
        word.push_str(part);
        text = rest;
    }
}
