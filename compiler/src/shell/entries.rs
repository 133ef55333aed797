//! Reads `runcmd` or `bootcmd`, whose entries cloud-init joins into one script. Authors spread
//! loops, pipelines and here-documents over several entries, and nothing may be put between those.

use super::calls::Call;
use super::parse::{self, Reading};
use crate::limits;

pub struct Entries {
    /// One for each text that was given.
    pub list: Vec<Entry>,
    /// From this entry on, it is not known where commands end.
    pub unfinished_from: Option<usize>,
    /// Some of the text could not be read, so there may be other calls.
    pub has_gaps: bool,
}

#[derive(Clone, Default)]
pub struct Entry {
    /// Their lines count from this entry's first.
    pub calls: Vec<Call>,
    /// A command ends with this entry, so there is a status to look at.
    pub ends_a_command: bool,
}

impl Entries {
    pub fn parse(texts: &[&str]) -> Self {
        let mut entries = Self {
            list: vec![Entry::default(); texts.len()],
            unfinished_from: None,
            has_gaps: false,
        };
        // The entries since the last command ended, and the line at which each starts.
        let mut pending = String::new();
        let mut first_lines = Vec::new();
        let mut line_count = 0;
        let mut reread_bytes = 0;
        for (index, text) in texts.iter().enumerate() {
            let first = *entries.unfinished_from.get_or_insert(index);
            reread_bytes += pending.len();
            if reread_bytes > limits::SHELL_REREAD_BYTES {
                break;
            }
            first_lines.push(line_count);
            line_count += text.matches('\n').count() + 1;
            pending.push_str(text);
            pending.push('\n');
            match parse::read(&pending, 0) {
                Reading::Unfinished => continue,
                Reading::PastTheLimits => break,
                Reading::Blank => {}
                Reading::Complete(script) => {
                    entries.has_gaps |= script.has_gaps;
                    entries.add_calls(script.calls, first, &first_lines);
                    if let Some(entry) = entries.list.get_mut(index) {
                        entry.ends_a_command = true;
                    }
                }
            }
            entries.unfinished_from = None;
            pending.clear();
            first_lines.clear();
            (line_count, reread_bytes) = (0, 0);
        }
        entries.has_gaps |= entries.unfinished_from.is_some();
        entries
    }

    /// Gives each call to the entry that it stands in. `first_lines` are those of the entries from
    /// `first` on.
    fn add_calls(&mut self, calls: Vec<Call>, first: usize, first_lines: &[usize]) {
        for mut call in calls {
            let offset = first_lines.partition_point(|line| *line <= call.line).saturating_sub(1);
            call.line -= first_lines.get(offset).copied().unwrap_or(0);
            if let Some(entry) = self.list.get_mut(first + offset) {
                entry.calls.push(call);
            }
        }
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.list.iter().flat_map(|entry| &entry.calls)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_entry_of_each_command_ends_it() {
        let commands: &[&[&str]] = &[
            &["echo if for 'a' \"it's\" # don't"],
            &["a && b > c; echo ${#x} $(d) <<< e"],
            &["dd bs=$((1<<20))"],
            &["echo \"$(echo \"it's up\") done\" \"$((1<<2))\""],
            &["if a; then", "b", "else", "c", "fi"],
            &["for a in b", "do c | while read d; do e; done", "done"],
            &["case $a in", "b) c ;;", "esac"],
            &["cat <<-'END' >f", "it's", "# fi", "\tEND"],
            &["cat <<A\nA\nb \\", "c |", "d &&", "# comment", "e"],
            &["f()", "{", "a", "}"],
            &["function f {", "a; }"],
            &["(", "echo \"a", "b\"", ")"],
            &["cat <<A <<'B C' | d", "A", "B", "B C"],
            &["a=$(", "b", ")"],
            &["a=$(case b in c) d ;; esac)"],
            &["if a; then", "b=$(case c in d) e ;; esac)", "fi"],
            &["a # b \\"],
        ];
        for texts in commands {
            let entries = Entries::parse(texts);
            let end = entries.list.iter().position(|entry| entry.ends_a_command);
            assert_eq!((end, entries.unfinished_from), (Some(texts.len() - 1), None), "{texts:?}");
        }
    }

    #[test]
    fn a_call_belongs_to_the_entry_that_it_stands_in() {
        let entries = Entries::parse(&["# a", "if b; then", "c\nd", "fi", "e 'f"]);
        let names = |entry: &Entry| -> Vec<String> {
            entry.calls.iter().map(|call| format!("{}:{}", call.program, call.line)).collect()
        };
        let found: Vec<String> = entries.list.iter().map(|entry| names(entry).join(" ")).collect();
        assert_eq!(found, ["", "b:0", "c:0 d:1", "", ""]);
        assert_eq!(entries.unfinished_from, Some(4));
    }
}
