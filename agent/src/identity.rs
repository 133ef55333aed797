//! Which node, and which instance of it, this is.

use std::fs;

fn first_line(path: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    text.lines().next().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned)
}

pub fn node_name() -> String {
    first_line("/proc/sys/kernel/hostname")
        .or_else(|| first_line("/etc/hostname"))
        .unwrap_or_default()
}

/// cloud-init's id where there is one, so that both start afresh together.
pub fn instance_id() -> String {
    first_line("/var/lib/cloud/data/instance-id").unwrap_or_else(machine_id)
}

pub fn machine_id() -> String {
    first_line("/etc/machine-id").unwrap_or_default()
}

pub fn boot_id() -> String {
    first_line("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}
