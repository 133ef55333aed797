//! Findings as text, JSON or GitHub annotations.

use super::effects;
use super::sources::Sources;
use crate::input::Host;
use crate::review::mask::Mask;
use pilotlight_protocol::terminal::printable;
use pilotlight_source::diagnostic::{Code, Diagnostic, Severity};
use pilotlight_source::excerpt::{self, Excerpt};
use pilotlight_system::redact::MASK;
use serde_json::{Value, json};
use std::cell::LazyCell;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Github,
}

/// A finding with its secrets masked.
struct Shown {
    finding: Diagnostic,
    excerpt: Option<Excerpt>,
}

/// `findings` are sorted by place.
pub fn report(
    findings: &[Diagnostic],
    format: Format,
    sources: &mut Sources<'_>,
    host: &Host,
) -> String {
    let mask = LazyCell::new(|| Mask::new(host));
    let mut shown = Vec::new();
    for of_one_file in findings.chunk_by(|one, other| one.at.file == other.at.file) {
        let Some(last) = of_one_file.last() else { continue };
        let needed = line_of(last).unwrap_or(0);
        let lines: Vec<String> = mask.lines(sources.text(&last.at.file)).take(needed).collect();
        for of_one_line in of_one_file.chunk_by(|one, other| line_of(one) == line_of(other)) {
            // One long line may have thousands of findings, so it is split into characters once.
            let index = of_one_line.first().and_then(line_of).and_then(|line| line.checked_sub(1));
            let line = index.and_then(|index| lines.get(index));
            let characters: Option<Vec<char>> = line.map(|line| line.chars().collect());
            for finding in of_one_line {
                let masked =
                    Diagnostic { message: mask.mask_known(&finding.message), ..finding.clone() };
                let excerpt = characters.as_ref().and_then(|line| excerpt(finding, line));
                shown.push(Shown { finding: masked, excerpt });
            }
        }
    }
    let count =
        |severity: Severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
    let plural = |count: usize| if count == 1 { "" } else { "s" };
    let summary =
        format!("{errors} error{}, {warnings} warning{}\n", plural(errors), plural(warnings));
    match format {
        Format::Text => printable(&shown.iter().map(as_text).collect::<String>()) + &summary,
        Format::Github => shown.iter().map(as_annotation).collect::<String>() + &summary,
        Format::Json => {
            let findings: Vec<Value> = shown.iter().map(as_json).collect();
            format!(
                "{:#}\n",
                json!({"version": 1, "errors": errors, "warnings": warnings, "findings": findings})
            )
        }
    }
}

fn line_of(finding: &Diagnostic) -> Option<usize> {
    Some(finding.at.position?.line)
}

fn excerpt(finding: &Diagnostic, line: &[char]) -> Option<Excerpt> {
    let position = finding.at.position?;
    let start = position.column.saturating_sub(1).min(line.len());
    let rest: String = line.iter().skip(start).take(excerpt::LONGEST).collect();
    let mut length = match finding.at.end {
        Some(end) if end.line == position.line => end.column.saturating_sub(position.column),
        // A value of several lines, or a place without an end, is underlined up to any comment.
        _ => rest.split(" #").next()?.split('\t').next()?.trim_end().chars().count(),
    };
    if matches!(
        finding.code,
        Code::UnknownKey | Code::MisplacedKey | Code::DuplicateKey | Code::Deprecated
    ) {
        // These are about a key, and not about what follows it.
        length = length.min(rest.chars().take_while(|c| *c != ':').count());
    }
    if matches!(finding.code, Code::PlainPassword | Code::PublicSecret | Code::BadEncoding) {
        let before = line.get(start.saturating_sub(excerpt::LONGEST)..start)?;
        let masked: Vec<char> = before.iter().copied().chain(MASK.chars()).collect();
        return Some(Excerpt::new(&masked, position.line, before.len()..masked.len()));
    }
    // The underline must not give a secret's length away.
    if rest.starts_with(MASK) {
        length = MASK.len();
    }
    Some(Excerpt::new(line, position.line, start..start + length))
}

fn as_text(Shown { finding, excerpt }: &Shown) -> String {
    let mut text = format!("{}\n", Diagnostic { fix: None, ..finding.clone() });
    if let Some(excerpt) = excerpt {
        text += &excerpt.draw();
    }
    if let Some(fix) = &finding.fix {
        text += &format!("  on the node: {}\n  fix: {fix}\n", effects::of(finding));
    }
    text + "\n"
}

fn as_json(Shown { finding, excerpt }: &Shown) -> Value {
    json!({
        "code": finding.code.name(),
        "severity": finding.severity.name(),
        "file": &*finding.at.file,
        "line": finding.at.position.map(|position| position.line),
        "column": finding.at.position.map(|position| position.column),
        "excerpt": excerpt.as_ref().map(|excerpt| &excerpt.text),
        "message": finding.message,
        "effect": finding.fix.as_ref().map(|_| effects::of(finding)),
        "fix": finding.fix,
    })
}

fn as_annotation(Shown { finding, excerpt }: &Shown) -> String {
    let escape = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let level = if finding.severity == Severity::Note { "notice" } else { finding.severity.name() };
    let mut place =
        format!("file={}", escape(&finding.at.file).replace(':', "%3A").replace(',', "%2C"));
    if let Some(position) = finding.at.position {
        let end = position.column + excerpt.as_ref().map_or(1, Excerpt::width);
        place += &format!(",line={},col={},endColumn={end}", position.line, position.column);
    }
    let mut message = finding.message.clone();
    if let Some(fix) = &finding.fix {
        message += &format!("\nOn the node: {}\nFix: {fix}", effects::of(finding));
    }
    format!("::{level} {place},title={}::{}\n", finding.code.name(), escape(&message))
}
