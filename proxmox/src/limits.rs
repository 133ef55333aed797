//! Bounds. `docs/limits.md` lists them for users.

use std::time::Duration;

pub const DIRECTORY_DEPTH: usize = 16;
pub const MANIFEST_FILES: usize = 50_000;
pub const RESPONSE_BYTES: u64 = 256 << 20;
/// Clones and imports load the storage, so fewer run at once than reads do.
pub const WRITERS: usize = 4;
/// Tries of one request, or of one step, whose answer was lost.
pub const ATTEMPTS: u32 = 4;
pub const SHUTDOWN: Duration = Duration::from_secs(180);
