//! Bounds on input. `docs/limits.md` lists them for users.

use std::time::Duration;

const MIB: usize = 1024 * 1024;

pub const FILE_BYTES: usize = 32 * MIB;
pub const TOTAL_BYTES: usize = 256 * MIB;
pub const DIRECTORY_ENTRIES: usize = 250_000;
pub const DIRECTORY_DEPTH: usize = 64;
/// Linux refuses to start a program whose environment has a longer entry than 128 KiB.
pub const VARIABLE_BYTES: usize = 64 * 1024;
pub const RETRIES: u32 = 100;
pub const LOCAL_TIMEOUT: Duration = Duration::from_secs(60);
pub const NODE_TIMEOUT: Duration = Duration::from_secs(3600);

pub fn in_mib(bytes: usize) -> String {
    format!("{} MiB", bytes / MIB)
}
