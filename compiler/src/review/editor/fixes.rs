//! The fixes that can be made without knowing what the author meant.

use super::keys;
use crate::input::HEADER;
use pilotlight_source::diagnostic::{Code, Diagnostic};
use std::ops::Range;

pub struct Fix {
    pub title: String,
    /// Of the finding's first line, in characters from 0.
    pub replaced: Range<usize>,
    pub text: String,
}

/// `lines` are those of the finding's file. A finding's `fix` is the one place that names the
/// remedy, so this goes by its words, and a test holds the two together.
pub fn fix(finding: &Diagnostic, lines: &[&str]) -> Option<Fix> {
    let (start, advice) = (finding.at.position?, finding.fix.as_deref()?);
    let row = start.line.checked_sub(1)?;
    let line = lines.get(row)?.trim_start_matches('\u{feff}');
    let between = |before: &str, after: &str| advice.strip_prefix(before)?.strip_suffix(after);
    let replace = |title: String, replaced, text: String| Some(Fix { title, replaced, text });
    if finding.code == Code::MissingHeader && start.line == 1 {
        return replace(format!("Add `{HEADER}`"), 0..0, format!("{HEADER}\n"));
    }
    if finding.code == Code::BadHeader && start.line == 1 {
        let header = between("write exactly `", "`, at the top")?;
        return replace(format!("Write `{header}`"), 0..line.chars().count(), header.to_owned());
    }
    let end = finding.at.end.filter(|end| end.line == start.line)?;
    let range = start.column.checked_sub(1)?..end.column.checked_sub(1)?;
    let written: String = line.chars().take(range.end).skip(range.start).collect();
    // Anything else may be an alias, a tag, or a whole text in which the fault lies somewhere.
    let is_one_word = |c: char| c.is_ascii_alphanumeric() || "_-+.:".contains(c);
    if written.is_empty() || !written.chars().all(is_one_word) {
        return None;
    }
    match finding.code {
        Code::Retyped if advice == "put it in quotes" && !line.contains("shell:") => {
            replace("Put it in quotes".to_owned(), range, format!("'{written}'"))
        }
        Code::UnknownKey => {
            let key = between("did you mean `", "`?")?;
            // Of a key that is given twice, one value would be lost.
            if line.contains(&format!("{key}:")) || keys::siblings(lines, row).contains(&key) {
                return None;
            }
            replace(format!("Change to `{key}`"), range, key.to_owned())
        }
        _ => None,
    }
}
