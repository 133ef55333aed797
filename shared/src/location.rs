//! Where a value came from.

use std::fmt;
use std::sync::Arc;

/// A file (or a flag, or a variable) and, where known, a position in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub file: Arc<str>,
    pub position: Option<Position>,
}

/// Both count from 1; columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Location {
    pub fn new(file: impl Into<Arc<str>>) -> Self {
        Self { file: file.into(), position: None }
    }

    pub fn at(&self, line: usize, column: usize) -> Self {
        Self { file: self.file.clone(), position: Some(Position { line, column }) }
    }

    /// The position just after `prefix`, the text that starts this file.
    pub fn after(&self, prefix: &str) -> Self {
        let last_line = prefix.rsplit('\n').next().unwrap_or_default();
        self.at(prefix.matches('\n').count() + 1, last_line.chars().count() + 1)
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
