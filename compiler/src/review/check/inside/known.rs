//! A file that something fills in later is judged only on what is known of it now.

use super::Text;
use crate::model::Node;
use crate::model::template::TOKEN_START;
use crate::review::check::named_paths;
use crate::review::check::scripts::script_files;
use pilotlight_protocol::file::NodePath;
use pilotlight_source::diagnostic::{Diagnostic, Diagnostics, Severity};
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

const EDITORS: &[&str] =
    &["sed ", "envsubst", "perl ", "awk ", "jq ", "yq ", "python", "tee ", ">", "eval "];
const MARKS: &[&str] = &["${", "{{", "%{", "{%", "<%", "@@", TOKEN_START];

pub struct Known<'a> {
    node: &'a Node,
    /// Most configs have nothing to report, and so never ask.
    editors: OnceCell<Editors>,
}

struct Editors {
    list: Vec<Editor>,
    /// For a file's name, its path or `DIRECTORY/*`, the indexes of the editors that may change it.
    by_name: HashMap<String, Vec<usize>>,
}

/// A command, script or unit that edits some file.
struct Editor {
    /// If it is a file itself.
    path: Option<NodePath>,
    words: HashSet<String>,
}

impl Editors {
    fn of(node: &Node) -> Self {
        let mut editors = Self { list: Vec::new(), by_name: HashMap::new() };
        for entry in node.commands.lists().flat_map(|list| &list.entries) {
            editors.add(&entry.shown(), None);
        }
        let units =
            node.files.iter().filter(|file| file.path.as_str().contains("/systemd/system/"));
        for file in script_files(node).chain(units) {
            editors.add(&String::from_utf8_lossy(&file.content), Some(&file.path));
        }
        editors
    }

    /// A text may change the files that one of its editing lines names, and those whose path it keeps
    /// in a variable.
    fn add(&mut self, text: &str, path: Option<&NodePath>) {
        let edits = |text: &str| EDITORS.iter().any(|editor| text.contains(editor));
        if !edits(text) {
            return;
        }
        let text = text.replace("\\\n", " ");
        let mut names = HashSet::new();
        for line in text.lines() {
            if edits(line) {
                names.extend(named_paths::names_in(line));
            }
            for value in line.split('=').skip(1).map(|value| value.trim_start_matches('"')) {
                names.extend(named_paths::words(value).next().filter(|_| value.starts_with('/')));
            }
        }
        for name in names {
            self.by_name.entry(name.to_owned()).or_default().push(self.list.len());
        }
        // In a pattern, `\b` is no part of the word beside it.
        let words = words(&text.replace("\\b", " ")).map(str::to_owned).collect();
        self.list.push(Editor { path: path.cloned(), words });
    }
}

impl<'a> Known<'a> {
    pub fn of(node: &'a Node) -> Self {
        Self { node, editors: OnceCell::new() }
    }

    /// Adds the findings about a text that are sure to hold on the node, each at the author's own line.
    pub fn report(&self, text: &Text<'_>, inner: Diagnostics, found: &mut Diagnostics) {
        let findings = inner.into_vec();
        if findings.is_empty() {
            return;
        }
        let editors = self.editors_of(&text.file.path);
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
                    (Some(number), has_placeholder(line) || is_edited(line, &editors));
            }
            if !editors.is_empty() && finding.severity == Severity::Error {
                finding.severity = Severity::Warning;
            }
            if !is_filled_in {
                found.push(Diagnostic { at: text.file.text_at().within(&finding.at), ..finding });
            }
        }
    }

    /// Whether the node's file may have lines that we do not see.
    pub fn may_gain_lines(&self, text: &Text<'_>) -> bool {
        let is_only_a_placeholder = |line: &str| !line.contains('=') && has_placeholder(line);
        !self.editors_of(&text.file.path).is_empty() || text.text.lines().any(is_only_a_placeholder)
    }

    fn editors_of(&self, path: &NodePath) -> Vec<&Editor> {
        let all_beside = format!("{}/*", path.parents().next().unwrap_or_default());
        let all = self.editors.get_or_init(|| Editors::of(self.node));
        let mut editors = Vec::new();
        for name in [path.name(), path.as_str(), &all_beside] {
            let indexes = all.by_name.get(name).into_iter().flatten();
            editors.extend(indexes.filter_map(|index| all.list.get(*index)));
        }
        editors.retain(|editor| editor.path.as_ref() != Some(path));
        editors
    }
}

fn has_placeholder(line: &str) -> bool {
    // systemd itself fills variables in among a command's arguments, which we do not judge.
    let is_command = line.starts_with("Exec") && !line.contains(TOKEN_START);
    let line = line
        .split(' ')
        .next()
        .filter(|start| is_command && start.contains("=") && !start.ends_with('='))
        .unwrap_or(line);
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

fn is_edited(line: &str, editors: &[&Editor]) -> bool {
    let names_a_word = |editor: &&Editor| words(line).any(|word| editor.words.contains(word));
    !editors.is_empty() && (line.contains('$') || editors.iter().any(names_a_word))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.len() > 2)
}
