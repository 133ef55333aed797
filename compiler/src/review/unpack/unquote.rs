//! The reverse of `shell::quote`, for reading back the shell in an artefact that we built.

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
