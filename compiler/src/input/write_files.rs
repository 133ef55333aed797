//! Reads cloud-config's `write_files`, with cloud-init's meaning.

use super::Context;
use crate::limits;
use crate::node::{self, File, fields};
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use flate2::read::MultiGzDecoder;
use pilotlight_protocol::file::{Mode, Owner};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Value, Yaml};
use std::io::Read;

const FIELDS: &[&str] =
    &["path", "content", "owner", "permissions", "encoding", "append", "defer", "source"];
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireCanonical),
);

/// For coreos-cloudinit, modes are `always_octal`.
pub fn read(entries: &Yaml, always_octal: bool, context: &mut Context<'_>) -> Vec<File> {
    let mut files = Vec::new();
    for entry in fields::list(entries, "write_files", context.found) {
        let Some(file) = read_entry(entry, always_octal, context.found) else { continue };
        if context.found.take(context.disk.charge(file.content.len(), &file.at)).is_none() {
            break;
        }
        files.push(file);
    }
    files
}

fn read_entry(entry: &Yaml, always_octal: bool, found: &mut Diagnostics) -> Option<File> {
    let map = fields::map(entry, "write_files entry", found)?;
    fields::only(map, "write_files", FIELDS, found);
    let owner = map.get("owner").and_then(|owner| {
        let text = fields::scalar(owner, "owner", found)?;
        found.take(node::parse_owner(text, &owner.at))
    });
    let mode = map.get("permissions").and_then(|mode| read_mode(mode, always_octal, found));
    let content = read_content(map, found);
    let (append, defer) = (fields::flag(map, "append", found), fields::flag(map, "defer", found));
    let Some(path) = map.get("path") else {
        found.error(Code::BadPath, &entry.at, "this file has no `path`", "add one");
        return None;
    };
    let path = node::parse_path(fields::scalar(path, "path", found)?, &path.at);
    Some(File {
        owner: owner.unwrap_or_else(Owner::root),
        append: append.unwrap_or(false),
        defer: defer.unwrap_or(false),
        download: map.get("source").cloned(),
        inline: map.get("encoding").is_none_or(|encoding| encoding.as_str() == Some("text/plain")),
        source: "write_files".to_owned(),
        ..File::plain(found.take(path)?, content?, mode.unwrap_or(Mode::PUBLIC), &entry.at)
    })
}

/// A string is octal, and a number is the bits themselves.
fn read_mode(value: &Yaml, always_octal: bool, found: &mut Diagnostics) -> Option<Mode> {
    let written = fields::scalar(value, "permissions", found)?;
    let number = if let Value::Int(bits) = value.value {
        Some(bits).filter(|_| !always_octal)
    } else {
        None
    };
    let mode = number.map_or_else(|| Mode::from_octal(written.trim()), Mode::from_bits);
    let mode = found.take(mode.map_err(|_| node::bad_mode(written, &value.at)))?;
    if number.is_some_and(|bits| is_mistaken_decimal(written, bits)) {
        let message = format!("{written} is a decimal number, so the mode becomes {mode}");
        found.warning(
            Code::BadMode,
            &value.at,
            message,
            format!("write '0{written}', with the quotes"),
        );
    }
    Some(mode)
}

/// Generators write 420 for 0644 on purpose. People write 644, which is 01204.
pub fn is_mistaken_decimal(written: &str, bits: i128) -> bool {
    let usual = [
        0o400, 0o440, 0o444, 0o500, 0o550, 0o555, 0o600, 0o640, 0o644, 0o660, 0o664, 0o666, 0o700,
        0o750, 0o755, 0o775, 0o777,
    ];
    !written.starts_with('0')
        && written.len() >= 3
        && !written.contains(['8', '9'])
        && !usual.contains(&bits)
}

fn read_content(map: &Mapping, found: &mut Diagnostics) -> Option<Vec<u8>> {
    let Some(content) = map.get("content") else { return Some(Vec::new()) };
    let bytes = match &content.value {
        Value::Text(text) => text.as_bytes(),
        Value::Binary(bytes) => bytes,
        _ => {
            return found.take(Err(Diagnostic::wrong_type(
                content,
                "content",
                "a string: quote it, or start it with `|`",
            )));
        }
    };
    let at = &content.at;
    let encoding =
        fields::text(map, "encoding", found).unwrap_or_default().trim().to_ascii_lowercase();
    let decoded = match encoding.as_str() {
        "" | "text/plain" => Ok(bytes.to_vec()),
        "b64" | "base64" => from_base64(bytes, at),
        "gz" | "gzip" => gunzip(bytes, at),
        "gz+b64" | "gz+base64" | "gzip+b64" | "gzip+base64" => {
            from_base64(bytes, at).and_then(|bytes| gunzip(&bytes, at))
        }
        _ => {
            let message = format!(
                "cloud-init has no encoding `{encoding:.40}`, so the content is written as it stands"
            );
            found.warning(Code::BadEncoding, at, message, "use b64, gzip, gz+b64 or text/plain");
            Ok(bytes.to_vec())
        }
    };
    found.take(decoded)
}

pub fn from_base64(text: &[u8], at: &Location) -> Result<Vec<u8>, Diagnostic> {
    let compact: Vec<u8> =
        text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    BASE64.decode(compact).map_err(|_| {
        let fix = "encode it again with `base64 -w0`, or remove `encoding`";
        Diagnostic::error(Code::BadEncoding, at, "this content is not valid base64", fix)
    })
}

pub fn gunzip(compressed: &[u8], at: &Location) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    MultiGzDecoder::new(compressed)
        .take(limits::FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|_| {
            let fix = "use `encoding: gz+b64` with the output of `gzip | base64 -w0`";
            Diagnostic::error(Code::BadEncoding, at, "this content is not valid gzip", fix)
        })?;
    if bytes.len() > limits::FILE_BYTES {
        let message = format!("this unpacks to over {}", limits::in_mib(limits::FILE_BYTES));
        return Err(Diagnostic::error(Code::Limit, at, message, "have the node download it"));
    }
    Ok(bytes)
}
