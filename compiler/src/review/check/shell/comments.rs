//! Commands that YAML cuts short, since it takes ` #` for the start of a comment.

use crate::model::commands::CommandList;
use crate::review::check::sources::Sources;
use crate::shell::{self, Mistake, MistakeKind, Syntax};
use pilotlight_source::diagnostic::{Code, Diagnostics};

/// Returns whether an entry was cut off inside its quotes, which hides any later mistake.
pub fn report_cuts(list: &CommandList, sources: &mut Sources<'_>, found: &mut Diagnostics) -> bool {
    let message = "YAML takes the rest of this line, from ` #` on, for a comment";
    let fix = "put the whole entry in quotes, or write it as a `|` block";
    let entries: Vec<_> = list.with_syntax().collect();
    for of_one_file in entries.chunk_by(|(one, _), (other, _)| one.at.file == other.at.file) {
        let Some((first, _)) = of_one_file.first() else { continue };
        let lines: Vec<&str> = sources.text(&first.at.file).lines().collect();
        for on_one_line in of_one_file.chunk_by(|(one, _), (other, _)| {
            one.at.end.map(|end| end.line) == other.at.end.map(|end| end.line)
        }) {
            let Some((command, syntax)) = on_one_line.last() else { continue };
            let Some(end) = command.at.end else { continue };
            let line = lines.get(end.line.saturating_sub(1)).copied().unwrap_or_default();
            let after: String = line.chars().skip(end.column.saturating_sub(1)).collect();
            let Some(comment) = after.trim_start().strip_prefix('#').filter(|_| end.column > 1)
            else {
                continue;
            };
            let has_open_quote = || {
                matches!(
                    shell::syntax(&command.text),
                    Syntax::Wrong(Mistake { kind: MistakeKind::OpenQuote, .. })
                )
            };
            if !syntax.ends_a_command && has_open_quote() {
                found.error(Code::CutByComment, &command.at, message, fix);
                return true;
            }
            // People put a space after the `#` of a real comment.
            if !comment.starts_with([' ', '#'])
                && [" > ", " >/", " >> ", " | ", " && "].iter().any(|sign| comment.contains(sign))
            {
                found.warning(Code::CutByComment, &command.at, message, fix);
            }
        }
    }
    false
}
