//! The files inside a post-install or an SSH script, as `emit::unpack` wrote them.

use super::Unpacker;
use super::unquote::unquote;
use crate::emit::script::SEED_PATH;
use crate::model::write_files::from_base64;
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::Location;

struct PackedFile<'a> {
    path: String,
    mode: &'a str,
    bytes: Vec<u8>,
    /// The rest of the script.
    after: &'a str,
}

impl Unpacker<'_> {
    pub(super) fn script(&mut self, file: &SourceFile) {
        let text = String::from_utf8_lossy(&file.bytes);
        let (mut rest, mut own_lines): (&str, String) = (&text, String::new());
        while !rest.is_empty() {
            let Some(PackedFile { path, mode, bytes, after }) = self.next_file(rest, &file.at)
            else {
                let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
                own_lines.extend([line, "\n"]);
                rest = after;
                continue;
            };
            if path == SEED_PATH {
                self.user_data(SourceFile { at: file.at.clone(), bytes });
            } else {
                self.contents.add_unpacked_file(&path, mode, &bytes);
            }
            rest = after;
        }
        self.contents.add_script_itself(&own_lines);
    }

    /// The file that `text` starts with, if any.
    fn next_file<'t>(&mut self, text: &'t str, at: &Location) -> Option<PackedFile<'t>> {
        if let Some(rest) = text.strip_prefix("printf %s ") {
            let (content, rest) = unquote(rest);
            return Some(PackedFile { bytes: content.into_bytes(), ..destination(rest)? });
        }
        let file = destination(text.strip_prefix("base64 -d <<'END-OF-FILE' | gzip -d")?)?;
        let (encoded, after) = file.after.split_once("END-OF-FILE\n")?;
        let bytes = from_base64(encoded.as_bytes(), at).and_then(|bytes| self.gunzip(&bytes, at));
        Some(PackedFile { bytes: self.found.take(bytes)?, after, ..file })
    }
}

/// Reads ` | put PATH MODE`.
fn destination(text: &str) -> Option<PackedFile<'_>> {
    let (path, rest) = unquote(text.strip_prefix(" | put ")?);
    let (mode, after) = rest.trim_start().split_once('\n')?;
    Some(PackedFile { path, mode, bytes: Vec::new(), after })
}
