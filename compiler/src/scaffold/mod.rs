//! `pilotlight init` and `import`, which write a project. Neither replaces a file.

mod comments;
mod import;

pub use import::import;

use include_dir::{Dir, DirEntry, include_dir};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::files::location;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

static STARTER: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/starter");

struct NewFile {
    /// Relative to the project.
    path: PathBuf,
    bytes: Vec<u8>,
    is_private: bool,
}

impl NewFile {
    fn public(path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), bytes: bytes.into(), is_private: false }
    }
}

/// Returns the paths that it wrote.
pub fn init(directory: &Path, found: &mut Diagnostics) -> Option<Vec<PathBuf>> {
    let (mut files, mut pending) = (Vec::new(), Vec::from_iter(STARTER.entries()));
    while let Some(entry) = pending.pop() {
        pending.extend(entry.children());
        if let DirEntry::File(file) = entry {
            files.push(NewFile::public(file.path(), file.contents()));
        }
    }
    write_new(directory, files, found)
}

fn write_new(
    directory: &Path,
    mut files: Vec<NewFile>,
    found: &mut Diagnostics,
) -> Option<Vec<PathBuf>> {
    files.sort_by(|one, other| one.path.cmp(&other.path));
    let paths: Vec<PathBuf> = files.iter().map(|file| directory.join(&file.path)).collect();
    for path in paths.iter().filter(|path| path.symlink_metadata().is_ok()) {
        found.error(
            Code::Output,
            &location(path),
            "this exists already, and nothing was written",
            "choose another directory",
        );
    }
    if found.has_errors() {
        return None;
    }
    for (file, path) in files.iter().zip(&paths) {
        found.take(create(path, file).map_err(|error| {
            let message = format!("cannot write this: {}", error.kind());
            Diagnostic::error(
                Code::Output,
                &location(path),
                message,
                "check that the directory is writable and has room",
            )
        }))?;
    }
    Some(paths)
}

fn create(path: &Path, file: &NewFile) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mode = if file.is_private { 0o600 } else { 0o666 };
    OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?.write_all(&file.bytes)
}
