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

/// The second place outlasts `cloud-init clean`, until the next boot.
pub fn cloud_instance_id() -> Option<String> {
    first_line("/var/lib/cloud/data/instance-id")
        .or_else(|| first_line("/run/cloud-init/.instance-id"))
}

pub fn machine_id() -> String {
    first_line("/etc/machine-id").unwrap_or_default()
}

pub fn boot_id() -> String {
    first_line("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

/// The profile in the URL that cloud-init took its seed from, or "" if it was no such URL.
pub fn seed_profile() -> Option<String> {
    let datasource = first_line("/var/lib/cloud/instance/datasource")?;
    let after = datasource.split_once("/api/v0/cloud-init/").unwrap_or_default().1;
    after.split('/').next().map(str::to_owned)
}
