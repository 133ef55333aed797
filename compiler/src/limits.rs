//! Bounds on input. `docs/limits.md` lists them for users.

use std::io::{self, Write};
use std::time::Duration;

pub use pilotlight_source::limits::{FILE_BYTES, in_mib};

/// Linux refuses to start a program whose environment has a longer entry than 128 KiB.
pub const VARIABLE_BYTES: usize = 64 * 1024;
pub const TEMPLATE_OPERATIONS: u64 = 5_000_000;
/// Each could add a level to a value, and the stack for `RECURSION` levels of parsing holds this many.
pub const NAMESPACE_OPERATIONS: u64 = 100_000;
/// The agent rewrites its whole record after each step.
pub const SCRIPTS: usize = 500;
/// Each is merged into a copy of all before it, since it may be dropped half-way.
pub const SNIPPETS: usize = 1000;
/// The parts of one message are merged in the same way.
pub const PARTS: usize = 1000;
pub const MIME_DEPTH: usize = 8;
/// How often a Terraform template is checked, to see each arm of each `if`.
pub const TEMPLATE_VARIANTS: usize = 32;
pub const TEMPLATE_DEPTH: usize = 32;
/// Of one `${…}` in such a template.
pub const EXPRESSION_BYTES: usize = 16 * 1024;
/// How deep shell blocks may nest, and how many of them may be parentheses or `case`.
pub const SHELL_DEPTH: usize = 64;
pub const SHELL_PARENTHESES: usize = 8;
/// Expansions, or blocks and operators, in one script or expression. Each could be a level of recursion.
pub const RECURSION: usize = 20_000;
/// A command that goes on over several entries is read again with each. This allows some 700 lines.
pub const SHELL_REREAD_BYTES: usize = 16 << 20;
pub const REQUIRES_DEPTH: usize = 64;
/// Each guess at a misspelt owner compares it with every user, so only this many names get one.
pub const OWNER_GUESSES: usize = 100;
pub const RETRIES: u32 = 100;
pub const LOCAL_TIMEOUT: Duration = Duration::from_secs(60);
pub const NODE_TIMEOUT: Duration = Duration::from_secs(3600);

/// Refuses to grow past the size of one file.
#[derive(Default)]
pub struct BoundedBuffer(pub Vec<u8>);

impl Write for BoundedBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > FILE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
