//! Finds the snippets of a profile.

use crate::log;
use pilotlight_protocol::snippet::is_valid_name;
use std::path::Path;
use std::{fs, io};

/// The names of the files that can be served, in the order of their bytes.
pub fn scan(directory: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(directory)? {
        match entry.and_then(|entry| servable_name(&entry)) {
            Ok(name) => names.extend(name),
            Err(error) => {
                log::event("snippet_skipped", format_args!("{}: {error}", directory.display()))
            }
        }
    }
    names.sort_unstable();
    Ok(names)
}

fn servable_name(entry: &fs::DirEntry) -> io::Result<Option<String>> {
    let name = entry.file_name();
    if name.as_encoded_bytes().starts_with(b".") {
        return Ok(None);
    }
    let named = |error: io::Error| io::Error::other(format!("{name:?}: {error}"));
    let kind = entry.file_type().map_err(named)?;
    if !(if kind.is_symlink() {
        fs::metadata(entry.path()).map_err(named)?.is_file()
    } else {
        kind.is_file()
    }) {
        return Ok(None);
    }
    let valid = name.to_str().filter(|name| is_valid_name(name));
    valid.map(|name| Some(name.to_owned())).ok_or_else(|| {
        named(io::Error::other("a name has only ASCII letters, digits, `.`, `_` and `-`"))
    })
}
