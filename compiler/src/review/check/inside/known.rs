//! A file that something fills in later is judged only on what is known of it now.

use super::Text;
use crate::model::Node;
use crate::model::template::TOKEN_START;
use crate::review::check::scripts::script_files;
use pilotlight_source::diagnostic::{Diagnostic, Diagnostics, Severity};

const EDITORS: &[&str] =
    &["sed ", "envsubst", "perl ", "awk ", "jq ", "yq ", "python", "tee ", ">", "eval "];
const MARKS: &[&str] = &["${", "{{", "%{", "{%", "<%", "@@", TOKEN_START];

pub struct Known {
    /// The commands and scripts that edit any file.
    edits: Vec<String>,
}

impl Known {
    pub fn of(node: &Node) -> Self {
        let mut edits: Vec<String> = node
            .commands
            .lists()
            .flat_map(|list| &list.entries)
            .map(|entry| entry.shown())
            .collect();
        let units =
            node.files.iter().filter(|file| file.path.as_str().contains("/systemd/system/"));
        edits.extend(
            script_files(node)
                .chain(units)
                .map(|file| String::from_utf8_lossy(&file.content).into_owned()),
        );
        edits.retain(|text| EDITORS.iter().any(|editor| text.contains(editor)));
        Self { edits }
    }

    /// Adds the findings about a text that are sure to hold on the node, each at the author's own line.
    pub fn report(&self, text: &Text<'_>, inner: Diagnostics, found: &mut Diagnostics) {
        let findings = inner.into_vec();
        if findings.is_empty() {
            return;
        }
        let edits = self.edits_of(text);
        let lines: Vec<&str> = text.text.lines().collect();
        let (mut last_line, mut is_filled_in) = (None, false);
        for mut finding in findings {
            let number = finding.at.position.map(|position| position.line);
            if last_line != Some(number) {
                let line = number
                    .and_then(|number| lines.get(number.checked_sub(1)?))
                    .copied()
                    .unwrap_or_default();
                (last_line, is_filled_in) =
                    (Some(number), has_placeholder(line) || is_edited(line, &edits));
            }
            if !edits.is_empty() && finding.severity == Severity::Error {
                finding.severity = Severity::Warning;
            }
            if !is_filled_in {
                found.push(Diagnostic { at: text.file.text_at().within(&finding.at), ..finding });
            }
        }
    }

    /// The scripts in which a line both edits and names this file, or which keep its path in a variable.
    fn edits_of(&self, text: &Text<'_>) -> String {
        let path = &text.file.path;
        let all_beside = format!("{}/*", path.parents().next().unwrap_or_default());
        let edits_it = |line: &str| {
            (line.contains(path.name()) || line.contains(&all_beside))
                && (EDITORS.iter().any(|editor| line.contains(editor))
                    || line.contains(&format!("={path}"))
                    || line.contains(&format!("=\"{path}")))
        };
        let scripts = self.edits.iter().filter(|script| {
            script.as_bytes() != text.file.content
                && script.replace("\\\n", " ").lines().any(edits_it)
        });
        scripts.map(String::as_str).collect()
    }
}

fn has_placeholder(line: &str) -> bool {
    let is_marked = |word: &str| {
        let is_capitals = |inner: &str| {
            inner.len() > 1 && inner.chars().all(|c| c.is_ascii_uppercase() || "_-".contains(c))
        };
        [("__", "__"), ("<", ">"), ("@", "@"), ("%", "%")].iter().any(|(start, end)| {
            word.strip_prefix(start)
                .and_then(|rest| rest.strip_suffix(end))
                .is_some_and(is_capitals)
        })
    };
    MARKS.iter().any(|mark| line.contains(mark))
        || line.split([' ', '\t', '=', ':', ',', '"', '/', '[', ']']).any(is_marked)
}

fn is_edited(line: &str, edits: &str) -> bool {
    let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
    !edits.is_empty()
        && (line.contains('$') || words.any(|word| word.len() > 2 && edits.contains(word)))
}
