//! How Proxmox spells its keys and values.

mod properties;
pub mod size;
pub mod sshkeys;

pub use properties::{Properties, canonical};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub const OWNERSHIP_TAG: &str = "proxops";
/// A line in the description of a clone that may still have its template's identity.
pub const UNFINISHED: &str =
    "pilotlight: unfinished clone. Do not start it; the next apply completes it.";
pub const NIC_MODELS: &[&str] = &[
    "virtio",
    "e1000",
    "e1000e",
    "e1000-82540em",
    "e1000-82544gc",
    "e1000-82545em",
    "i82551",
    "i82557b",
    "i82559er",
    "ne2k_isa",
    "ne2k_pci",
    "pcnet",
    "rtl8139",
    "vmxnet3",
];

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Percent-encodes a part of a path, or a value. A space is `%20`, never `+`.
pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// The 3 of `net3`, given `net`.
pub fn index(key: &str, family: &str) -> Option<u8> {
    let digits = key.strip_prefix(family)?;
    digits.parse().ok().filter(|index: &u8| index.to_string() == digits)
}

pub fn is_disk_slot(key: &str) -> bool {
    [("ide", 4), ("sata", 6), ("scsi", 31), ("virtio", 16)]
        .iter()
        .any(|(bus, slots)| index(key, bus).is_some_and(|index| index < *slots))
}

pub fn is_drive(key: &str) -> bool {
    is_disk_slot(key) || matches!(key, "efidisk0" | "tpmstate0")
}

pub fn is_nic(key: &str) -> bool {
    index(key, "net").is_some_and(|index| index < 32)
}

/// The cloud-init keys that a clone must not keep, and that can be read back.
pub fn is_identity(key: &str) -> bool {
    matches!(key, "ciuser" | "sshkeys" | "nameserver" | "searchdomain")
        || index(key, "ipconfig").is_some()
}

/// What Proxmox does when a key is absent.
pub fn default_value(key: &str, vmid: u32) -> Option<String> {
    let value = match key {
        "name" => return Some(format!("vm{vmid}")),
        "acpi" | "cores" | "sockets" | "tablet" => "1",
        "agent" | "numa" | "onboot" | "protection" => "0",
        "bios" => "seabios",
        "cpu" => "kvm64",
        "hotplug" => "network,disk,usb",
        "machine" => "pc",
        "memory" => "512",
        "scsihw" => "lsi",
        _ => return None,
    };
    Some(value.to_owned())
}

/// A name of a node, storage, bridge or tag. It can break out of no path or property string.
pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
}

pub fn is_dns_name(text: &str) -> bool {
    text.split('.').all(|label| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    })
}

/// Proxmox pastes `ciuser` into YAML as it is.
pub fn is_user_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c))
}

pub fn tags(value: &str) -> impl Iterator<Item = &str> {
    value.split([';', ',', ' ']).filter(|tag| !tag.is_empty())
}
