//! Takes parts out of a cloud-config's text, so that the rest keeps its comments and its layout.

use crate::input::HEADER;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;
use std::ops::Range;

pub struct Text<'a> {
    /// `None` for one that was taken out.
    lines: Vec<Option<&'a str>>,
}

impl<'a> Text<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { lines: text.lines().map(Some).collect() }
    }

    /// Takes out a key or an entry of a list, which runs from `start` to the end of `value`. Returns the
    /// comments above it, and those within it that are no part of the value `kept`.
    pub fn take(&mut self, start: &Location, value: &Yaml, kept: Option<&Yaml>) -> String {
        let (first, end) = (indexes(start).start, indexes(&value.at).end);
        let is_comment = |index: &usize| self.line(*index).trim_start().starts_with('#');
        // The first line is the header. A comment that is indented further may end the text before it.
        let is_above = |index: &usize| {
            is_comment(index) && indent(self.line(*index)) <= indent(self.line(first))
        };
        let above = (1..first).rev().take_while(is_above).last().unwrap_or(first);
        let content = kept.map_or(0..0, |kept| indexes(&kept.at));
        let mut comments = String::new();
        for index in above..end {
            if !content.contains(&index) {
                comments.extend(comment_of(self.line(index)).map(|comment| format!("{comment}\n")));
            }
            self.lines.get_mut(index).and_then(Option::take);
        }
        // Otherwise the blank lines between all that is taken would pile up.
        if above.checked_sub(1).is_some_and(|before| self.line(before).trim().is_empty()) {
            let after = self.lines.iter_mut().skip(end);
            for blank in after.take_while(|line| line.is_some_and(|line| line.trim().is_empty())) {
                *blank = None;
            }
        }
        comments
    }

    /// Takes out the line of a key whose entries have all been taken.
    pub fn take_key(&mut self, key: &Yaml) {
        self.lines.get_mut(indexes(&key.at).start).and_then(Option::take);
    }

    fn line(&self, index: usize) -> &'a str {
        self.lines.get(index).copied().flatten().unwrap_or_default()
    }

    /// What is left, with `addition` before the first key.
    pub fn finish(self, addition: &str) -> String {
        let mut lines: Vec<&str> = self.lines.into_iter().flatten().collect();
        let is_preamble = |line: &&&str| line.starts_with(HEADER) || line.starts_with(['%', '-']);
        let place = lines.iter().take_while(is_preamble).count();
        let start =
            lines.iter().position(|line| line.trim_end() == "---").map_or(place, |index| index + 1);
        lines.insert(start, addition);
        lines.join("\n") + "\n"
    }
}

/// Of its lines, from 0. A block of text ends at the start of the line after it.
fn indexes(at: &Location) -> Range<usize> {
    let Some(start) = at.position else { return 0..0 };
    let end = at.end.map_or(start.line, |end| {
        if end.line > start.line && end.column == 1 { end.line - 1 } else { end.line }
    });
    start.line.saturating_sub(1)..end
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn comment_of(line: &str) -> Option<&str> {
    let start =
        if line.trim_start().starts_with('#') { indent(line) } else { line.find(" #")? + 1 };
    line.get(start..).map(str::trim_end)
}
