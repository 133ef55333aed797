//! How much of this machine one guest may use.

use crate::{Error, disk};
use std::fs;

pub const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

const DEFAULT_MEMORY: u64 = 4 * GIB;
const DEFAULT_PROCESSES: u64 = 4096;
const DEFAULT_DISK: u64 = 8 * GIB;
/// Below this, there is no room for a file system or for the programs that start a guest.
const SMALLEST_SIZE: u64 = 16 * MIB;
/// The kernel takes no higher limit.
const MOST_PROCESSES: u64 = 1 << 22;

pub const MEMORY_VARIABLE: &str = "PILOTLIGHT_GUEST_MEMORY";
pub const PROCESSES_VARIABLE: &str = "PILOTLIGHT_GUEST_PROCESSES";
const DISK_VARIABLE: &str = "PILOTLIGHT_GUEST_DISK";

#[derive(Clone, Copy)]
pub struct Limits {
    /// This includes what the guest keeps in a tmpfs, such as `/run`.
    pub memory_bytes: u64,
    /// Each thread counts.
    pub processes: u64,
    /// For all that it writes: its files, its console and its results.
    pub disk_bytes: u64,
}

impl Limits {
    /// A default is at most half of what this machine has, or it would not protect a small one.
    pub fn from_environment() -> Result<Self, Error> {
        let mut limits = Self {
            memory_bytes: default_size(DEFAULT_MEMORY, installed_memory()),
            processes: DEFAULT_PROCESSES,
            disk_bytes: default_size(DEFAULT_DISK, disk::free_on_this_machine()),
        };
        let size = "a size of at least 16M, such as 512M or 8G";
        if let Some(bytes) = read_variable(MEMORY_VARIABLE, parse_size, size)? {
            limits.memory_bytes = bytes;
        }
        if let Some(bytes) = read_variable(DISK_VARIABLE, parse_size, size)? {
            limits.disk_bytes = bytes;
        }
        let count = format!("a number from 1 to {MOST_PROCESSES}");
        if let Some(processes) = read_variable(PROCESSES_VARIABLE, parse_processes, &count)? {
            limits.processes = processes;
        }
        Ok(limits)
    }
}

fn default_size(usual: u64, available: Option<u64>) -> u64 {
    match available {
        Some(available) => usual.min(available / 2 / MIB * MIB).max(SMALLEST_SIZE),
        None => usual,
    }
}

fn installed_memory() -> Option<u64> {
    let text = fs::read_to_string("/proc/meminfo").ok()?;
    let total = text.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
    let kibibytes: u64 = total.trim_end_matches("kB").trim().parse().ok()?;
    kibibytes.checked_mul(1024)
}

fn read_variable(
    name: &str,
    parse: fn(&str) -> Option<u64>,
    expected: &str,
) -> Result<Option<u64>, Error> {
    let value = std::env::var_os(name).unwrap_or_default();
    if value.is_empty() {
        return Ok(None);
    }
    match parse(&value.to_string_lossy()) {
        Some(number) => Ok(Some(number)),
        None => Err(Error::Failed(format!("{name} is {value:?}\n  fix: set it to {expected}"))),
    }
}

fn parse_processes(text: &str) -> Option<u64> {
    text.parse().ok().filter(|count| (1..=MOST_PROCESSES).contains(count))
}

pub fn parse_size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at_checked(text.find(|c: char| !c.is_ascii_digit())?)?;
    let unit = match unit.trim_start() {
        "M" | "MiB" => MIB,
        "G" | "GiB" => GIB,
        _ => return None,
    };
    let bytes = number.parse::<u64>().ok()?.checked_mul(unit)?;
    Some(bytes).filter(|bytes| *bytes >= SMALLEST_SIZE)
}

pub fn disk_limit_reached(bytes: u64) -> Error {
    let limit = format!("{} of disk space", show_size(bytes));
    Error::LimitReached { limit, setting: DISK_VARIABLE }
}

pub fn show_size(bytes: u64) -> String {
    if bytes.is_multiple_of(GIB) {
        format!("{} GiB", bytes / GIB)
    } else {
        format!("{} MiB", bytes / MIB)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_needs_a_unit_and_room_for_a_guest() {
        assert_eq!(parse_size("256M"), Some(256 * MIB));
        assert_eq!(parse_size("2 GiB"), Some(2 * GIB));
        for bad in ["256", "G", "0G", "15M", "-1G", "1.5G", "1é", "99999999999999999G"] {
            assert_eq!(parse_size(bad), None, "{bad}");
        }
    }

    #[test]
    fn a_default_leaves_half_of_a_small_machine() {
        assert_eq!(default_size(4 * GIB, Some(24 * GIB)), 4 * GIB);
        assert_eq!(default_size(4 * GIB, Some(GIB + 1)), 512 * MIB);
        assert_eq!(default_size(4 * GIB, Some(0)), SMALLEST_SIZE);
    }
}
