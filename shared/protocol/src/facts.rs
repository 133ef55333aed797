//! What a node is made of.

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Facts {
    pub os: String,
    pub kernel: String,
    pub architecture: String,
    pub cpu: String,
    pub cpu_count: usize,
    pub memory_bytes: u64,
    pub machine_id: String,
    /// The full name that the config gives the node, if its host name leaves out the domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fqdn: Option<String>,
    pub disks: Vec<Disk>,
    pub links: Vec<Link>,
    pub ssh_host_keys: Vec<String>,
}

/// A mounted file system.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Disk {
    pub device: String,
    pub mount_point: String,
    pub filesystem: String,
    pub total_bytes: u64,
    pub available_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Link {
    pub name: String,
    pub mac: String,
    pub mtu: u32,
    pub up: bool,
    #[serde(with = "crate::prefix::list")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>, default = json!([])))]
    pub addresses: Vec<IpNet>,
}
