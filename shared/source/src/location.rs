//! Where a value came from.

use std::fmt;
use std::sync::Arc;

/// A file (or a flag, or a variable) and, where known, a place in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub file: Arc<str>,
    /// Where the value starts.
    pub position: Option<Position>,
    /// Just after the value's last character. A place that is only a point has no end.
    pub end: Option<Position>,
}

/// Both count from 1; columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Location {
    pub fn new(file: impl Into<Arc<str>>) -> Self {
        Self { file: file.into(), position: None, end: None }
    }

    pub fn at(&self, line: usize, column: usize) -> Self {
        Self { file: self.file.clone(), position: Some(Position { line, column }), end: None }
    }

    /// The position just after `prefix`, the text that starts this file.
    pub fn after(&self, prefix: &str) -> Self {
        let last_line = prefix.rsplit('\n').next().unwrap_or_default();
        self.at(prefix.matches('\n').count() + 1, last_line.chars().count() + 1)
    }

    /// Where `inner`, a place in a text, is in the file, if the text stands here: as the whole file,
    /// as a block of YAML or as a part of a message. A text on one line is only pointed at as a whole.
    pub fn within(&self, inner: &Self) -> Self {
        let Some(first) = self.position else {
            return Self { file: self.file.clone(), ..inner.clone() };
        };
        let last_line = self.end.map_or(first.line, |end| end.line);
        if inner.position.is_none() || last_line == first.line {
            return self.clone();
        }
        let shift = |position: Position| Position {
            line: (first.line + position.line.saturating_sub(1)).min(last_line),
            column: first.column + position.column.saturating_sub(1),
        };
        Self {
            file: self.file.clone(),
            position: inner.position.map(shift),
            end: inner.end.map(shift),
        }
    }

    /// The same place without its end.
    pub fn start(&self) -> Self {
        Self { end: None, ..self.clone() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some(Position { line, column }) => write!(f, "{}:{line}:{column}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

/// A value, with the line, flag or variable that gave it.
#[derive(Clone, Debug)]
pub struct Located<T> {
    pub value: T,
    pub at: Location,
}

impl<T> Located<T> {
    pub fn new(value: impl Into<T>, at: &Location) -> Self {
        Self { value: value.into(), at: at.clone() }
    }
}
