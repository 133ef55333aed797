//! The masked output of each step and each failed check, on disk, for `logs` and for the tails of entries.

use crate::store::Store;
use pilotlight_protocol::file::Mode;
use pilotlight_system::digest::sha256;
use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

/// Past this, only the end of each entry is kept, so that a flood cannot fill the disk.
pub const WHOLE_BYTES: usize = 1024 * 1024;
pub const TAIL_BYTES: usize = 4096;

fn directory(store: &Store) -> PathBuf {
    store.path("logs")
}

/// A step's name may be any path.
pub fn path(step: &str, store: &Store) -> PathBuf {
    directory(store).join(format!("{:.16}.log", sha256(step.as_bytes())))
}

/// A log that cannot be kept must not stop the step. Earlier attempts stay, unless they were long.
pub fn open(step: &str, keeps_earlier: bool, store: &Store) -> Box<dyn Write> {
    let path = path(step, store);
    if !keeps_earlier || path.metadata().is_ok_and(|file| file.len() > WHOLE_BYTES as u64) {
        let _ = fs::remove_file(&path);
    }
    let _ = fs::create_dir_all(directory(store));
    match File::options().mode(Mode::PRIVATE.bits()).create(true).append(true).open(path) {
        Ok(file) => Box::new(file),
        Err(_) => Box::new(io::sink()),
    }
}

/// Empty if nothing was kept.
pub fn read(step: &str, store: &Store) -> Box<dyn BufRead> {
    match File::open(path(step, store)) {
        Ok(file) => Box::new(BufReader::new(file)),
        Err(_) => Box::new(io::empty()),
    }
}

pub struct Bounded<W: Write> {
    output: W,
    /// The start of the line that begins an entry.
    marker: String,
    left: usize,
    tail: VecDeque<u8>,
    has_gap: bool,
}

impl<W: Write> Bounded<W> {
    pub fn new(output: W, marker: String) -> Self {
        Self { output, marker, left: WHOLE_BYTES, tail: VecDeque::new(), has_gap: false }
    }

    fn begins_an_entry(&self, line: &[u8]) -> bool {
        let end = line.get(line.len().saturating_sub(self.marker.len() + 12)..).unwrap_or_default();
        String::from_utf8_lossy(end).contains(&self.marker)
    }
}

impl<W: Write> Write for Bounded<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.left > 0 {
            self.left = self.left.saturating_sub(bytes.len());
            return self.output.write_all(bytes).map(|()| bytes.len());
        }
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.tail.extend(line);
            self.has_gap |= self.tail.len() > TAIL_BYTES;
            self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
            if self.begins_an_entry(line) {
                self.flush()?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.has_gap) {
            self.output.write_all(b"\n[over 1 MiB of output: a part is left out here]\n")?;
        }
        self.output.write_all(&Vec::from(std::mem::take(&mut self.tail)))
    }
}

/// The last `bytes` of a text, or a few less.
pub fn end_of(text: &str, bytes: usize) -> &str {
    text.get(text.ceil_char_boundary(text.len().saturating_sub(bytes))..).unwrap_or_default()
}

/// Empty if nothing was kept.
pub fn text(name: &str, store: &Store) -> String {
    String::from_utf8_lossy(&fs::read(path(name, store)).unwrap_or_default()).into_owned()
}

/// For a step that was interrupted, of which nothing else is left.
pub fn tail(name: &str, store: &Store) -> String {
    end_of(&text(name, store), TAIL_BYTES).to_owned()
}
