//! The parts of a MIME message.

use super::parts::{Part, Parts, Role};
use super::wrapping::{damaged, decompress};
use crate::limits;
use mailparse::body::Body;
use mailparse::{MailHeaderMap, ParsedMail};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::{Location, Position};

/// cloud-init looks this far for `MIME-Version:`.
const VERSION_WITHIN: usize = 4096;
#[rustfmt::skip]
const GZIP_TYPES: &[&str] = &[
    "application/gzip", "application/gzip-compressed", "application/gzipped", "application/x-compress",
    "application/x-compressed", "application/x-gunzip", "application/x-gzip", "application/x-gzip-compressed",
];

/// Whether a text starts at the first boundary of a message.
pub fn lacks_its_headers(start: &str) -> bool {
    let mut lines = start.trim_start().lines();
    lines.next().is_some_and(|line| line.starts_with("--") && line.trim_end() != "---")
        && lines.take(4).any(|line| line.to_ascii_lowercase().starts_with("content-type:"))
}

struct Message<'a> {
    text: &'a str,
    at: &'a Location,
    /// The offset at which each line ends.
    line_ends: Vec<usize>,
}

pub fn add_parts(file: &SourceFile, parts: &mut Parts<'_>) -> Option<()> {
    let text = parts.found.take(file.text())?;
    if lacks_its_headers(&text) {
        let message = "these are the parts of a MIME message, and its own headers are missing";
        let fix = "start with `Content-Type: multipart/mixed; boundary=\"…\"`, `MIME-Version: 1.0` and a blank line";
        parts.found.error(Code::MissingHeader, &file.at.at(1, 1), message, fix);
        return None;
    }
    check_start(&text, &file.at, parts.found);
    let mut headers_on = text.trim_start();
    if headers_on.starts_with("From ") {
        headers_on = headers_on.split_once('\n').unwrap_or_default().1;
    }
    let mail =
        mailparse::parse_mail(headers_on.as_bytes()).map_err(|_| damaged("MIME message", &file.at));
    let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
    Message { text: &text, at: &file.at, line_ends }.add(&parts.found.take(mail)?, 0, parts)
}

/// `build` mends both of these.
fn check_start(text: &str, at: &Location, found: &mut Diagnostics) {
    let (first, start) = (at.at(1, 1), format!("{text:.VERSION_WITHIN$}").to_ascii_lowercase());
    if text.starts_with(char::is_whitespace) {
        let message = "white space stands before the headers, so cloud-init sees none";
        found.warning(
            Code::BadHeader,
            &first,
            message,
            "make the first header the very first characters",
        );
    } else if !start.contains("mime-version:") {
        let message = "without `MIME-Version`, cloud-init does not take this for a message";
        found.warning(Code::BadHeader, &first, message, "add `MIME-Version: 1.0` to these headers");
    }
}

