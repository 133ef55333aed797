//! The forms that `--provider` packs user-data into.

use super::damaged;
use crate::input::{Kind, kind};
use crate::model::write_files::{from_base64, gunzip};
use pilotlight_source::diagnostic::Diagnostic;
use pilotlight_source::files::SourceFile;

const GZIP: &[u8] = b"\x1f\x8b";
const GZIP_IN_BASE64: &[u8] = b"H4sI";
const MIME_PART: &str = "Content-Type: application/x-gzip\nContent-Transfer-Encoding: base64\n\n";

pub fn is_user_data(bytes: &[u8]) -> bool {
    bytes.starts_with(GZIP)
        || bytes.starts_with(GZIP_IN_BASE64)
        || kind(&String::from_utf8_lossy(bytes)) != Kind::Unknown
}

pub fn decompress(SourceFile { at, bytes }: SourceFile) -> Result<SourceFile, Diagnostic> {
    let part = str::from_utf8(&bytes)
        .ok()
        .filter(|text| text.starts_with("MIME-Version:"))
        .and_then(|text| text.split_once(MIME_PART));
    let bytes = match part {
        Some((_, part)) => {
            let encoded = part
                .trim_end()
                .strip_suffix("--=_part--")
                .ok_or_else(|| damaged(&at, "MIME message"))?;
            gunzip(&from_base64(encoded.as_bytes(), &at)?, &at)?
        }
        None if bytes.starts_with(GZIP) => gunzip(&bytes, &at)?,
        None if bytes.starts_with(GZIP_IN_BASE64) => gunzip(&from_base64(&bytes, &at)?, &at)?,
        None => bytes,
    };
    Ok(SourceFile { at, bytes })
}
