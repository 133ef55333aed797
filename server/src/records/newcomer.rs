//! A machine that has asked for a boot script, and is not in the inventory.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What its firmware says of it. Any of it may be missing.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Newcomer {
    pub mac: Option<String>,
    pub uuid: Option<String>,
    pub serial: Option<String>,
    pub manufacturer: Option<String>,
    pub product: Option<String>,
    /// `pcbios` or `efi`.
    pub platform: Option<String>,
    /// As DHCP has given it.
    pub hostname: Option<String>,
    pub address: String,
    pub seen_at: i64,
}

impl Newcomer {
    /// Tells it from the others.
    pub fn id(&self) -> &str {
        [&self.mac, &self.uuid, &self.serial].into_iter().flatten().next().unwrap_or(&self.address)
    }
}
