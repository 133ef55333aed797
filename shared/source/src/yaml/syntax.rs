//! Turns the parser's complaints into errors with a fix.

use super::{YamlError, YamlErrorKind};
use crate::location::Location;
use granit_parser::{ErrorKind, ScanError};

pub(super) const MAX_DEPTH: usize = 64;

pub(super) fn too_deep(at: &Location) -> YamlError {
    let message = format!("YAML is nested more than {MAX_DEPTH} levels deep");
    YamlError::limit(at, message, "flatten the structure")
}

pub(super) fn explain(error: &ScanError, text: &str, file: &Location) -> YamlError {
    let at = file.at(error.marker().line(), error.marker().col() + 1);
    let nearby = || text.lines().skip(error.marker().line().saturating_sub(2)).take(2);
    let fix = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(&at),
        _ if nearby().any(|line| line.contains('\u{a0}')) => {
            "replace the no-break spaces on this line or the one before with spaces"
        }
        _ if nearby().any(|line| line.trim_start().starts_with("//")) => {
            "remove the `//` comment, or start it with `#`"
        }
        ErrorKind::PlainScalarStartsWithDashFlowIndicator
        | ErrorKind::BlockEntryInFlowCollection => "quote the dash: [tar, -xf, \"-\"]",
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabAtBlockScalarStart
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar => "indent with spaces, not tabs",
        ErrorKind::UnknownAnchor => {
            "define the anchor first, or quote a value that starts with `*`"
        }
        ErrorKind::CommentNotSeparated => "put a space before the `#`",
        ErrorKind::MappingValueNotAllowed | ErrorKind::InvalidColonPlacement => {
            "quote a value that contains `: `, or line the key up with its neighbours"
        }
        ErrorKind::UnknownQuotedScalarEscape => "double the backslash, or use single quotes",
        ErrorKind::UnclosedQuotedScalar | ErrorKind::DocumentIndicatorInQuotedScalar => {
            "close the quote"
        }
        ErrorKind::InvalidTrailingSingleQuotedScalar
        | ErrorKind::InvalidTrailingDoubleQuotedScalar => {
            "quote the whole value, or write it as a `|` block"
        }
        ErrorKind::UnclosedFlowCollection { .. }
        | ErrorKind::MismatchedFlowCollectionEnd { .. } => {
            "close the bracket, or quote a value that starts with one"
        }
        _ => "check the indentation here, and quote values that start with punctuation",
    };
    let is_stricter = matches!(
        error.kind(),
        ErrorKind::PlainScalarStartsWithDashFlowIndicator | ErrorKind::CommentNotSeparated
    );
    let kind = if is_stricter { YamlErrorKind::Stricter } else { YamlErrorKind::Syntax };
    YamlError { kind, ..YamlError::syntax(&at, format!("invalid YAML: {}", error.info()), fix) }
}

/// PyYAML refuses control characters, and takes three others for line breaks where the parser
/// here does not.
pub(super) fn check_characters(text: &str, file: &Location) -> Result<(), YamlError> {
    let refused = |c: char| {
        (c.is_control() && !matches!(c, '\t' | '\n' | '\r'))
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}')
    };
    match text.char_indices().find(|(_, c)| refused(*c)) {
        None => Ok(()),
        Some((index, c)) => Err(YamlError::syntax(
            &file.after(text.get(..index).unwrap_or_default()),
            format!("YAML cannot hold the raw character U+{:04X}", u32::from(c)),
            "remove it, or write it as a \\u escape inside double quotes",
        )),
    }
}
