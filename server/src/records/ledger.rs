//! The records that some changes touch, and what those changes have made of them.

use super::notification::Notification;
use super::{
    Address, Answer, Change, Fetch, Installation, Line, MachineRecord, Newcomer, Node, SpentTicket,
    Standing,
};
use pilotlight_protocol::report::Verdict;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Rules {
    pub silent_after: Duration,
    pub has_webhook: bool,
}

impl Rules {
    /// A node that has been due to report since before this time is silent.
    pub fn overdue_before(&self, now: i64) -> i64 {
        now.saturating_sub(i64::try_from(self.silent_after.as_millis()).unwrap_or(i64::MAX))
    }
}

pub struct Ledger<'a> {
    pub rules: Rules,
    pub now: i64,
    /// The highest id of any installation or notification.
    pub last_id: i64,
    pub nodes: BTreeMap<String, Node>,
    pub installations: BTreeMap<i64, Installation>,
    pub addresses: BTreeMap<String, Address>,
    pub machines: BTreeMap<String, MachineRecord>,
    /// By the build's id.
    pub tickets: BTreeMap<String, SpentTicket>,
    pub changed: Changed<'a>,
}

/// What has to be saved.
#[derive(Default)]
pub struct Changed<'a> {
    /// `None` for a node of which nothing is left.
    pub lines: BTreeMap<String, Option<Line>>,
    pub installations: BTreeSet<i64>,
    pub addresses: BTreeSet<String>,
    pub machines: BTreeSet<String>,
    pub tickets: BTreeSet<String>,
    /// By their ids.
    pub newcomers: BTreeMap<&'a str, &'a Newcomer>,
    /// As JSON, by installation.
    pub reports: BTreeMap<i64, &'a str>,
    /// The same.
    pub logs: BTreeMap<i64, &'a str>,
    pub history: Vec<HistoryRow<'a>>,
    pub notifications: Vec<Notification>,
    pub has_unlisted: bool,
    /// How long each installation took that has just come to its first verdict.
    pub provisioning_times: Vec<Duration>,
}

/// A Report for the history.
pub struct HistoryRow<'a> {
    pub name: &'a str,
    pub report: &'a str,
}

impl<'a> Ledger<'a> {
    pub fn new(rules: Rules, now: i64, last_id: i64) -> Self {
        Self {
            rules,
            now,
            last_id,
            nodes: BTreeMap::new(),
            installations: BTreeMap::new(),
            addresses: BTreeMap::new(),
            machines: BTreeMap::new(),
            tickets: BTreeMap::new(),
            changed: Changed::default(),
        }
    }

    pub fn apply(&mut self, change: &'a Change) -> Answer {
        match change {
            Change::Report(arrival) => return self.report(arrival),
            Change::Forget(name) => return self.forget(name),
            Change::Enrol(used) => return self.enrol(used),
            Change::Reinstall(name) => return self.reinstall(name),
            Change::CancelReinstall(name) => return self.cancel_reinstall(name),
            Change::Installed(name) => {
                let now = self.now;
                self.change_machine(name, |machine| machine.installed_at = Some(now));
            }
            Change::Newcomer(newcomer) => {
                self.changed.newcomers.insert(newcomer.id(), newcomer);
            }
            Change::Fetch { address, name, fetch } => self.fetch(address, name.as_deref(), fetch),
            Change::List(names) => {
                let now = self.now;
                for name in names {
                    self.node(name).listed_at.get_or_insert(now);
                    self.review(name);
                }
            }
            Change::Unlist(names) => {
                self.changed.has_unlisted = true;
                for name in names {
                    self.node(name).listed_at = None;
                    self.review(name);
                }
            }
            Change::Review(names) => {
                for name in names {
                    self.review(name);
                }
            }
        }
        Answer::Stored
    }

    fn fetch(&mut self, address: &str, name: Option<&str>, fetch: &Fetch) {
        let Some(name) = name else {
            return self.change_address(address, |address| address.note(fetch));
        };
        let node = self.node(name);
        node.fetch = Some(fetch.after(node.fetch.as_ref()));
        self.change_machine(name, |machine| machine.progress.note(&fetch.stage, fetch.at));
        self.review(name);
    }

