//! Reads what a guest has written, without letting it choose how much memory that takes.

use crate::limits::{MIB, show_size};
use nix::fcntl::OFlag;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

const LAST_LINES: usize = 15;
/// The most that is read of one file or stream.
pub const MOST_BYTES: u64 = 16 * MIB;

/// A guest's symlink would lead to a file of this machine, and its FIFO would never end.
pub fn open(path: &Path) -> io::Result<File> {
    let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK;
    let file = File::options().read(true).custom_flags(flags.bits()).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

/// Fails if there is too much.
pub fn read_all(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
        return Err(io::Error::other(format!("it is over the limit of {}", show_size(MOST_BYTES))));
    }
    Ok(bytes)
}

/// Leaves out the start if there is too much.
pub fn read_end(path: &Path) -> io::Result<String> {
    let mut file = open(path)?;
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(MOST_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(MOST_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Enough of a console or a log to show what went wrong.
pub fn last_lines(path: &Path) -> String {
    let text = without_escapes(&read_end(path).unwrap_or_default());
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines.get(lines.len().saturating_sub(LAST_LINES)..).unwrap_or_default().join("\n")
}

/// Firmware and systemd colour a console, and move its cursor.
fn without_escapes(text: &str) -> String {
    let mut pieces = text.split('\u{1b}');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_end = |c: char| c.is_ascii_alphabetic() || c == '\u{7}';
        plain += piece.split_once(is_end).unwrap_or_default().1;
    }
    plain.replace('\r', "")
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::{FileExt, symlink};

    #[test]
    fn a_huge_file_is_refused_or_cut() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().write_all_at(b"the end", 4 * MOST_BYTES).unwrap();
        let error = read_all(open(file.path()).unwrap()).unwrap_err();
        assert_eq!(error.to_string(), "it is over the limit of 16 MiB");
        let end = read_end(file.path()).unwrap();
        assert!(end.len() as u64 == MOST_BYTES && end.ends_with("the end"));
    }

    #[test]
    fn only_a_regular_file_is_opened() {
        let directory = tempfile::tempdir().unwrap();
        let path = |name| directory.path().join(name);
        std::fs::write(path("file"), "").unwrap();
        symlink(path("file"), path("link")).unwrap();
        nix::unistd::mkfifo(&path("fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
        assert_eq!(
            ["file", "link", "fifo"].map(|name| open(&path(name)).is_ok()),
            [true, false, false]
        );
    }
}
