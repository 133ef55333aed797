//! A ticket belongs to the first node key that uses it.

use super::machine::Misuse;
use super::{Answer, Arrival, Fetch, Ledger, Right, Stage};
use serde::{Deserialize, Serialize};

/// A genuine ticket, and who has come with it.
pub struct TicketUse {
    pub build_id: String,
    /// The ticket's, or else the one that the node gives.
    pub name: String,
    /// The ticket itself has the name.
    pub is_named: bool,
    pub key_hash: String,
    pub address: String,
}

/// It is never deleted, since its user-data may turn up at any time.
#[derive(Clone, Serialize, Deserialize)]
pub struct SpentTicket {
    pub name: String,
    key_hash: String,
    has_reported: bool,
}

impl Ledger<'_> {
    /// A node asks for the key to its secrets.
    pub(super) fn enrol(&mut self, used: &TicketUse) -> Answer {
        let Some(spent) = self.spend(used, true) else { return self.refuse(used, false) };
        // From here on, an earlier installation's verdict must not pass for this one's.
        if used.is_named && !spent.has_reported {
            let fetch = Fetch::boot(self.now, Stage::Config);
            self.node(&used.name).fetch.get_or_insert(fetch).is_boot = true;
        }
        self.review(&used.name);
        Answer::Stored
    }

    /// `None` if the ticket is somebody else's.
    pub(super) fn right_by_ticket(
        &mut self,
        used: &TicketUse,
        arrival: &Arrival,
        is_enrolled: bool,
    ) -> Option<Right> {
        // A refused agent keeps reporting, and would use a reinstall up before the machine has rebooted.
        let was_refused = self.machine(&used.name).refused_keys.contains(&arrival.key_hash);
        let Some(spent) = self.spend(used, !was_refused && !is_enrolled) else {
            if !is_enrolled {
                self.refuse(used, arrival.brief.is_settled);
            }
            return None;
        };
        if spent.has_reported && spent.name == used.name {
            return Some(Right::Enrol);
        }
        self.keep_ticket(used, true);
        Some(if used.is_named { Right::Replace } else { Right::Enrol })
    }

    fn spend(&mut self, used: &TicketUse, may_take_over: bool) -> Option<SpentTicket> {
        let spent = self.tickets.get(&used.build_id).cloned();
        if let Some(spent) = &spent {
            if spent.key_hash == used.key_hash {
                return Some(spent.clone());
            }
            let machine = self.machine(&spent.name);
            let is_allowed =
                machine.open_reinstall(self.now).is_some_and(|open| open.may_reuse_ticket);
            if !(is_allowed && may_take_over) {
                return None;
            }
        }
        // A ticket without a name says nothing of the machine whose name its holder gives.
        let owner = spent.map(|spent| spent.name).or(used.is_named.then(|| used.name.clone()));
        if let Some(owner) = owner {
            self.change_machine(&owner, |machine| {
                machine.misuse.take_if(|misuse| misuse.build_id != used.build_id);
                if let Some(reinstall) = &mut machine.reinstall {
                    reinstall.may_reuse_ticket = false;
                }
            });
        }
        Some(self.keep_ticket(used, false))
    }

    fn keep_ticket(&mut self, used: &TicketUse, has_reported: bool) -> SpentTicket {
        let (name, key_hash) = (used.name.clone(), used.key_hash.clone());
        let spent = SpentTicket { name, key_hash, has_reported };
        self.tickets.insert(used.build_id.clone(), spent.clone());
        self.changed.tickets.insert(used.build_id.clone());
        spent
    }

    fn refuse(&mut self, used: &TicketUse, has_verdict: bool) -> Answer {
        let owner =
            self.tickets.get(&used.build_id).map_or(&used.name, |spent| &spent.name).clone();
        let misuse =
            Misuse { at: self.now, address: used.address.clone(), build_id: used.build_id.clone() };
        self.change_machine(&owner, |machine| machine.refuse(&used.key_hash, has_verdict, misuse));
        self.review(&owner);
        Answer::TicketSpent
    }
}
