//! Gathers the node's facts. One that cannot be had is left empty.

use crate::identity;
use crate::network::Snapshot;
use pilotlight_protocol::facts::{Disk, Facts, Link};
use std::fs;
use sysinfo::{CpuRefreshKind, DiskRefreshKind, Disks, MemoryRefreshKind, RefreshKind, System};

/// A Kubernetes node has a link and some mounts for each pod.
const MOST_OF_EACH: usize = 128;

pub fn gather() -> Facts {
    let wanted = RefreshKind::nothing()
        .with_cpu(CpuRefreshKind::nothing())
        .with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(wanted).ok();
    let cpus = system.as_ref().map(System::cpus).unwrap_or_default();
    let disk = |disk: &sysinfo::Disk| Disk {
        device: disk.name().to_string_lossy().into_owned(),
        mount_point: disk.mount_point().to_string_lossy().into_owned(),
        filesystem: disk.file_system().to_string_lossy().into_owned(),
        total_bytes: disk.total_space(),
        available_bytes: disk.available_space(),
    };
    let links = Snapshot::take()
        .unwrap_or_default()
        .links
        .into_iter()
        .filter(|link| link.name != "lo")
        .map(|link| Link {
            addresses: link.addresses.iter().map(|address| address.prefix).collect(),
            name: link.name,
            mac: link.mac,
            mtu: link.mtu,
            up: link.up,
        });
    Facts {
        os: [System::name(), System::os_version()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" "),
        kernel: System::kernel_version().unwrap_or_default(),
        architecture: System::cpu_arch(),
        cpu: cpus.first().map(|cpu| cpu.brand().to_owned()).unwrap_or_default(),
        cpu_count: cpus.len(),
        memory_bytes: system.as_ref().map_or(0, System::total_memory),
        machine_id: identity::machine_id(),
        fqdn: None,
        disks: Disks::new_with_refreshed_list_specifics(DiskRefreshKind::nothing().with_storage())
            .iter()
            .flatten()
            .take(MOST_OF_EACH)
            .map(disk)
            .collect(),
        links: links.take(MOST_OF_EACH).collect(),
        ssh_host_keys: ["ed25519", "ecdsa", "rsa"]
            .iter()
            .filter_map(|kind| host_key(kind))
            .collect(),
    }
}

fn host_key(kind: &str) -> Option<String> {
    let line = fs::read_to_string(format!("/etc/ssh/ssh_host_{kind}_key.pub")).ok()?;
    Some(line.split_whitespace().take(2).collect::<Vec<_>>().join(" "))
}
