//! Carries root's files inside a shell script.

use super::gzip::gzip;
use crate::model::File;
use crate::shell::{always_quote, quote};
use base64::prelude::{BASE64_STANDARD, Engine};

/// `put PATH MODE` takes the content on stdin, and replaces the file whole.
pub const FUNCTION: &str = r#"put() { mkdir -p "${1%/*}" && (umask 077 && cat >"$1.new") && chmod "$2" "$1.new" && mv -f "$1.new" "$1"; }
"#;

/// Text stays readable. The script has to run with `set -eo pipefail`.
pub fn commands<'a>(files: impl IntoIterator<Item = &'a File>) -> String {
    let command = |file: &File| {
        let put = format!("put {} {}", quote(file.path.as_str()), file.mode);
        let is_text =
            |text: &&str| !text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t'));
        match std::str::from_utf8(&file.content).ok().filter(is_text) {
            Some(text) => format!("printf %s {} | {put}\n", always_quote(text)),
            None => {
                let lines: String = gzip(&file.content)
                    .chunks(3072)
                    .map(|chunk| BASE64_STANDARD.encode(chunk) + "\n")
                    .collect();
                format!("base64 -d <<'END-OF-FILE' | gzip -d | {put}\n{lines}END-OF-FILE\n")
            }
        }
    };
    files.into_iter().map(command).collect()
}
