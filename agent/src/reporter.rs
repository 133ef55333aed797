//! Sends the Report to the control plane, from a thread of its own, so that no step waits for it.
//!
//! Each Report is whole and is made from the state on disk. So there is no queue: when the server is
//! back, in this boot or a later one, it gets the newest.

use crate::cloud_init::history;
use crate::console::say;
use crate::enrolment::{self, Enrolment, backoff};
use crate::error::Error;
use crate::state::{State, Waited};
use crate::store::{Store, Stored};
use crate::{identity, report, settings, upload};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use pilotlight_protocol::fleet::{Boot, Submission};
use pilotlight_protocol::plan::PLAN_PATH;
use pilotlight_protocol::report::Verdict;
use pilotlight_protocol::versioned::Versioned;
use pilotlight_system::http::{self, HttpError};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// Steps that finish close together share a report.
const BETWEEN_REPORTS: Duration = Duration::from_millis(200);
/// A long step must not make the node look silent, and an entry that hangs is soon named.
const HEARTBEAT: Duration = Duration::from_secs(60);
const REPAIR_TRIES: u32 = 3;

#[derive(PartialEq, Eq)]
enum Event {
    Progress,
    End,
}

pub struct Reporter {
    events: Sender<Event>,
    thread: JoinHandle<()>,
}

impl Reporter {
    pub fn start(store: &Store) -> Self {
        let (events, inbox) = channel();
        let (progress, watched) = (events.clone(), store.clone());
        thread::spawn(move || watch(&watched, &progress));
        let sender = Delivery::new(store);
        Self { events, thread: thread::spawn(move || sender.run(&inbox)) }
    }

    /// Returns once the server has the verdict, or at once if there is no server.
    pub fn finish(self) {
        let _ = self.events.send(Event::End);
        let _ = self.thread.join();
    }
}

/// For a repair. Somebody waits for it, so it gives up after a few tries.
pub fn send_now(store: &Store) {
    let mut delivery = Delivery::new(store);
    for failures in 1..=REPAIR_TRIES {
        match delivery.send(true) {
            Ok(_) => return,
            Err(error) if failures == REPAIR_TRIES => {
                say(format_args!(
                    "{error}; the control plane hears of this at the next `check` or boot"
                ));
            }
            Err(_) => thread::sleep(backoff(failures)),
        }
    }
}

/// The steps may run in another process, so progress is known by its files.
fn watch(store: &Store, events: &Sender<Event>) -> Option<()> {
    let inotify = Inotify::init(InitFlags::IN_CLOEXEC).ok()?;
    let directory = store.path(PLAN_PATH).parent()?.to_owned();
    std::fs::create_dir_all(&directory).ok()?;
    inotify.add_watch(&directory, AddWatchFlags::IN_MOVED_TO).ok()?;
    loop {
        let changes = inotify.read_events().ok()?;
        if changes
            .iter()
            .filter_map(|change| change.name.as_ref())
            .any(|name| name == State::FILE || name == Waited::FILE)
        {
            events.send(Event::Progress).ok()?;
        }
    }
}

struct Delivery {
    store: Store,
    enrolment: Option<Enrolment>,
    /// The name and length of each log that the server has, so that a heartbeat does not send them again.
    delivered_logs: Vec<(String, usize)>,
}

impl Delivery {
    fn new(store: &Store) -> Self {
        Self { store: store.clone(), enrolment: None, delivered_logs: Vec::new() }
    }

