//! Progress and warnings: one event a line, on stderr.

use pilotlight_protocol::terminal::printable_line;
use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::time::{Duration, Instant};

const REPEAT_AFTER: Duration = Duration::from_secs(10);

/// Where stderr is closed, the exit status still tells.
pub fn event(name: &str, detail: impl Display) {
    let detail = printable_line(&detail.to_string());
    let _ = io::stderr().write_all(format!("pilotlight: {name}: {detail}\n").as_bytes());
}

/// For a loop: a line that each round would repeat is written once in ten seconds.
pub struct Throttled {
    since: Instant,
    written: HashSet<String>,
}

impl Throttled {
    pub fn new() -> Self {
        Self { since: Instant::now(), written: HashSet::new() }
    }

    pub fn event(&mut self, name: &str, detail: impl Display) {
        if self.since.elapsed() > REPEAT_AFTER {
            *self = Self::new();
        }
        let is_new = self.written.insert(format!("{name}: {detail}"));
        if is_new {
            event(name, detail);
        }
    }
}
