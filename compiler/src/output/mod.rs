//! Puts finished artefacts where the user asked.

mod description;
mod staging;

pub use description::describe;
pub use staging::Staging;

use crate::emit::Artefact;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::location::Location;
use pilotlight_system::atomic::Draft;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

struct OutputFile<'a> {
    path: PathBuf,
    bytes: &'a [u8],
    mode: Mode,
}

/// Without a path, to standard output.
pub fn write(output: Option<&Path>, artefact: &Artefact) -> Result<(), Diagnostic> {
    let mut files = Vec::new();
    match (artefact, output) {
        (Artefact::File { bytes, .. }, None) => return print(bytes),
        (Artefact::File { bytes, mode, .. }, Some(path)) => {
            files.push(OutputFile { path: path.to_owned(), bytes, mode: *mode })
        }
        (Artefact::Directory(_), None) => {
            let at = Location::new("stdout");
            return Err(Diagnostic::error(
                Code::Output,
                &at,
                "a NoCloud seed is a directory",
                "pass -o",
            ));
        }
        (Artefact::Directory(entries), Some(directory)) => {
            make_directory(directory)?;
            for (name, bytes) in entries {
                files.push(OutputFile { path: directory.join(name), bytes, mode: Mode::PRIVATE });
            }
        }
    }
    // Every file is written in full before the first one replaces anything.
    let mut drafts = Vec::new();
    for file in &files {
        drafts.push(
            prepare(&file.path, file.bytes).map_err(|error| cannot_write(&file.path, &error))?,
        );
    }
    for (file, draft) in files.iter().zip(drafts) {
        if let Some(draft) = draft {
            draft.commit(file.mode).map_err(|error| cannot_write(&file.path, &error))?;
        }
    }
    Ok(())
}

fn make_directory(path: &Path) -> Result<(), Diagnostic> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .map_err(|error| cannot_write(path, &error))
}

/// A pipe or a device, such as `/dev/null`, is written to and never replaced.
fn prepare(path: &Path, bytes: &[u8]) -> io::Result<Option<Draft>> {
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return OpenOptions::new().write(true).open(path)?.write_all(bytes).map(|()| None);
    }
    let behind_links: PathBuf = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut draft = Draft::new(&behind_links)?;
    draft.file().write_all(bytes)?;
    Ok(Some(draft))
}

fn print(bytes: &[u8]) -> Result<(), Diagnostic> {
    if io::stdout().is_terminal() && std::str::from_utf8(bytes).is_err() {
        let at = Location::new("stdout");
        return Err(Diagnostic::error(
            Code::Output,
            &at,
            "the output is binary",
            "redirect it, or pass -o",
        ));
    }
    pilotlight_system::stdout::print(bytes)
        .map_err(|error| cannot_write(Path::new("stdout"), &error.0))
}

fn cannot_write(path: &Path, error: &io::Error) -> Diagnostic {
    let at = Location::new(path.to_string_lossy());
    let fix = "check that the directory exists, is writable and has room";
    Diagnostic::error(Code::Output, &at, format!("cannot write the output: {}", error.kind()), fix)
}
