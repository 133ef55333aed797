//! What a node is made of.

use serde::{Deserialize, Serialize};
use std::net::IpAddr;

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
    pub addresses: Vec<Prefix>,
}

/// An address with its prefix length, such as `192.0.2.1/24`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Prefix {
    pub address: IpAddr,
    pub length: u8,
}

impl Prefix {
    /// A bare address stands for that one host.
    pub fn parse(text: &str) -> Option<Self> {
        let (address, length) =
            text.split_once('/').map_or((text, None), |(address, length)| (address, Some(length)));
        let address: IpAddr = address.parse().ok()?;
        let most = if address.is_ipv4() { 32 } else { 128 };
        let length = length
            .map_or(Some(most), |length| length.parse().ok().filter(|length| *length <= most))?;
        Some(Self { address, length })
    }

    /// The destination of a default route in the family of `address`.
    pub fn everything_like(address: IpAddr) -> Self {
        Self { address, length: 0 }.network()
    }

    /// With the host's bits cleared.
    pub fn network(self) -> Self {
        let mask = u128::MAX.checked_shl(128 - u32::from(self.length)).unwrap_or(0);
        let address = match self.address {
            IpAddr::V4(address) => IpAddr::V4((address.to_bits() & (mask >> 96) as u32).into()),
            IpAddr::V6(address) => IpAddr::V6((address.to_bits() & mask).into()),
        };
        Self { address, ..self }
    }
}

impl std::fmt::Display for Prefix {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.address, self.length)
    }
}

impl TryFrom<String> for Prefix {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not an address with a prefix length")
    }
}

impl From<Prefix> for String {
    fn from(prefix: Prefix) -> Self {
        prefix.to_string()
    }
}
