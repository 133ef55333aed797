//! The text of the files that findings point into.

use crate::input::Host;
use pilotlight_source::files::SourceFile;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

pub struct Sources<'a> {
    host: &'a Host,
    texts: HashMap<Arc<str>, String>,
}

impl<'a> Sources<'a> {
    pub fn new(host: &'a Host) -> Self {
        Self { host, texts: HashMap::new() }
    }

    /// Remembers a file that may not be readable again by its name, such as stdin or a decoded part.
    pub fn keep(&mut self, file: &SourceFile) {
        self.texts.insert(file.at.file.clone(), file.text().unwrap_or_default());
    }

    pub fn forget(&mut self, name: &str) {
        self.texts.remove(name);
    }

    /// Empty if there is no such text file.
    pub fn text(&mut self, name: &str) -> &str {
        let read = || self.host.disk().read(Path::new(name)).ok()?.text().ok();
        self.texts.entry(name.into()).or_insert_with(|| read().unwrap_or_default())
    }

    pub fn names(&self) -> Vec<Arc<str>> {
        self.texts.keys().cloned().collect()
    }
}
