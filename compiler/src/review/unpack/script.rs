//! The files inside a post-install or an SSH script, as `target::unpack` wrote them.

use super::{Meaning, user_data};
use crate::input::{SourceFile, from_base64};
use crate::shell::unquote;
use crate::target::SEED_PATH;
use pilotlight_source::diagnostic::Diagnostics;

pub fn read(file: &SourceFile, meaning: &mut Meaning, found: &mut Diagnostics) {
    let text = String::from_utf8_lossy(&file.bytes);
    let (mut rest, mut own_lines): (&str, String) = (&text, String::new());
    while !rest.is_empty() {
        let Some((path, mode, bytes, after)) = next_file(rest, file, meaning, found) else {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            own_lines.extend([line, "\n"]);
            rest = after;
            continue;
        };
        if path == SEED_PATH {
            user_data::read(SourceFile { at: file.at.clone(), bytes }, meaning, found);
        } else {
            // The post-install places some files that its user-data has too.
            meaning.items.remove(&("file", path.clone()));
            meaning.add("file", &path, [("mode".to_owned(), mode.to_owned())], bytes);
        }
        rest = after;
    }
    meaning.add("text", "the script itself", [], own_lines.into_bytes());
}

/// The path, mode and content of the file that `text` starts with, and the text after it.
fn next_file<'a>(
    text: &'a str,
    file: &SourceFile,
    meaning: &mut Meaning,
    found: &mut Diagnostics,
) -> Option<(String, &'a str, Vec<u8>, &'a str)> {
    let (plain, rest) = match text.strip_prefix("printf %s ") {
        Some(rest) => Some(unquote(rest)).map(|(content, rest)| (Some(content), rest))?,
        None => (None, text.strip_prefix("base64 -d <<'END-OF-FILE' | gzip -d")?),
    };
    let (path, rest) = unquote(rest.strip_prefix(" | put ")?);
    let (mode, rest) = rest.trim_start().split_once('\n')?;
    if let Some(content) = plain {
        return Some((path, mode, content.into_bytes(), rest));
    }
    let (encoded, rest) = rest.split_once("END-OF-FILE\n")?;
    let bytes = found.take(
        from_base64(encoded.as_bytes(), &file.at)
            .and_then(|bytes| meaning.gunzip(&bytes, &file.at)),
    )?;
    Some((path, mode, bytes, rest))
}
