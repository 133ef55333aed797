//! Reads files and trees within the limits. Symlinks are followed; anything else that is no
//! regular file is refused before it is opened.

use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::limits;
use crate::location::Location;
use crate::text::{self, NotText};
use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub at: Location,
    pub bytes: Vec<u8>,
}

impl SourceFile {
    pub fn text(&self) -> Result<String, NotText> {
        text::decode(&self.bytes, &self.at)
    }
}

/// Files by their path below a directory, sorted by name at each level.
pub type Listing = Vec<(String, SourceFile)>;

pub fn location(path: &Path) -> Location {
    Location::new(path.to_string_lossy())
}

/// Files whose content is in memory, such as an editor's unsaved buffers. Each is read in place of
/// the file at its path. One that is not on the disk can be read by name, but no directory lists it.
#[derive(Clone, Default)]
pub struct Unsaved(HashMap<PathBuf, Arc<[u8]>>);

impl Unsaved {
    pub fn insert(&mut self, path: &Path, content: &[u8]) {
        self.0.insert(identity(path), content.into());
    }

    fn get(&self, path: &Path) -> Option<Arc<[u8]>> {
        // A build has none, and should not pay for resolving each path.
        if self.0.is_empty() {
            return None;
        }
        self.0.get(&identity(path)).cloned()
    }
}

/// One name for a file, by whatever path it is reached.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

/// Counts what one node's input has used of the limits.
#[derive(Default)]
pub struct Disk {
    unsaved: Unsaved,
    bytes: usize,
    entries: usize,
}

impl Disk {
    pub fn with_unsaved(unsaved: &Unsaved) -> Self {
        Self { unsaved: unsaved.clone(), ..Self::default() }
    }

    /// A file named on the command line, which may be a pipe.
    pub fn read_stream(&mut self, path: &Path) -> Result<SourceFile, Diagnostic> {
        if let Some(content) = self.unsaved.get(path) {
            return self.read_from(&*content, path);
        }
        let file = File::open(path).map_err(|error| explain(path, &error))?;
        self.read_from(file, path)
    }

    /// The same, where `-` is stdin.
    pub fn read_argument(&mut self, path: &Path) -> Result<SourceFile, Diagnostic> {
        if path == Path::new("-") { self.read_stdin() } else { self.read_stream(path) }
    }

    pub fn read_stdin(&mut self) -> Result<SourceFile, Diagnostic> {
        self.read_from(io::stdin().lock(), Path::new("stdin"))
    }

    pub fn read(&mut self, path: &Path) -> Result<SourceFile, Diagnostic> {
        if self.unsaved.get(path).is_none() && !metadata(path)?.is_file() {
            return Err(special(path));
        }
        self.read_stream(path)
    }

    fn read_from(&mut self, reader: impl Read, path: &Path) -> Result<SourceFile, Diagnostic> {
        let at = location(path);
        let mut bytes = Vec::with_capacity(2048);
        reader
            .take(limits::FILE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(|e| explain(path, &e))?;
        bytes.shrink_to_fit();
        self.charge(bytes.len(), &at)?;
        Ok(SourceFile { at, bytes })
    }

    /// Counts one file's content, whether it was read or made.
    pub fn charge(&mut self, bytes: usize, at: &Location) -> Result<(), Diagnostic> {
        self.bytes += bytes;
        if bytes > limits::FILE_BYTES {
            return Err(file_too_large(at));
        }
        if self.bytes > limits::TOTAL_BYTES {
            let message =
                format!("the input is over {} in all", limits::in_mib(limits::TOTAL_BYTES));
            return Err(Diagnostic::error(
                Code::Limit,
                at,
                message,
                "download large files from a script",
            ));
        }
        Ok(())
    }

    pub fn is_exhausted(&self) -> bool {
        self.bytes > limits::TOTAL_BYTES || self.entries > limits::DIRECTORY_ENTRIES
    }

    /// Every file beneath `root`.
    pub fn read_tree(&mut self, root: &Path, found: &mut Diagnostics) -> Listing {
        let mut walk =
            Walk { disk: self, found, only_suffix: None, above: Vec::new(), listing: Vec::new() };
        walk.directory(root, "");
        walk.listing
    }

    /// The files beneath `root` with this suffix. Nothing else there is opened or complained of.
    pub fn read_matching(&mut self, root: &Path, suffix: &str, found: &mut Diagnostics) -> Listing {
        let only_suffix = Some(suffix);
        let mut walk =
            Walk { disk: self, found, only_suffix, above: Vec::new(), listing: Vec::new() };
        walk.directory(root, "");
        walk.listing
    }
}

struct Walk<'a> {
    disk: &'a mut Disk,
    found: &'a mut Diagnostics,
    only_suffix: Option<&'a str>,
    /// Device and inode of each directory that we are in.
    above: Vec<(u64, u64)>,
    listing: Listing,
}