    fn reinstall(&mut self, name: &str) -> Answer {
        if self.node(name).verdict.is_none() && self.machine(name) == MachineRecord::default() {
            return Answer::UnknownNode;
        }
        let (now, last_id) = (self.now, self.last_id);
        self.change_machine(name, |machine| machine.ask_for_reinstall(now, last_id));
        self.node(name).fetch = None;
        self.review(name);
        Answer::Stored
    }

    fn cancel_reinstall(&mut self, name: &str) -> Answer {
        let is_known = self.node(name).verdict.is_some();
        self.change_machine(name, MachineRecord::cancel_reinstall);
        self.review(name);
        if is_known { Answer::Stored } else { Answer::UnknownNode }
    }

    fn forget(&mut self, name: &str) -> Answer {
        let live = self.live_ids(name);
        let had_fetch = self.node(name).fetch.take().is_some();
        // Its machine stays as installed as it is. A reinstall stays due, and so in view.
        let had_news = self.change_machine(name, |machine| {
            machine.misuse.take().is_some() || machine.awaited_since().is_some()
        });
        let now = self.now;
        for id in &live {
            let Some(installation) = self.change_installation(*id) else { continue };
            installation.forget(now);
            let address = installation.address.clone();
            self.change_address(&address, |address| address.remove(name));
        }
        if self.addresses.contains_key(name) {
            self.change_address(name, |address| {
                address.fetch = None;
                address.unanswered_boots = 0;
                address.unknown_profiles.clear();
            });
        }
        self.review(name);
        if had_fetch || had_news || !live.is_empty() { Answer::Stored } else { Answer::UnknownNode }
    }

    pub fn next_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn node(&mut self, name: &str) -> &mut Node {
        self.nodes.entry(name.to_owned()).or_default()
    }

    pub(super) fn machine(&self, name: &str) -> MachineRecord {
        self.machines.get(name).cloned().unwrap_or_default()
    }

    pub fn change_machine<T>(
        &mut self,
        name: &str,
        change: impl FnOnce(&mut MachineRecord) -> T,
    ) -> T {
        let machine = self.machines.entry(name.to_owned()).or_default();
        let before = machine.clone();
        let result = change(machine);
        if *machine != before {
            self.changed.machines.insert(name.to_owned());
        }
        result
    }

    pub(super) fn live_ids(&self, name: &str) -> Vec<i64> {
        self.live(name).iter().map(|installation| installation.id).collect()
    }

    fn live(&self, name: &str) -> Vec<&Installation> {
        let all = self.installations.values();
        all.filter(|known| known.standing.is_live() && known.name() == name).collect()
    }

    pub fn add(&mut self, installation: Installation) {
        self.changed.installations.insert(installation.id);
        self.installations.insert(installation.id, installation);
    }

    pub(super) fn change_installation(&mut self, id: i64) -> Option<&mut Installation> {
        self.changed.installations.insert(id);
        self.installations.get_mut(&id)
    }

    pub(super) fn set_standing(&mut self, id: i64, standing: Standing) {
        if let Some(installation) = self.change_installation(id) {
            installation.standing = standing;
        }
    }

    /// While an address has a fetch to answer for, it is also a node in the fleet.
    pub fn change_address<T>(&mut self, text: &str, change: impl FnOnce(&mut Address) -> T) -> T {
        let address = self.addresses.entry(text.to_owned()).or_default();
        let before = address.clone();
        let result = change(address);
        if *address != before {
            self.changed.addresses.insert(text.to_owned());
        }
        let awaited = address.awaited().cloned();
        if awaited.as_ref() != before.awaited() {
            self.node(text).fetch = awaited;
            self.review(text);
        }
        result
    }

    /// Judges the node again, and notes a change of its verdict.
    pub fn review(&mut self, name: &str) {
        let overdue_before = self.rules.overdue_before(self.now);
        let node = self.node(name).clone();
        let line = node.judge(name, &self.live(name), &self.machine(name), overdue_before);
        self.node(name).verdict = line.as_ref().map(|line| line.summary.verdict);
        if let Some(Line { summary, .. }) = &line {
            // That a machine is listed, or has begun to boot, is no verdict yet.
            let is_only_awaited = node.verdict.is_none()
                && summary.verdict == Verdict::Running
                && summary.reported_at.is_none();
            if self.rules.has_webhook && node.verdict != Some(summary.verdict) && !is_only_awaited {
                let notification =
                    Notification::new(self.next_id(), self.now, summary, node.verdict);
                self.changed.notifications.push(notification);
            }
        }
        self.changed.lines.insert(name.to_owned(), line);
    }
}
