//! cloud-config's `write_files`, with cloud-init's meaning. We write this list anew for every target,
//! so each mistake in it is an error.

use super::files::{self, Download, File, HttpRequest};
use super::shape::Quirk::{Content, Encoding, Mode as IsMode};
use super::shape::Shape::{self, Dict, Flag, List, Map, Text, With, Word};
use super::shape::{FieldShapes, filled};
use super::template::is_placeholder;
use crate::limits;
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use flate2::read::MultiGzDecoder;
use pilotlight_protocol::file::{Mode, Owner};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::files::Disk;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Value, Yaml};
use std::io::Read;

const ENCODINGS: &[&str] = &[
    "b64",
    "base64",
    "gz",
    "gzip",
    "gz+b64",
    "gz+base64",
    "gzip+b64",
    "gzip+base64",
    "text/plain",
];
const FIELDS: FieldShapes = &[
    ("path", Text),
    ("content", With(Content, &Text)),
    ("owner", Text),
    ("permissions", With(IsMode, &Text)),
    ("append", Flag),
    ("defer", Flag),
    ("encoding", With(Encoding, &Word(ENCODINGS))),
    ("source", Map(&[("uri", Text), ("headers", Dict(&Text))], &["uri"])),
];
pub const SHAPE: Shape = filled(&List(&Map(FIELDS, &["path"])));

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireCanonical),
);

/// For coreos-cloudinit, modes are `always_octal`. Decoded content counts against `disk`'s limits.
pub fn parse(
    list: &Yaml,
    always_octal: bool,
    disk: &mut Disk,
    found: &mut Diagnostics,
) -> Vec<File> {
    let mut files = Vec::new();
    for entry in fields::list(list, "write_files", found) {
        let Some(file) = parse_entry(entry, always_octal, found) else { continue };
        if found.take(disk.charge(file.content.len(), &file.at)).is_none() {
            break;
        }
        files.push(file);
    }
    files
}

pub fn parse_entry(entry: &Yaml, always_octal: bool, found: &mut Diagnostics) -> Option<File> {
    let map = Fields::of(entry, "write_files", found)?;
    let [path, content, owner, permissions, encoding, append, defer, source] =
        ["path", "content", "owner", "permissions", "encoding", "append", "defer", "source"]
            .map(|name| map.get(name));
    map.refuse_unasked(found);

    let owner = owner.and_then(|owner| read_owner(owner, found)).unwrap_or_else(Owner::root);
    let mode =
        permissions.and_then(|mode| read_mode(mode, always_octal, found)).unwrap_or(Mode::PUBLIC);
    let inline = encoding.is_none_or(|encoding| encoding.as_str() == Some("text/plain"));
    // Encoded content has no lines to point at.
    let content_at = content.map(|content| match content.as_str() {
        Some(_) if inline => content.at.clone(),
        _ => content.at.start(),
    });
    let content = match content {
        Some(content) => read_content(content, encoding, found),
        None => Some(Vec::new()),
    };
    let append = append.and_then(|flag| fields::boolean(flag, "append", found)) == Some(true);
    let defer = defer.and_then(|flag| fields::boolean(flag, "defer", found)) == Some(true);
    let Some(path) = path else {
        found.error(Code::BadPath, &entry.at, "this file has no `path`", "add one");
        return None;
    };
    let path = files::parse_path(fields::scalar(path, "path", found)?, &path.at);
    Some(File {
        owner,
        append,
        defer,
        download: source.map(read_download).map(Box::new),
        inline,
        content_at: content_at.map(Box::new),
        source: "write_files".to_owned(),
        ..File::plain(found.take(path)?, content?, mode, &entry.at)
    })
}

fn read_owner(value: &Yaml, found: &mut Diagnostics) -> Option<Owner> {
    let text = fields::scalar(value, "owner", found)?;
    found.take(files::parse_owner(text, &value.at))
}

fn read_download(source: &Yaml) -> Download {
    let mut found = Diagnostics::default();
    let request = read_request(source, &mut found).filter(|_| !found.has_errors());
    Download { as_written: source.clone(), request: request.ok_or_else(|| found.into_vec()) }
}

fn read_request(source: &Yaml, found: &mut Diagnostics) -> Option<HttpRequest> {
    let map = Fields::of(source, "source", found)?;
    let (url, headers) = (map.get("uri").and_then(Yaml::as_str), map.get("headers"));
    map.refuse_unasked(found);
    let Some(url) = url.filter(|url| url.contains("://") && !url.contains(char::is_control)) else {
        found.error(Code::BadValue, &source.at, "this `source` has no URL", "add `uri: https://…`");
        return None;
    };
    let mut request = HttpRequest { url: url.to_owned(), headers: Vec::new() };
    if let Some(headers) = headers {
        for header in Fields::of(headers, "headers", found)?.all() {
            let value = fields::line(header.value, "header", found)?;
            request.headers.push(format!("{}: {value}", header.name()));
        }
    }
    Some(request)
}

/// A string is octal, and a number is the bits themselves.
fn read_mode(value: &Yaml, always_octal: bool, found: &mut Diagnostics) -> Option<Mode> {
    let written = fields::scalar(value, "permissions", found)?;
    let number = match value.value {
        Value::Int(bits) if !always_octal => Some(bits),
        _ => None,
    };
    let mode = number.map_or_else(|| Mode::from_octal(written.trim()), Mode::from_bits);
    let mode = found.take(mode.map_err(|_| files::bad_mode(written, &value.at)))?;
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

fn read_content(
    content: &Yaml,
    encoding: Option<&Yaml>,
    found: &mut Diagnostics,
) -> Option<Vec<u8>> {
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
    let encoding = encoding.and_then(|encoding| fields::scalar(encoding, "encoding", found));
    let encoding = encoding.unwrap_or_default().trim().to_ascii_lowercase();
    let decoded = match encoding.as_str() {
        "" | "text/plain" => Ok(bytes.to_vec()),
        "b64" | "base64" => from_base64(&without_strays(bytes, at, found), at),
        "gz" | "gzip" => gunzip(bytes, at),
        "gz+b64" | "gz+base64" | "gzip+b64" | "gzip+base64" => {
            from_base64(&without_strays(bytes, at, found), at).and_then(|bytes| gunzip(&bytes, at))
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

/// cloud-init passes over what is not of base64's alphabet. That must not make a word of `${cert}`.
fn without_strays(text: &[u8], at: &Location, found: &mut Diagnostics) -> Vec<u8> {
    let belongs = |byte: &u8| {
        byte.is_ascii_alphanumeric() || byte.is_ascii_whitespace() || b"+/=".contains(byte)
    };
    let kept: Vec<u8> = text.iter().copied().filter(belongs).collect();
    if kept.len() == text.len()
        || is_placeholder(&String::from_utf8_lossy(text))
        || from_base64(&kept, at).is_err()
    {
        return text.to_vec();
    }
    let message = "cloud-init passes over the characters here that are not base64";
    found.warning(Code::Ignored, at, message, "check that the content is whole, and remove them");
    kept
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
