//! What a machine has fetched while it boots, before it can report.

use serde::{Deserialize, Serialize};

/// A machine has asked for a boot script, a kernel, a seed or a config, so it is due to report.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Fetch {
    pub at: i64,
    /// False for a fetch of user-data alone, which may be a person checking it.
    pub is_boot: bool,
    /// The profile that it asked for, if its snippets could not be had.
    pub unknown_profile: Option<String>,
    pub stage: Stage,
}

/// What was fetched.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// That of a profile.
    Seed,
    /// A script that boots from the network.
    Script,
    Kernel,
    /// The machine's own.
    Config,
    /// A script that boots from the disk.
    Disk,
    /// The same, for this reason, although the machine was to boot from the network.
    HeldBack(String),
}

impl Fetch {
    pub fn boot(at: i64, stage: Stage) -> Self {
        Self { at, is_boot: true, unknown_profile: None, stage }
    }

    /// For a machine that has sent no report since.
    pub fn detail(&self) -> String {
        let what = match &self.stage {
            Stage::Seed => "fetched its seed",
            Stage::Script => "fetched its boot script",
            Stage::Kernel => "fetched its kernel",
            Stage::Config => "fetched its config",
            Stage::Disk => "was told to boot from its disk",
            Stage::HeldBack(reason) => {
                return format!("was not booted from the network, since {reason}");
            }
        };
        format!("{what}, and has not reported since")
    }

    /// The first boot keeps its time, so that a machine that reboots in a loop still falls silent.
    pub fn after(&self, earlier: Option<&Self>) -> Self {
        let Some(earlier) = earlier else { return self.clone() };
        if self.is_boot {
            let at = if earlier.is_boot { earlier.at } else { self.at };
            return Self { at, ..self.clone() };
        }
        let unknown_profile = self.unknown_profile.clone().or(earlier.unknown_profile.clone());
        Self { unknown_profile, stage: self.stage.clone(), ..earlier.clone() }
    }
}
