//! Shows a guest's steps while it writes its log.

use super::{Trial, say};
use crate::output;
use pilotlight_system::redact::Secrets;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Take};
use std::path::Path;

/// A longer line of the log is streamed in pieces.
const LONGEST_LINE: u64 = 64 * 1024;
/// After so many lines, the limits and Ctrl-C are looked at again.
const LINES_AT_ONCE: usize = 1000;

pub struct Stream {
    log: BufReader<Take<File>>,
    line: Vec<u8>,
    is_verbose: bool,
    secrets: Secrets,
}

impl Stream {
    pub fn open(log: &Path, disk_bytes: u64, trial: &Trial) -> io::Result<Self> {
        // A file with holes can be longer than the disk that it is on.
        let log = BufReader::new(output::open(log)?.take(disk_bytes));
        Ok(Self {
            log,
            line: Vec::new(),
            is_verbose: trial.verbose,
            secrets: trial.secrets.clone(),
        })
    }

    /// Returns whether it has reached the end of the log.
    pub fn catch_up(&mut self) -> bool {
        for _ in 0..LINES_AT_ONCE {
            let room = LONGEST_LINE.saturating_sub(self.line.len() as u64);
            let _ = self.log.by_ref().take(room).read_until(b'\n', &mut self.line);
            if !self.line.ends_with(b"\n") && (self.line.len() as u64) < LONGEST_LINE {
                return true;
            }
            let is_news =
                self.line.starts_with(b"pilotlight: ") && !self.line.ends_with(b" entry end\n");
            if self.is_verbose || is_news {
                say(self.secrets.mask(&String::from_utf8_lossy(&self.line)).trim_end());
            }
            self.line.clear();
        }
        false
    }
}
