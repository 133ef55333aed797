//! A command's result on its way out.

use std::io::{self, Write};

#[derive(Debug, thiserror::Error)]
#[error("cannot write to stdout: {0}")]
pub struct Unwritten(pub io::Error);

/// A full disk is a failure. A reader that has left, such as `head`, has only seen enough.
pub fn print(result: impl AsRef<[u8]>) -> Result<(), Unwritten> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(result.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Unwritten(error)),
        _ => Ok(()),
    }
}
