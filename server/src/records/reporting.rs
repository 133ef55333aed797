//! What a report does to the records: whose it is, and what becomes of the name that it bears.

use super::installation::{Sender, severity};
use super::ledger::HistoryRow;
use super::{Answer, Arrival, Installation, Ledger, Right, Standing};
use pilotlight_protocol::report::Verdict;
use std::time::Duration;

/// One twin is enough to stop the gate, so more than these are refused without a record.
const INSTALLATIONS_UNDER_ONE_NAME: usize = 8;
const NO_LOGS: &str = "[]";
/// A node's wrong figure would stay in the histogram's sum for good.
const LONGEST_PROVISIONING: Duration = Duration::from_secs(7 * 24 * 3600);

impl<'a> Ledger<'a> {
    pub(super) fn report(&mut self, arrival: &'a Arrival) -> Answer {
        let all = self.installations.values();
        let with_its_key: Vec<_> = all.filter(|known| known.key_hash == arrival.key_hash).collect();
        let sender = Sender::of(arrival, &with_its_key);
        let known = match sender {
            Sender::New => None,
            Sender::Known(id) | Sender::Late(id) | Sender::Snapshot(id) | Sender::Clone(id) => {
                self.installations.get(&id).cloned()
            }
        };
        let is_enrolled = known.as_ref().is_some_and(|known| {
            !matches!(known.standing, Standing::Twin | Standing::Forgotten { .. })
                && known.name() == arrival.name()
        });
        let right = self.right(arrival, is_enrolled, known.is_none());
        if !is_enrolled && right == Right::Nothing {
            return if arrival.ticket.is_some() {
                Answer::TicketSpent
            } else {
                Answer::NotEnrolled
            };
        }

        let standing = match (&sender, &known) {
            (Sender::Late(_), Some(known)) if known.standing == Standing::Twin => {
                return Answer::NameTaken;
            }
            (Sender::Late(_), _) => return Answer::Superseded,
            (Sender::Known(_), Some(known)) => self.go_on(known, arrival, right),
            (Sender::Snapshot(_), Some(original)) => self.restore(original, arrival),
            (Sender::Clone(_), _) => self.beside_others(arrival),
            _ => self.claim(arrival, right),
        };
        let continued = known.as_ref().filter(|_| matches!(sender, Sender::Known(_)));
        let is_crowded = self.live_ids(arrival.name()).len() >= INSTALLATIONS_UNDER_ONE_NAME;
        if is_crowded && continued.is_none() {
            return Answer::NameTaken;
        }
        let installation = match continued {
            Some(known) => Installation { standing, ..known.clone() },
            None => {
                let brief = arrival.brief.clone();
                Installation::new(self.next_id(), &arrival.key_hash, standing, brief, self.now)
            }
        };
        self.store(installation, arrival);
        if let Some(renamed) = continued.filter(|known| known.name() != arrival.name()) {
            self.leave(renamed.name(), &renamed.address);
        }
        self.review(arrival.name());
        if standing == Standing::Twin { Answer::NameTaken } else { Answer::Stored }
    }

    fn right(&mut self, arrival: &Arrival, is_enrolled: bool, is_new: bool) -> Right {
        let ticket = arrival.ticket.as_ref();
        let by_ticket = ticket.and_then(|used| self.right_by_ticket(used, arrival, is_enrolled));
        let right = arrival.right.max(by_ticket.unwrap_or(Right::Nothing));
        let machine = self.machine(arrival.name());
        let is_awaited = machine.open_reinstall(self.now).is_some_and(|open| open.is_awaited);
        if right == Right::Enrol && is_new && is_awaited { Right::Replace } else { right }
    }

    /// The standing of an installation that comes to a name.
    fn claim(&mut self, arrival: &Arrival, right: Right) -> Standing {
        let holders = self.live_ids(arrival.name());
        if !holders.is_empty() && right != Right::Replace {
            return Standing::Twin;
        }
        for id in holders {
            self.set_standing(id, Standing::Replaced { at: self.now });
        }
        Standing::Current
    }

    /// The standing of an installation that has more to say.
    fn go_on(&mut self, known: &Installation, arrival: &Arrival, right: Right) -> Standing {
        let has_problem = severity(arrival.brief.summary.verdict) > 0;
        match known.standing {
            Standing::Forgotten { .. } => self.claim(arrival, right),
            Standing::Current | Standing::Twin if known.name() != arrival.name() => {
                self.claim(arrival, right)
            }
            Standing::Current | Standing::Twin => known.standing,
            // This may be the last word of the machine's previous boot.
            Standing::Replaced { .. } if !has_problem => known.standing,
            // It was taken for gone, and is not.
            Standing::Replaced { .. } | Standing::RolledBack { .. } => self.beside_others(arrival),
        }
    }

    /// The standing of a snapshot. It could also be a clone, so it does not end an original that has failed,
    /// or that has another name.
    fn restore(&mut self, original: &Installation, arrival: &Arrival) -> Standing {
        if original.standing.is_live()
            && original.verdict() != Verdict::Failed
            && original.name() == arrival.name()
        {
            self.set_standing(original.id, Standing::RolledBack { at: self.now });
            return original.standing;
        }
        self.beside_others(arrival)
    }

    fn beside_others(&self, arrival: &Arrival) -> Standing {
        if self.live_ids(arrival.name()).is_empty() { Standing::Current } else { Standing::Twin }
    }

    fn store(&mut self, mut installation: Installation, arrival: &'a Arrival) {
        let (name, now) = (arrival.name(), self.now);
        let is_first = installation.awaits_first_report();
        if installation.standing.is_live() {
            self.answer_fetches(&mut installation, arrival);
            let (id, has_verdict) = (installation.id, arrival.brief.is_settled);
            self.change_machine(name, |machine| machine.hear_from(id, has_verdict, now));
        }
        let is_new_boot = arrival.boot.is_some() && !installation.has_had_boot_of(arrival);
        let of_last_boot = (is_new_boot && installation.has_logs).then_some(NO_LOGS);
        if let Some(logs) = arrival.logs.as_deref().or(of_last_boot) {
            installation.has_logs = logs != NO_LOGS;
            self.changed.logs.insert(installation.id, logs);
        }

        // A twin is refused, and so says the same every minute.
        let is_retry = !is_first
            && installation.standing == Standing::Twin
            && installation.brief.is_settled
            && installation.verdict() == arrival.brief.summary.verdict;
        if arrival.brief.is_settled && !is_retry {
            self.changed.history.push(HistoryRow { name, report: &arrival.report });
        }
        installation.take(arrival, now);
        if arrival.brief.is_settled && !installation.has_had_verdict {
            installation.has_had_verdict = true;
            // The server may have heard nothing before the verdict.
            let watched = u64::try_from(now - installation.began_at).unwrap_or(0);
            let milliseconds = watched.max(arrival.brief.steps_milliseconds);
            self.changed
                .provisioning_times
                .push(Duration::from_millis(milliseconds).min(LONGEST_PROVISIONING));
        }
        self.changed.reports.insert(installation.id, &arrival.report);
        self.add(installation);
    }

    /// An installation has changed its host name, and no longer goes by this one.
    fn leave(&mut self, name: &str, address: &str) {
        let left = self.live_ids(name);
        let is_owned = left
            .iter()
            .filter_map(|id| self.installations.get(id))
            .any(|other| other.standing == Standing::Current);
        match left.first() {
            Some(twin) if !is_owned => self.set_standing(*twin, Standing::Current),
            Some(_) => {}
            None => self.change_address(address, |address| address.remove(name)),
        }
        self.review(name);
    }
}
