//! The agent's own log lines.

use std::fmt;
use std::io::{self, Write};

/// A log that cannot be written must not stop provisioning.
pub fn say(message: fmt::Arguments<'_>) {
    let _ = io::stderr().write_all(format!("pilotlight: {message}\n").as_bytes());
}
