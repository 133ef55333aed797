//! Findings as text, JSON or GitHub annotations.

use super::sources::Sources;
use super::{Format, effects};
use crate::review::secrets::Veil;
use pilotlight_protocol::terminal::printable;
use pilotlight_source::diagnostic::{Code, Diagnostic, Severity};
use pilotlight_system::redact::MASK;
use serde_json::{Value, json};

/// Of a long line, this many characters show on each side of the place.
const CONTEXT: usize = 60;

struct Excerpt {
    line: String,
    /// In characters, from 0.
    start: usize,
    length: usize,
}

/// `findings` are sorted by place.
pub fn report(
    findings: &[Diagnostic],
    format: Format,
    sources: &mut Sources,
    veil: &Veil,
) -> String {
    let mut shown: Vec<(Diagnostic, Option<Excerpt>)> = Vec::new();
    for of_one_file in findings.chunk_by(|one, other| one.at.file == other.at.file) {
        let Some(last) = of_one_file.last() else { continue };
        let needed = last.at.position.map_or(0, |position| position.line);
        let lines: Vec<String> = veil.lines(sources.text(&last.at.file)).take(needed).collect();
        let masked = |finding: &Diagnostic| Diagnostic {
            message: veil.mask_known(&finding.message),
            ..finding.clone()
        };
        shown.extend(of_one_file.iter().map(|finding| (masked(finding), excerpt(finding, &lines))));
    }
    let count =
        |severity: Severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
    let each = shown.iter().map(|(finding, excerpt)| (finding, excerpt.as_ref()));
    let plural = |count: usize| if count == 1 { "" } else { "s" };
    let summary =
        format!("{errors} error{}, {warnings} warning{}\n", plural(errors), plural(warnings));
    match format {
        Format::Text => printable(&each.map(as_text).collect::<String>()) + &summary,
        Format::Github => each.map(as_annotation).collect::<String>() + &summary,
        Format::Json => {
            let findings: Vec<Value> = each.map(as_json).collect();
            format!(
                "{:#}\n",
                json!({"version": 1, "errors": errors, "warnings": warnings, "findings": findings})
            )
        }
    }
}

fn excerpt(finding: &Diagnostic, lines: &[String]) -> Option<Excerpt> {
    let position = finding.at.position?;
    let mut line: Vec<char> = lines.get(position.line.checked_sub(1)?)?.chars().collect();
    let start = position.column.saturating_sub(1).min(line.len());
    if matches!(finding.code, Code::PlainPassword | Code::PublicSecret | Code::BadEncoding) {
        line.splice(start.., MASK.chars());
    }
    let rest: String = line.iter().skip(start).take(CONTEXT).collect();
    let is_of_a_key = matches!(
        finding.code,
        Code::UnknownKey | Code::MisplacedKey | Code::DuplicateKey | Code::Deprecated
    );
    let is_in_brackets = line.iter().take(start).any(|c| matches!(c, '[' | '{'));
    let ends =
        |c: char| (is_of_a_key && c == ':') || (is_in_brackets && ",]}".contains(c)) || c == '\t';
    let token = rest.split(" #").next()?.split(ends).next()?.trim_end();
    let cut = start.saturating_sub(CONTEXT);
    let visible =
        line.iter().skip(cut).take(2 * CONTEXT).map(|c| if c.is_control() { '→' } else { *c });
    Some(Excerpt {
        line: visible.collect(),
        start: start - cut,
        length: token.chars().count().max(1),
    })
}

type Shown<'a> = (&'a Diagnostic, Option<&'a Excerpt>);

fn as_text((finding, excerpt): Shown<'_>) -> String {
    let mut text = format!("{}\n", Diagnostic { fix: None, ..finding.clone() });
    if let Some((Excerpt { line, start, length }, position)) = excerpt.zip(finding.at.position) {
        text += &format!(
            "{:>6} | {line}\n{:>6} | {:start$}{}\n",
            position.line,
            "",
            "",
            "^".repeat(*length)
        );
    }
    if let Some(fix) = &finding.fix {
        text += &format!("  on the node: {}\n  fix: {fix}\n", effects::of(finding));
    }
    text + "\n"
}

fn as_json((finding, excerpt): Shown<'_>) -> Value {
    json!({
        "code": finding.code.name(),
        "severity": finding.severity.name(),
        "file": &*finding.at.file,
        "line": finding.at.position.map(|position| position.line),
        "column": finding.at.position.map(|position| position.column),
        "excerpt": excerpt.map(|excerpt| &excerpt.line),
        "message": finding.message,
        "effect": finding.fix.as_ref().map(|_| effects::of(finding)),
        "fix": finding.fix,
    })
}

fn as_annotation((finding, excerpt): Shown<'_>) -> String {
    let escape = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let level = if finding.severity == Severity::Note { "notice" } else { finding.severity.name() };
    let file = escape(&finding.at.file).replace(':', "%3A").replace(',', "%2C");
    let place = finding.at.position.map(|position| {
        let end = position.column + excerpt.map_or(1, |excerpt| excerpt.length);
        format!(",line={},col={},endColumn={end}", position.line, position.column)
    });
    let advice = finding
        .fix
        .as_ref()
        .map(|fix| format!("\nOn the node: {}\nFix: {fix}", effects::of(finding)));
    let message = escape(&format!("{}{}", finding.message, advice.unwrap_or_default()));
    format!(
        "::{level} file={file}{},title={}::{message}\n",
        place.unwrap_or_default(),
        finding.code.name()
    )
}
