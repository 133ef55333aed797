//! A script's log: secrets are masked, the end is kept, and the start is echoed.

use crate::redact::{Masker, Secrets};
use std::collections::VecDeque;
use std::io::{self, Write};

pub struct Log<'a> {
    masker: Masker<'a>,
    tail: VecDeque<u8>,
    echo: &'a mut dyn Write,
    echo_left: usize,
    copy: Option<&'a mut dyn Write>,
}

impl<'a> Log<'a> {
    const TAIL_BYTES: usize = 4096;
    /// A script that floods its output must not fill the disk that holds cloud-init's log.
    const ECHO_BYTES: usize = 1024 * 1024;

    pub fn new(secrets: &'a Secrets, echo: &'a mut dyn Write) -> Self {
        Self {
            masker: secrets.masker(),
            tail: VecDeque::new(),
            echo,
            echo_left: Self::ECHO_BYTES,
            copy: None,
        }
    }

    /// `copy` gets all of the masked output, however much there is.
    pub fn with_copy(self, copy: &'a mut dyn Write) -> Self {
        Self { copy: Some(copy), ..self }
    }

    pub fn into_tail(mut self) -> String {
        let rest = self.masker.finish();
        self.keep(&rest);
        String::from_utf8_lossy(&Vec::from(self.tail)).into_owned()
    }

    /// A broken console is no reason to end a script, so the echo's errors are ignored.
    fn keep(&mut self, masked: &[u8]) {
        self.tail.extend(masked);
        self.tail.drain(..self.tail.len().saturating_sub(Self::TAIL_BYTES));
        if let Some(copy) = &mut self.copy {
            let _ = copy.write_all(masked);
        }
        if self.echo_left > 0 {
            let _ = self.echo.write_all(masked);
            self.echo_left = self.echo_left.saturating_sub(masked.len());
            if self.echo_left == 0 {
                let _ = self.echo.write_all(b"\n[over 1 MiB of output: only its end is kept]\n");
            }
        }
    }
}

impl Write for Log<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let masked = self.masker.push(bytes);
        self.keep(&masked);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
