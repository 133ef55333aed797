//! The Report: how a node's first boot went.

use crate::facts::Facts;
use crate::versioned::Versioned;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Report {
    pub version: u32,
    pub node: String,
    pub instance_id: String,
    pub verdict: Verdict,
    /// Which build the node got.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    pub steps: Vec<StepReport>,
    /// How the wait for cloud-init ended, once it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cloud_init: Option<CloudInit>,
    /// Failures outside any step, cloud-init's among them.
    #[serde(default)]
    pub errors: Vec<String>,
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Each failed one is in `errors` too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<CheckReport>,
    /// Failed units that the config has nothing to do with. They do not change the verdict.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_failed_units: Vec<String>,
    /// What had failed, and has been repaired since.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repaired: Vec<String>,
    #[serde(default)]
    pub facts: Facts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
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
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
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
    /// All of them, the one that most needs a person first.
    pub const BY_URGENCY: [Self; 6] = [
        Self::Failed,
        Self::TimedOut,
        Self::Silent,
        Self::Degraded,
        Self::Running,
        Self::Succeeded,
    ];

    /// Whether only a repair can change it in this boot.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Degraded | Self::Failed)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Step))]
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
    /// Of `runcmd` or `bootcmd`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<EntryReport>,
    /// What went wrong without failing the step. Each is among the Report's warnings too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl StepReport {
    pub fn pending(name: &str, source: &str) -> Self {
        Self {
            name: name.to_owned(),
            outcome: Outcome::Pending,
            exit_code: None,
            source: source.to_owned(),
            duration_ms: 0,
            attempts: 0,
            reason: None,
            log_tail: String::new(),
            entries: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn running_entry(&self) -> Option<&EntryReport> {
        self.entries.iter().find(|entry| entry.outcome == Outcome::Running)
    }

    /// For a step that has failed.
    pub fn failure(&self) -> String {
        format!("{} {}", self.name, self.reason.as_deref().unwrap_or("failed"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct EntryReport {
    pub source: String,
    pub command: String,
    pub outcome: Outcome,
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub log_tail: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CheckReport {
    /// Its kind and its subject, such as `unit app.service`.
    pub name: String,
    pub outcome: Outcome,
    /// Empty if no line of the config is known to be behind it.
    pub source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The unit's journal, or what the validator or command said.
    pub log_tail: String,
}

impl CheckReport {
    /// For a check that has failed.
    pub fn failure(&self) -> String {
        let place =
            if self.source.is_empty() { String::new() } else { format!(" ({})", self.source) };
        format!("{}{place}: {}", self.name, self.reason.as_deref().unwrap_or("failed"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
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