impl Message<'_> {
    fn add(&self, mail: &ParsedMail<'_>, depth: usize, parts: &mut Parts<'_>) -> Option<()> {
        let at = self.place_of(mail.raw_bytes).start();
        if !mail.ctype.mimetype.starts_with("multipart/") {
            let part = self.part(mail, parts)?;
            return parts.open(part);
        }
        if depth == limits::MIME_DEPTH {
            let message = format!("MIME messages are nested over {} deep", limits::MIME_DEPTH);
            parts.found.error(Code::Limit, &at, message, "put all parts into one message");
            return None;
        }
        if mail.subparts.is_empty() {
            let fix =
                "start each part with `--` and the `boundary` of this header, on a line of its own";
            parts.found.error(Code::BadHeader, &at, "no part has this message's boundary", fix);
            return None;
        }
        self.check_outside_parts(mail, parts.found);
        for part in &mail.subparts {
            self.add(part, depth + 1, parts)?;
        }
        Some(())
    }

    /// What stands before the first boundary or after the last is no part, whatever it looks like.
    fn check_outside_parts(&self, mail: &ParsedMail<'_>, found: &mut Diagnostics) {
        let offset =
            |slice: &[u8]| slice.as_ptr().addr().saturating_sub(mail.raw_bytes.as_ptr().addr());
        let (Some(first), Some(last)) = (mail.subparts.first(), mail.subparts.last()) else {
            return;
        };
        let before = mail.raw_bytes.get(..offset(first.raw_bytes));
        let after = mail.raw_bytes.get(offset(last.raw_bytes) + last.raw_bytes.len()..);
        for outside in [before, after].into_iter().flatten() {
            let mut lines = outside.split(|byte| *byte == b'\n');
            if let Some(line) =
                lines.find(|line| line.starts_with(b"#!") || line.starts_with(b"#cloud-"))
            {
                let message = "this stands before the first boundary or after the closing one, so it is no part";
                let fix = "make it a part; only the last boundary of all ends in `--`";
                found.warning(Code::Ignored, &self.place_of(line).start(), message, fix);
            }
        }
    }

    fn part(&self, mail: &ParsedMail<'_>, parts: &mut Parts<'_>) -> Option<Part> {
        let header_at = self.place_of(mail.raw_bytes).start();
        let decoded_at = Location::new(format!("{} (part {})", self.at, parts.count() + 1));
        let as_written =
            |bytes: &[u8]| SourceFile { at: self.place_of(bytes), bytes: bytes.to_vec() };
        let mut file = match (self.body_without_a_gap(mail), mail.get_body_encoded()) {
            (Some(body), _) => as_written(body),
            (_, Body::SevenBit(body) | Body::EightBit(body)) => as_written(body.get_raw()),
            (_, Body::Binary(body)) => as_written(body.get_raw()),
            (_, Body::Base64(body) | Body::QuotedPrintable(body)) => {
                let bytes = body.get_decoded().map_err(|_| damaged("part", &header_at));
                SourceFile { at: decoded_at.clone(), bytes: parts.found.take(bytes)? }
            }
        };
        let mut content_type = mail.ctype.mimetype.as_str();
        let header = |name: &str| mail.headers.get_first_value(name);
        let mut merge_type = header("Merge-Type").or_else(|| header("X-Merge-Type"));
        if GZIP_TYPES.contains(&content_type) {
            file = SourceFile {
                at: decoded_at,
                bytes: parts.found.take(decompress(&file.bytes, &header_at))?,
            };
            // cloud-init makes a new part of it, which lacks that header.
            (content_type, merge_type) = ("text/plain", None);
        }
        let role = match header("Launch-Index") {
            Some(_) => Role::ForLaunchIndex,
            None => Role::of(content_type, &file.bytes),
        };
        let filename = mail.get_content_disposition().params.remove("filename");
        let filename = filename.or_else(|| mail.ctype.params.get("name").cloned());
        Some(Part { role, file, filename, merge_type })
    }

    /// For Python, a line that is no header starts the body, even if no blank line comes before it.
    fn body_without_a_gap<'m>(&self, mail: &'m ParsedMail<'_>) -> Option<&'m [u8]> {
        let mut offset = 0;
        for line in mail.raw_bytes.split_inclusive(|byte| *byte == b'\n') {
            let after_name = line.iter().find(|byte| !byte.is_ascii_graphic() || **byte == b':');
            if line == b"\n" {
                return None;
            } else if after_name != Some(&b':')
                && !line.starts_with(b" ")
                && !line.starts_with(b"\t")
            {
                return mail.raw_bytes.get(offset..);
            }
            offset += line.len();
        }
        None
    }

    /// `slice` is a piece of the message's own text.
    fn place_of(&self, slice: &[u8]) -> Location {
        let start = slice.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        let line_at = |offset: usize| self.line_ends.partition_point(|end| *end < offset) + 1;
        let end = Position { line: line_at(start + slice.len()) + 1, column: 1 };
        Location { end: Some(end), ..self.at.at(line_at(start), 1) }
    }
}
