//! The answers that `pilotlight status` and `pilotlight logs` read.

use super::Log;
use serde::{Deserialize, Serialize};

/// The fleet, or one page of it.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Fleet<T> {
    pub nodes: Vec<T>,
    /// If there are more, pass this as `after`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// How many nodes match. It comes with `limit`, and without `after`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<i64>,
    /// Why machines may be missing. It comes with `limit`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// Earlier verdicts, the newest first.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct History {
    pub history: Vec<HistoryEntry>,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HistoryEntry {
    /// Milliseconds since 1970.
    pub reported_at: i64,
    /// A Report as it was stored, whichever version of the server stored it.
    #[cfg_attr(feature = "openapi", schema(value_type = crate::report::Report))]
    pub report: serde_json::Value,
}

/// What a node has uploaded of its failed steps and checks.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Logs {
    pub logs: Vec<Log>,
}
