//! Bounds on what is read from the disk. `docs/limits.md` lists them for users.

const MIB: usize = 1024 * 1024;

pub const FILE_BYTES: usize = 32 * MIB;
pub const TOTAL_BYTES: usize = 256 * MIB;
pub const INVENTORY_BYTES: usize = 32 * MIB;
pub const DIRECTORY_ENTRIES: usize = 250_000;
pub const DIRECTORY_DEPTH: usize = 64;

pub fn in_mib(bytes: usize) -> String {
    format!("{} MiB", bytes / MIB)
}
