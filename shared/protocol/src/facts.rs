//! What a node is made of.

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub os: String,
    pub kernel: String,
    pub architecture: String,
    pub cpu: String,
    pub cpu_count: usize,
    pub memory_bytes: u64,
    pub machine_id: String,
    pub disks: Vec<Disk>,
    pub links: Vec<Link>,
    pub ssh_host_keys: Vec<String>,
}

/// A mounted file system.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Disk {
    pub device: String,
    pub mount_point: String,
    pub filesystem: String,
    pub total_bytes: u64,
    pub available_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    pub name: String,
    pub mac: String,
    pub mtu: u32,
    pub up: bool,
    #[serde(with = "crate::prefix::list")]
    pub addresses: Vec<IpNet>,
}
