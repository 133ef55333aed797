//! Puts finished artefacts where the user asked.

use crate::request::{Request, Servers};
use crate::target::Artefact;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::location::Location;
use pilotlight_system::atomic::Draft;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// Each artefact comes with the name of its server, if it has one.
pub fn write(
    request: &Request,
    artefacts: &[(Option<String>, Artefact)],
) -> Result<(), Diagnostic> {
    let output = request.output.clone().unwrap_or_default();
    let mut files: Vec<(PathBuf, &[u8], Mode)> = Vec::new();
    for (server, artefact) in artefacts {
        let server = server.as_ref().filter(|_| request.servers == Servers::All);
        match (artefact, server) {
            (Artefact::File { bytes, .. }, _) if request.output.is_none() => print(bytes)?,
            (Artefact::File { bytes, mode, .. }, None) => {
                files.push((output.clone(), bytes, *mode))
            }
            (Artefact::File { bytes, mode, extension }, Some(name)) => {
                make_directory(&output)?;
                files.push((output.join(format!("{name}.{extension}")), bytes, *mode));
            }
            (Artefact::Directory(entries), _) => {
                let directory = server.map_or(output.clone(), |name| output.join(name));
                make_directory(&directory)?;
                files.extend(
                    entries.iter().map(|(name, bytes)| {
                        (directory.join(name), bytes.as_slice(), Mode::PRIVATE)
                    }),
                );
            }
        }
    }
    // Every file is written in full before the first one replaces anything.
    let mut drafts = Vec::new();
    for (path, bytes, mode) in files {
        let draft = prepare(&path, bytes).map_err(|error| cannot_write(&path, &error))?;
        drafts.extend(draft.map(|draft| (draft, path, mode)));
    }
    drafts.into_iter().try_for_each(|(draft, path, mode)| {
        draft.commit(mode).map_err(|error| cannot_write(&path, &error))
    })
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
