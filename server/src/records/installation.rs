//! One system on one machine, and how a report is traced to the one that sent it.

use super::{Arrival, Brief};
use pilotlight_protocol::report::Verdict;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How many digests and boot ids an installation remembers.
const REMEMBERED: usize = 16;
/// An agent that has given its verdict may say it once more, and is then quiet until the next boot.
const ECHO_MILLISECONDS: i64 = 5000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Installation {
    pub id: i64,
    /// A reinstall makes a new key. A snapshot brings its key along, so installations can share one.
    pub key_hash: String,
    pub standing: Standing,
    pub sequence: u32,
    pub address: String,
    /// Its first fetch, or else its first report.
    pub began_at: i64,
    pub reported_at: i64,
    pub digests: Vec<String>,
    pub boot_ids: Vec<String>,
    pub cloud_init_starts: u32,
    /// Set if it got none of its profile's snippets.
    pub profile_warning: Option<String>,
    pub has_logs: bool,
    pub has_had_verdict: bool,
    pub brief: Brief,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It owns its name.
    Current,
    /// It reports under a name that another installation owns.
    Twin,
    /// A new installation with the right to do so has taken its name.
    Replaced {
        at: i64,
    },
    /// Its machine has gone back to a snapshot, which is an installation of its own.
    RolledBack {
        at: i64,
    },
    Forgotten {
        at: i64,
    },
}

impl Standing {
    pub fn ended_at(self) -> Option<i64> {
        match self {
            Self::Current | Self::Twin => None,
            Self::Replaced { at } | Self::RolledBack { at } | Self::Forgotten { at } => Some(at),
        }
    }

    pub fn is_live(self) -> bool {
        self.ended_at().is_none()
    }
}

/// Who has sent a report.
pub enum Sender {
    /// No installation has its key.
    New,
    /// The installation with this id, and it is news.
    Known(i64),
    /// The installation with this id, which has said as much since.
    Late(i64),
    /// A copy of the installation with this id, from before that one's last report.
    Snapshot(i64),
    /// Another machine with the key of the installation with this id, which is there too.
    Clone(i64),
}

impl Sender {
    /// `with_its_key` is in the order of the ids.
    pub fn of(arrival: &Arrival, with_its_key: &[&Installation]) -> Self {
        let find = |test: &dyn Fn(&Installation) -> bool| {
            with_its_key.iter().rev().copied().find(|installation| test(installation))
        };
        if let Some(repeater) = find(&|known| known.digests.contains(&arrival.digest)) {
            return Self::Late(repeater.id);
        }
        let of_this_boot = find(&|known| known.has_had_boot_of(arrival));
        // Of copies that count up from different numbers, the nearest below is the likeliest.
        let just_before = with_its_key
            .iter()
            .copied()
            .filter(|known| known.sequence < arrival.sequence)
            .max_by_key(|known| known.sequence);
        let Some(nearest) = of_this_boot.or(just_before).or(with_its_key.last().copied()) else {
            return Self::New;
        };
        let is_new_boot = arrival.boot.is_some() && of_this_boot.is_none();
        if nearest.sequence < arrival.sequence {
            if nearest.cannot_have_sent(arrival) {
                Self::Clone(nearest.id)
            } else {
                Self::Known(nearest.id)
            }
        } else if is_new_boot
            || severity(arrival.brief.summary.verdict) > severity(nearest.verdict())
        {
            // A problem that the record does not show is never taken for old news.
            Self::Snapshot(nearest.id)
        } else {
            Self::Late(nearest.id)
        }
    }
}

/// Higher is worse. Zero is no problem.
pub fn severity(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Running | Verdict::Succeeded => 0,
        Verdict::Degraded => 1,
        Verdict::TimedOut | Verdict::Silent => 2,
        Verdict::Failed => 3,
    }
}

impl Installation {
    /// One that is about to `take` its first report.
    pub fn new(id: i64, key_hash: &str, standing: Standing, brief: Brief, now: i64) -> Self {
        Self {
            id,
            key_hash: key_hash.to_owned(),
            standing,
            sequence: 0,
            address: String::new(),
            began_at: now,
            reported_at: now,
            digests: Vec::new(),
            boot_ids: Vec::new(),
            cloud_init_starts: 0,
            profile_warning: None,
            has_logs: false,
            has_had_verdict: false,
            brief,
        }
    }

    pub fn name(&self) -> &str {
        &self.brief.summary.node
    }

    pub fn verdict(&self) -> Verdict {
        self.brief.summary.verdict
    }

    /// It gets its address from the first report that it takes.
    pub fn awaits_first_report(&self) -> bool {
        self.address.is_empty()
    }

    pub fn has_had_boot_of(&self, arrival: &Arrival) -> bool {
        arrival.boot.as_ref().is_some_and(|boot| self.boot_ids.contains(&boot.id))
    }

    /// For a report that has its key, and a higher sequence number.
    fn cannot_have_sent(&self, arrival: &Arrival) -> bool {
        let Some(boot) = arrival.boot.as_ref().filter(|_| self.standing.is_live()) else {
            return false;
        };
        if self.has_had_boot_of(arrival) {
            // No machine goes back to an earlier boot.
            return self.boot_ids.last() != Some(&boot.id);
        }
        // A reboot repairs nothing.
        let has_lost_failure = self.verdict() == Verdict::Failed
            && arrival.brief.summary.verdict != Verdict::Failed
            && !arrival.has_repairs;
        has_lost_failure && (self.address != arrival.address || self.name() != arrival.name())
    }

    /// How many fetches of a seed this report answers for.
    pub fn boots_since_last_report(&self, arrival: &Arrival, now: i64) -> u32 {
        let is_first = self.awaits_first_report();
        let Some(boot) = &arrival.boot else {
            let has_been_quiet =
                self.brief.is_settled && now - self.reported_at > ECHO_MILLISECONDS;
            return u32::from(is_first || has_been_quiet);
        };
        // Ignition fetches its config in the first boot only.
        if self.has_had_boot_of(arrival) || (boot.cloud_init_starts == 0 && !is_first) {
            return 0;
        }
        boot.cloud_init_starts.saturating_sub(self.cloud_init_starts).max(1)
    }

    pub fn take(&mut self, arrival: &Arrival, now: i64) {
        if let Some(boot) = arrival.boot.as_ref().filter(|_| !self.has_had_boot_of(arrival)) {
            remember(&boot.id, &mut self.boot_ids);
            self.cloud_init_starts = boot.cloud_init_starts;
        }
        remember(&arrival.digest, &mut self.digests);
        self.sequence = arrival.sequence;
        self.address.clone_from(&arrival.address);
        self.reported_at = now;
        self.brief = arrival.brief.clone();
    }

    pub fn forget(&mut self, now: i64) {
        // A twin has been refused and keeps trying, so its last report is news when it comes again.
        if self.standing == Standing::Twin {
            self.sequence = 0;
            self.digests.pop();
        }
        self.standing = Standing::Forgotten { at: now };
    }
}

fn remember(value: &str, latest: &mut Vec<String>) {
    if latest.len() >= REMEMBERED {
        latest.remove(0);
    }
    latest.push(value.to_owned());
}
