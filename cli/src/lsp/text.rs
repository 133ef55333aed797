//! A file's lines, and the two ways to count along them: we count characters from 1, and the protocol
//! counts UTF-16 units from 0.

use pilotlight_source::location::Location;
use serde_json::{Value, json};

pub struct Lines<'a>(Vec<&'a str>);

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self(text.lines().collect())
    }

    pub fn all(&self) -> &[&'a str] {
        &self.0
    }

    /// Empty past the end.
    pub fn get(&self, row: usize) -> &'a str {
        self.0.get(row).copied().unwrap_or_default()
    }

    /// Both count from 0, and `column` counts characters.
    pub fn position(&self, row: usize, column: usize) -> Value {
        let line = self.get(row);
        // The compiler never sees a byte-order mark.
        let column = column + usize::from(row == 0 && line.starts_with('\u{feff}'));
        let units: usize = line.chars().take(column).map(char::len_utf16).sum();
        json!({"line": row, "character": units})
    }

    /// A place without an end reaches to the end of its line, and so does a value of several lines.
    pub fn range(&self, at: &Location) -> Value {
        let Some(start) = at.position else {
            return json!({"start": self.position(0, 0), "end": self.position(0, self.get(0).len())});
        };
        let row = start.line.saturating_sub(1);
        let end = match at.end.filter(|end| end.line == start.line) {
            Some(end) => end.column.saturating_sub(1),
            None => self.get(row).len(),
        };
        json!({"start": self.position(row, start.column.saturating_sub(1)), "end": self.position(row, end)})
    }

    /// How many characters lie before this many UTF-16 units.
    pub fn column(&self, row: usize, units: usize) -> usize {
        let mut counted = 0;
        let is_before = |c: &char| {
            counted += c.len_utf16();
            counted <= units
        };
        self.get(row).chars().take_while(is_before).count()
    }
}
