//! What a node sends. The first release's agent sends only the version, sequence and Report, and its
//! server passes over the rest.

use crate::report::Report;
use crate::versioned::Versioned;
use serde::{Deserialize, Serialize};

pub const JOIN_HEADER: &str = "pilotlight-join-token";

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Submission {
    pub version: u32,
    /// Higher in each later report, so that the server needs no clock to order them.
    pub sequence: u32,
    pub report: Report,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boot: Option<Boot>,
    /// Of each failed step and check. Without them, the server keeps those that it has of this boot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logs: Option<Vec<Log>>,
}

impl Submission {
    /// The most that a server takes, as JSON.
    pub const BYTES: usize = 4 << 20;
}

impl Versioned for Submission {
    const NAME: &'static str = "report";
    const VERSION: u32 = 1;
}

/// The boot in which a report was made.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Boot {
    /// The kernel's, which is new at each boot.
    pub id: String,
    /// How often cloud-init has started on this instance. It fetches its seed each time.
    pub cloud_init_starts: u32,
    /// The profile in the URL of its seed. It is empty if the seed came from elsewhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
}

/// The masked output of a step or a check.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Log {
    pub name: String,
    pub text: String,
}
