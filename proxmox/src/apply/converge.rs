//! Brings one VM to its manifest: one action, then a fresh look and a fresh diff.
//!
//! So a VM starts only when nothing else is left to do, and a request whose answer was lost is
//! repeated only if the VM shows that it had no effect.

use super::requests;
use crate::api::Cause;
use crate::backoff::Backoff;
use crate::diff::{self, Action, Change, Diff};
use crate::live::Live;
use crate::options::Apply;
use crate::survey::{self, Subject, Survey};
use crate::{console, limits, plan, wire};
use std::mem::discriminant;

pub struct Converged {
    pub has_changed: bool,
    pub anomalies: usize,
}

pub struct Convergence<'a> {
    survey: &'a Survey,
    subject: &'a Subject,
    options: &'a Apply,
    live: Option<Live>,
    /// What we have done, in order.
    done: Vec<Action>,
    /// Proxmox itself edits the boot order as drives come and go.
    has_touched_drives: bool,
    /// What the user has been told.
    said: Vec<String>,
}

impl<'a> Convergence<'a> {
    pub fn new(survey: &'a Survey, subject: &'a Subject, options: &'a Apply) -> Self {
        Self {
            survey,
            subject,
            options,
            live: subject.live.clone(),
            done: Vec::new(),
            has_touched_drives: false,
            said: Vec::new(),
        }
    }

    pub fn run(mut self) -> Result<Converged, String> {
        let mut diff = self.subject.diff.clone()?;
        let (mut misses, mut backoff) = (0, Backoff::new(self.options.timeout));
        let mut has_changed = false;
        loop {
            if survey::is_foreign(&self.subject.vm, self.live.as_ref(), &self.options.manifests) {
                return Err(survey::foreign(&self.subject.vm));
            }
            for remark in plan::remarks(&diff) {
                self.say_once(remark);
            }
            let Some(action) = diff.actions.first().cloned() else {
                return Ok(Converged { has_changed, anomalies: diff.anomalies.len() });
            };
            self.say(&action);
            let was_whole = self.live.as_ref().is_some_and(|live| !live.is_being_made());
            if !matches!(action, Action::AwaitUnlock { .. }) {
                has_changed = true;
                self.has_touched_drives |=
                    action.changes().iter().any(|change| wire::is_drive(&change.key));
                let digest =
                    self.live.as_ref().map(|live| live.digest.as_str()).unwrap_or_default();
                match requests::perform(
                    &self.survey.client,
                    &self.subject.vm,
                    &action,
                    digest,
                    self.options.timeout,
                ) {
                    Ok(()) => self.done.push(diff.actions.remove(0)),
                    Err(error) => {
                        misses += u32::from(error.cause != Cause::Locked);
                        let is_temporary = !matches!(
                            error.cause,
                            Cause::Other | Cause::NoSuchVm | Cause::Forbidden
                        );
                        if !is_temporary || misses >= limits::ATTEMPTS || !backoff.pause() {
                            return Err(error.to_string());
                        }
                        self.say(&format_args!("{error}; looking again"));
                    }
                }
            }
            self.look()?;
            let next = self.rediff(&diff)?;
            if was_whole {
                self.check_expected(&diff, &next)?;
            }
            diff = next;
        }
    }

    fn say(&self, text: &dyn std::fmt::Display) {
        console::show(format_args!("{}: {text}", self.subject.vm));
    }

    fn say_once(&mut self, text: String) {
        if !self.said.contains(&text) {
            self.say(&text);
            self.said.push(text);
        }
    }

    /// Reads the VM again, once it has no lock.
    fn look(&mut self) -> Result<(), String> {
        let (vm, timeout) = (&self.subject.vm, self.options.timeout);
        let mut backoff = Backoff::new(timeout);
        loop {
            let live = self.survey.client.vm_of(vm).map_err(|error| error.to_string())?;
            let pool = self.subject.live.as_ref().and_then(|live| live.pool.clone());
            self.live = live.map(|live| Live { pool, ..live });
            match self.live.as_ref().and_then(|live| live.get("lock")) {
                None => return Ok(()),
                Some("suspended") => return Err("it is hibernated; resume it first".to_owned()),
                Some(lock) if !backoff.pause() => {
                    return Err(format!(
                        "its `{lock}` lock is still there after {timeout:?}; if no task holds it, run `qm unlock {}`",
                        vm.vmid
                    ));
                }
                Some(_) => {}
            }
        }
    }

    /// A fresh diff, with what the VM's config cannot show taken from memory.
    fn rediff(&self, earlier: &Diff) -> Result<Diff, String> {
        let Subject { vm, origin, .. } = self.subject;
        let mut next = diff::diff(vm, self.live.as_ref(), origin, &self.survey.storages)?;
        next.actions.retain(|action| {
            !(matches!(action, Action::SetPassword | Action::Upload(_))
                && self.done.contains(action))
        });
        if self.subject.live.is_none() {
            next.consequences.retain(|consequence| !consequence.is_about_earlier_boots());
        }
        if earlier.actions.contains(&Action::Regenerate)
            && !next.actions.contains(&Action::Regenerate)
        {
            next.actions.push(Action::Regenerate);
        }
        let is_repeat = |action: &&Action| {
            self.done.iter().filter(|done| done == action).count()
                > usize::from(is_boot_order(action))
        };
        match next.actions.iter().find(is_repeat) {
            Some(action) => Err(format!(
                "this was done, and has not lasted or reads back differently: {action}"
            )),
            None => Ok(next),
        }
    }

    /// Anything to do that was not left to do comes from somebody else's edit, which we do not undo.
    fn check_expected(&self, left: &Diff, next: &Diff) -> Result<(), String> {
        let is_left = |change: &Change| {
            let mut planned = left.actions.iter().flat_map(Action::changes);
            (change.key == "boot" && self.has_touched_drives)
                || planned.any(|own| own.key == change.key && own.from == change.from)
        };
        for action in &next.actions {
            if let Some(Change { key, .. }) =
                action.changes().iter().find(|change| !is_left(change))
            {
                return Err(format!(
                    "`{key}` was edited while apply ran, or Proxmox stores it differently from the manifest; it is left as it is. Run plan again"
                ));
            }
            if action.changes().is_empty()
                && !left.actions.iter().any(|own| discriminant(own) == discriminant(action))
            {
                return Err(format!(
                    "the VM changed while apply ran, so that this is due: {action}. Run plan again"
                ));
            }
        }
        Ok(())
    }
}

fn is_boot_order(action: &Action) -> bool {
    matches!(action.changes(), [Change { key, .. }] if key == "boot")
}
