//! User-data in gzip, in base64, or in both.

use crate::input::{Kind, kind};
use crate::model::write_files::{from_base64, gunzip};
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::Location;

const GZIP: &[u8] = b"\x1f\x8b";
const GZIP_IN_BASE64: &str = "H4sI";

pub struct Unwrapped {
    /// Under a name of its own if it was wrapped, since its lines are not those of the file.
    pub file: SourceFile,
    pub was_base64: bool,
}

pub fn unwrap(file: &SourceFile) -> Result<Unwrapped, Diagnostic> {
    let decoded = decode_base64(file)?;
    let was_base64 = decoded.is_some();
    let bytes = decoded.as_deref().unwrap_or(&file.bytes);
    let bytes = match (bytes.starts_with(GZIP), &decoded) {
        (true, _) => decompress(bytes, &file.at)?,
        (false, Some(_)) => bytes.to_vec(),
        (false, None) => return Ok(Unwrapped { file: file.clone(), was_base64 }),
    };
    let at = Location::new(format!("{} (decoded)", file.at));
    Ok(Unwrapped { file: SourceFile { at, bytes }, was_base64 })
}

pub fn decompress(bytes: &[u8], at: &Location) -> Result<Vec<u8>, Diagnostic> {
    gunzip(bytes, at)
        .map_err(|error| if error.code == Code::Limit { error } else { damaged("gzip", at) })
}

/// A word or two of plain text may be valid base64 by chance, so only user-data within it counts.
fn decode_base64(file: &SourceFile) -> Result<Option<Vec<u8>>, Diagnostic> {
    if file.bytes.iter().take(64).any(|byte| b"#:{".contains(byte)) {
        return Ok(None);
    }
    let Ok(text) = file.text() else { return Ok(None) };
    match from_base64(text.as_bytes(), &file.at) {
        Ok(bytes) if bytes.starts_with(GZIP) || kind(&super::start_of(&bytes)) != Kind::Unknown => {
            Ok(Some(bytes))
        }
        Err(_) if text.trim_start().starts_with(GZIP_IN_BASE64) => Err(damaged("base64", &file.at)),
        _ => Ok(None),
    }
}

pub fn damaged(what: &str, at: &Location) -> Diagnostic {
    let message = format!("this {what} is damaged or cut short");
    Diagnostic::error(Code::BadEncoding, at, message, "make it again from its source")
}