impl Walk<'_> {
    fn directory(&mut self, path: &Path, prefix: &str) {
        let entered = self.enter(path);
        let Some(entries) = self.found.take(entered) else { return };
        if entries.is_empty() && !prefix.is_empty() && self.only_suffix.is_none() {
            let fix = "put a file in it, or create it from a script";
            self.found.warning(
                Code::Ignored,
                &location(path),
                "an empty directory is not shipped",
                fix,
            );
        }
        for entry in entries {
            if self.disk.is_exhausted() {
                break;
            }
            let visited = self.visit(&entry, prefix);
            self.found.take(visited);
        }
        self.above.pop();
    }

    fn enter(&mut self, path: &Path) -> Result<Vec<Entry>, Diagnostic> {
        let inode = metadata(path).map(|metadata| (metadata.dev(), metadata.ino()))?;
        if self.above.contains(&inode) {
            return Err(symlink_loop(path));
        }
        let entries = list(path)?;
        self.disk.entries += entries.len();
        if self.disk.entries > limits::DIRECTORY_ENTRIES
            || self.above.len() >= limits::DIRECTORY_DEPTH
        {
            let (entries, depth) = (limits::DIRECTORY_ENTRIES, limits::DIRECTORY_DEPTH);
            let message = format!(
                "the input has over {entries} entries, or is over {depth} directories deep"
            );
            let fix = "look for a symlink to a large tree, or ship an archive";
            return Err(Diagnostic::error(Code::Limit, &location(path), message, fix));
        }
        self.above.push(inode);
        Ok(entries)
    }

    fn visit(&mut self, entry: &Entry, prefix: &str) -> Result<(), Diagnostic> {
        let Entry { path, name, is_plain_file } = entry;
        if !is_plain_file && path.is_dir() {
            self.directory(path, &format!("{prefix}{name}/"));
        } else if self.only_suffix.is_none_or(|suffix| name.ends_with(suffix)) {
            let file =
                if *is_plain_file { self.disk.read_stream(path) } else { self.disk.read(path) };
            self.listing.push((format!("{prefix}{name}"), file?));
        }
        Ok(())
    }
}

pub struct Entry {
    pub path: PathBuf,
    pub name: String,
    /// Known from the listing, which saves a system call for most files.
    is_plain_file: bool,
}

/// A directory's entries, sorted by name.
pub fn list(directory: &Path) -> Result<Vec<Entry>, Diagnostic> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(directory).map_err(|error| explain(directory, &error))? {
        let entry = entry.map_err(|error| explain(directory, &error))?;
        let path = entry.path();
        let name = entry.file_name().into_string().map_err(|_| {
            Diagnostic::error(
                Code::BadPath,
                &location(&path),
                "this name is not UTF-8",
                "rename it",
            )
        })?;
        entries.push(Entry {
            path,
            name,
            is_plain_file: entry.file_type().is_ok_and(|kind| kind.is_file()),
        });
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

pub fn file_too_large(at: &Location) -> Diagnostic {
    let message = format!("this file is over {}", limits::in_mib(limits::FILE_BYTES));
    Diagnostic::error(Code::Limit, at, message, "download it from a script")
}

fn metadata(path: &Path) -> Result<Metadata, Diagnostic> {
    fs::metadata(path).map_err(|error| explain(path, &error))
}

fn explain(path: &Path, error: &io::Error) -> Diagnostic {
    let at = location(path);
    match (error.kind(), path.is_symlink()) {
        (io::ErrorKind::NotFound, true) => Diagnostic::error(
            Code::MissingPath,
            &at,
            "this symlink leads nowhere",
            "repair or remove it",
        ),
        (io::ErrorKind::NotFound, false) => {
            Diagnostic::error(Code::MissingPath, &at, "no such file or directory", "check the path")
        }
        _ if error.raw_os_error() == Some(nix::libc::ELOOP) => symlink_loop(path),
        _ => {
            let fix = "check its type and permissions";
            Diagnostic::error(Code::Unreadable, &at, format!("cannot read this: {error}"), fix)
        }
    }
}

fn symlink_loop(path: &Path) -> Diagnostic {
    Diagnostic::error(Code::SymlinkLoop, &location(path), "this symlink makes a loop", "remove it")
}

fn special(path: &Path) -> Diagnostic {
    let message = "a regular file belongs here, not a FIFO, socket, device or directory";
    Diagnostic::error(
        Code::SpecialFile,
        &location(path),
        message,
        "remove it, or replace it with a file",
    )
}

/// Whether an editor or a desktop left this file behind.
pub fn is_stray(name: &str) -> bool {
    name.eq_ignore_ascii_case(".DS_Store")
        || name.starts_with("._")
        || ["~", ".bak", ".orig", ".swp"].iter().any(|end| name.ends_with(end))
}
