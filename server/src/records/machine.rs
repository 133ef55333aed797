//! What outlasts a name's installations: whether its machine is installed, or is to be installed again.

use super::Stage;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A request that nobody has acted on must not wipe a machine at some later reboot. Nor must one that
/// comes back with a backup of the database.
const REINSTALL_MILLISECONDS: i64 = 24 * 3600 * 1000;
const REFUSED_KEYS: usize = 16;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MachineRecord {
    pub installed_at: Option<i64>,
    pub reinstall: Option<Reinstall>,
    pub misuse: Option<Misuse>,
    /// The hashes of the last keys that came with a spent ticket.
    pub refused_keys: Vec<String>,
    pub progress: Progress,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Reinstall {
    pub at: i64,
    /// Installations up to this id are the ones to be replaced, so their reports don't end the request.
    pub last_earlier_id: i64,
    /// No new installation has reported yet.
    pub is_awaited: bool,
    pub may_reuse_ticket: bool,
    /// What holds again if the request is cancelled, or runs out.
    earlier_installed_at: Option<i64>,
    /// Those that were refused before. Their agents keep trying until the machine is rebooted.
    earlier_keys: Vec<String>,
}

/// Somebody has come with a spent ticket.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Misuse {
    pub at: i64,
    pub address: String,
    pub build_id: String,
}

/// When the machine last came to each stage of a network boot.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub script_at: Option<i64>,
    pub kernel_at: Option<i64>,
    pub config_at: Option<i64>,
    /// It was told to boot from its disk.
    pub disk_at: Option<i64>,
}

/// For a machine whose boot has `once`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NextBoot {
    Network,
    Disk,
    /// Nothing is on record, which a lost database would explain as well as a new machine.
    DiskIfItBoots,
}

impl MachineRecord {
    pub fn next_boot(&self, now: i64) -> NextBoot {
        if self.installed_at.is_some() {
            NextBoot::Disk
        } else if self.open_reinstall(now).is_some() {
            NextBoot::Network
        } else if self.reinstall.as_ref().is_some_and(|old| old.earlier_installed_at.is_some()) {
            NextBoot::Disk
        } else {
            NextBoot::DiskIfItBoots
        }
    }

    pub fn open_reinstall(&self, now: i64) -> Option<&Reinstall> {
        self.reinstall.as_ref().filter(|reinstall| now - reinstall.at < REINSTALL_MILLISECONDS)
    }

    pub fn awaited_since(&self) -> Option<i64> {
        self.reinstall
            .as_ref()
            .filter(|reinstall| reinstall.is_awaited)
            .map(|reinstall| reinstall.at)
    }

    pub fn ask_for_reinstall(&mut self, now: i64, last_earlier_id: i64) {
        self.cancel_reinstall();
        let reinstall = Reinstall {
            at: now,
            last_earlier_id,
            is_awaited: true,
            may_reuse_ticket: true,
            earlier_installed_at: self.installed_at,
            earlier_keys: self.refused_keys.clone(),
        };
        let refused_keys = std::mem::take(&mut self.refused_keys);
        *self = Self { reinstall: Some(reinstall), refused_keys, ..Self::default() };
    }

    pub fn cancel_reinstall(&mut self) {
        if let Some(reinstall) = self.reinstall.take() {
            self.installed_at = self.installed_at.or(reinstall.earlier_installed_at);
        }
    }

    /// The installation with this id has reported. Any verdict means that there is something to keep.
    pub fn hear_from(&mut self, id: i64, has_verdict: bool, now: i64) {
        if let Some(reinstall) = &mut self.reinstall {
            if id <= reinstall.last_earlier_id {
                return;
            }
            reinstall.is_awaited = false;
        }
        if has_verdict {
            self.installed_at.get_or_insert(now);
            self.reinstall = None;
        }
    }

    pub fn refuse(&mut self, key_hash: &str, has_verdict: bool, misuse: Misuse) {
        let is_it = |known: &String| known == key_hash;
        if self
            .reinstall
            .as_ref()
            .is_some_and(|open| open.is_awaited && open.earlier_keys.iter().any(is_it))
        {
            return;
        }
        if !self.refused_keys.iter().any(is_it) {
            self.refused_keys.insert(0, key_hash.to_owned());
            self.refused_keys.truncate(REFUSED_KEYS);
        }
        // This may be the machine itself, whose installation was cut short and begun again. It would be
        // refused each time, so it must not go round once more.
        if has_verdict {
            self.installed_at.get_or_insert(misuse.at);
        }
        self.misuse.get_or_insert(misuse);
    }
}

impl Misuse {
    pub fn warning(&self) -> String {
        format!(
            "has a spent ticket, which a second machine has tried to use, at {}; if you reinstalled it, use `pilotlight reinstall`",
            self.address
        )
    }
}

impl Progress {
    pub fn note(&mut self, stage: &Stage, at: i64) {
        match stage {
            // Not every profile is reached by a boot script of ours.
            Stage::Seed => self.config_at = self.script_at.map(|_| at),
            Stage::Script => *self = Self { script_at: Some(at), ..Self::default() },
            Stage::Kernel => self.kernel_at = Some(at),
            Stage::Config => self.config_at = Some(at),
            Stage::Disk | Stage::HeldBack(_) => self.disk_at = Some(at),
        }
    }
}
