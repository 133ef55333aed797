//! The Report: how a node's first boot went.

use crate::facts::Facts;
use crate::versioned::Versioned;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    pub node: String,
    pub instance_id: String,
    pub verdict: Verdict,
    pub steps: Vec<StepReport>,
    /// How the wait for cloud-init ended, once it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cloud_init: Option<CloudInit>,
    /// Failures outside any step, cloud-init's among them.
    #[serde(default)]
    pub errors: Vec<String>,
    #[serde(default)]
    pub warnings: Vec<String>,
    #[serde(default)]
    pub facts: Facts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CloudInit {
    Clean,
    Degraded,
    Failed,
    TimedOut,
    Disabled,
    NotInstalled,
}

impl Versioned for Report {
    const NAME: &'static str = "report";
    const VERSION: u32 = 1;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Running,
    Succeeded,
    /// Only warnings.
    Degraded,
    Failed,
    TimedOut,
    /// The server's word for a node that was due to report, and has not.
    Silent,
}

impl Verdict {
    /// Whether nothing that the node says later in this boot can change it.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Degraded | Self::Failed)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepReport {
    pub name: String,
    pub outcome: Outcome,
    pub exit_code: Option<i32>,
    pub source: String,
    pub duration_ms: u64,
    pub attempts: u32,
    /// Why the step did not succeed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub log_tail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Pending,
    Running,
    Succeeded,
    Failed,
    TimedOut,
    /// Not run, because of an earlier failure.
    Skipped,
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut)
    }

    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

/// Each is shown as it is spelt in JSON.
macro_rules! display_as_json {
    ($($kind:ty),*) => {$(
        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(serde_json::to_value(self).unwrap_or_default().as_str().unwrap_or_default())
            }
        }
    )*};
}

display_as_json!(Verdict, Outcome, CloudInit);
