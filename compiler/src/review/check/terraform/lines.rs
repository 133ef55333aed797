//! Turns offsets in a text into lines and columns, and back.

use pilotlight_source::location::{Location, Position};
use std::ops::Range;

pub struct Lines<'a> {
    pub text: &'a str,
    file: &'a Location,
    /// The offset of each character, and that of the end.
    characters: Vec<usize>,
    /// The index in `characters` at which each line starts.
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str, file: &'a Location) -> Self {
        let characters =
            text.char_indices().map(|(offset, _)| offset).chain([text.len()]).collect();
        let breaks =
            text.chars().enumerate().filter(|(_, c)| *c == '\n').map(|(index, _)| index + 1);
        Self { text, file, characters, starts: std::iter::once(0).chain(breaks).collect() }
    }

    pub fn position(&self, offset: usize) -> Position {
        let index = self.characters.partition_point(|own| *own < offset);
        let line = self.starts.partition_point(|start| *start <= index);
        let start = self.starts.get(line.saturating_sub(1)).copied().unwrap_or(0);
        Position { line, column: index - start + 1 }
    }

    /// A column past the end of its line counts as that end.
    pub fn offset(&self, position: Position) -> usize {
        let Some(start) = self.starts.get(position.line.saturating_sub(1)) else {
            return self.text.len();
        };
        let last = self.starts.get(position.line).map_or(usize::MAX, |next| next - 1);
        let index = start.saturating_add(position.column.saturating_sub(1)).min(last);
        self.characters.get(index).copied().unwrap_or(self.text.len())
    }

    pub fn span(&self, range: &Range<usize>) -> Location {
        Location {
            position: Some(self.position(range.start)),
            end: Some(self.position(range.end)),
            ..self.file.clone()
        }
    }
}