    fn run(mut self, inbox: &Receiver<Event>) {
        let (mut has_ended, mut is_running, mut failures) = (false, false, 0);
        loop {
            let event = match (failures, is_running) {
                (1.., _) => None,
                (0, true) => inbox.recv_timeout(HEARTBEAT).ok(),
                (0, false) => inbox.recv().ok(),
            };
            has_ended |= event.into_iter().chain(inbox.try_iter()).any(|event| event == Event::End);
            match self.send(has_ended) {
                Ok(_) if has_ended => return,
                Ok(verdict) => {
                    (is_running, failures) = (verdict == Some(Verdict::Running), 0);
                    if verdict.is_some() {
                        thread::sleep(BETWEEN_REPORTS);
                    }
                }
                // An operator may yet repair a token or release the name, so every failure is retried.
                Err(error) => {
                    failures += 1;
                    if u32::is_power_of_two(failures) {
                        say(format_args!("{error}; trying again (attempt {failures})"));
                    }
                    thread::sleep(backoff(failures));
                }
            }
        }
    }

    /// Returns the verdict that was delivered, if there was anything to send.
    fn send(&mut self, has_ended: bool) -> Result<Option<Verdict>, Error> {
        let Some(url) = settings::get(http::REPORT_URL, &self.store)? else {
            return Ok(None);
        };
        let report = report::current(&self.store)?;
        // Until provisioning has come this far, the node may not have its name and instance id.
        let has_begun = report.verdict == Verdict::TimedOut
            || self
                .store
                .load::<State>()
                .is_ok_and(|state| state.is_some_and(|state| state.boot_id == identity::boot_id()));
        if !has_begun && !has_ended {
            return Ok(None);
        }
        let verdict = report.verdict;
        let (key, sequence) = self.next_in_sequence(&report.instance_id)?;
        let cloud_init_starts = u32::try_from(history::boots(&report.instance_id)).unwrap_or(0);
        let boot = Some(Boot {
            id: identity::boot_id(),
            cloud_init_starts,
            profile: identity::seed_profile(),
        });
        let logs = upload::logs_of(&report, &self.store);
        let lengths: Vec<_> = logs.iter().map(|log| (log.name.clone(), log.text.len())).collect();
        let has_logs = !logs.is_empty();
        let logs = (lengths != self.delivered_logs || (has_logs && has_ended)).then_some(logs);
        let submission = Submission { version: Submission::VERSION, sequence, report, boot, logs };

        let join_token = settings::ticket_or_join_token(&self.store)?;
        if sequence == 1 && join_token.is_some() && http::is_exposed(&url) {
            say(format_args!("the join token crosses the network in the clear"));
        }
        let http = enrolment::client(&url, &self.store)?;
        let post = |submission: &Submission| -> Result<(), Error> {
            let json = serde_json::to_vec(submission)?;
            http.request("POST", "/api/v1/reports", Some(&key), join_token.as_deref(), &json)?;
            Ok(())
        };
        // A proxy may refuse a large body, or a slow link may time out. The verdict matters more than
        // the logs, so after such an error the Report is sent again without them.
        if let Err(error) = post(&submission) {
            let may_be_their_fault = matches!(
                error,
                Error::Http(HttpError::Transport(_) | HttpError::Status(408 | 413 | 502 | 504, _))
            );
            if submission.logs.is_none() || !has_logs || !may_be_their_fault {
                return Err(error);
            }
            post(&Submission { logs: Some(Vec::new()), ..submission })?;
            self.delivered_logs.clear();
            say(format_args!("the control plane has the Report, but not its logs: {error}"));
            return Ok(Some(verdict));
        }
        self.delivered_logs = lengths;
        Ok(Some(verdict))
    }

    /// A node with a full disk still has to be heard, so the enrolment also lives in memory.
    fn next_in_sequence(&mut self, instance_id: &str) -> Result<(String, u32), Error> {
        let _lock = self.store.lock_named(enrolment::LOCK);
        // A repair may have reported in the meantime.
        let mut enrolment = Enrolment::of(instance_id, self.enrolment.take(), &self.store)?;
        enrolment.sequence = enrolment.sequence.saturating_add(1);
        self.store.save(&enrolment).unwrap_or_else(|error| say(format_args!("{error}")));
        let enrolment = self.enrolment.insert(enrolment);
        Ok((enrolment.key.clone(), enrolment.sequence))
    }
}
