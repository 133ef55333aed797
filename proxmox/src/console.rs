//! Progress and remarks. A stream that is closed must not stop a change half-way, so errors are let go.

use pilotlight_protocol::terminal::printable;
use std::fmt::Display;
use std::io::{self, Write};

pub fn show(line: impl Display) {
    let _ = writeln!(io::stdout(), "{}", printable(&line.to_string()));
}

pub fn remark(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&line.to_string()));
}
