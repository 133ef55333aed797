//! The text of the files that findings point into.

use crate::input::{Disk, SourceFile};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

#[derive(Default)]
pub struct Sources(HashMap<Arc<str>, String>);

impl Sources {
    /// A pipe cannot be read again.
    pub fn keep(&mut self, file: &SourceFile) {
        self.0.insert(file.at.file.clone(), file.text().unwrap_or_default());
    }

    /// Empty if there is no such text file.
    pub fn text(&mut self, name: &str) -> &str {
        let read = || Disk::default().read(Path::new(name)).ok()?.text().ok();
        self.0.entry(name.into()).or_insert_with(|| read().unwrap_or_default())
    }

    pub fn names(&self) -> Vec<Arc<str>> {
        self.0.keys().cloned().collect()
    }
}
