//! The server's log: one event a line, on stderr.

use crate::limits::Counter;
use std::io::Write;
use std::sync::LazyLock;

static RECENT: LazyLock<Counter> = LazyLock::new(Counter::default);

/// A line that every request would repeat is written once in ten seconds.
pub fn event(name: &str, detail: impl std::fmt::Display) {
    let line = format!(
        "pilotlight: {name}: {}\n",
        pilotlight_protocol::terminal::printable(&detail.to_string()).replace('\n', " ")
    );
    if RECENT.add(&line, 1) == 1 {
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}
