//! A name, and the verdict that follows from all that is known under it.

use super::{Fetch, Installation, MachineRecord, Standing};
use pilotlight_protocol::fleet::Summary;
use pilotlight_protocol::report::{Report, Verdict};
use serde::{Deserialize, Serialize};

pub const NAME_TAKEN: &str =
    "two machines report under this name; after a reinstall, use `pilotlight forget`";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Node {
    /// Since when it has been in the inventory.
    pub listed_at: Option<i64>,
    /// One that no report has followed.
    pub fetch: Option<Fetch>,
    /// As it was last judged.
    pub verdict: Option<Verdict>,
}

/// A node's line in the fleet.
pub struct Line {
    pub summary: Summary,
    /// The same for nodes that have the same fault.
    pub cause: String,
    pub search: String,
    pub report_bytes: usize,
}

impl Node {
    /// `None` if nothing is known of it. What has been due since before `overdue_before` is silent.
    pub fn judge(
        &self,
        name: &str,
        live: &[&Installation],
        machine: &MachineRecord,
        overdue_before: i64,
    ) -> Option<Line> {
        // The operator has given up on what is there.
        let counting = if machine.awaited_since().is_some() { &[] } else { live };
        let failed = counting.iter().find(|installation| installation.verdict() == Verdict::Failed);
        let current =
            counting.iter().find(|installation| installation.standing == Standing::Current);
        // A new boot outdates the last one's verdict. A fetch needs no token, so it hides no problem.
        let is_outdated = self.fetch.as_ref().is_some_and(|fetch| fetch.is_boot)
            && failed.is_none()
            && counting.len() == 1;
        let mut line = match failed.or(current).filter(|_| !is_outdated) {
            Some(installation) => Line::of(installation),
            None => self.awaited(name, machine)?,
        };
        if let Some(misuse) = &machine.misuse {
            line.warn(misuse.warning());
        }
        // A pattern with a domain has to find it, also while its Report is not the one that is shown.
        let mut fqdns =
            live.iter().filter_map(|installation| installation.brief.summary.fqdn.clone());
        if live.len() == 1 {
            line.summary.fqdn = fqdns.next();
        }
        if counting.len() > 1 {
            line.summary.twin_fqdns = fqdns.collect();
            line.contest();
        } else if line.summary.waiting_since.is_some_and(|since| since < overdue_before) {
            line.fall_silent();
        }
        line.summary.is_listed = self.listed_at.is_some();

        let summary = &line.summary;
        let mut words = vec![name, &summary.detail];
        words.extend(summary.warning.as_deref());
        for installation in live {
            words.extend([installation.address.as_str(), &installation.brief.search]);
        }
        line.search = words.join("\n").to_lowercase();
        Some(line)
    }

    /// For a name that has no Report to show, if one is due.
    fn awaited(&self, name: &str, machine: &MachineRecord) -> Option<Line> {
        if let Some(fetch) = &self.fetch {
            let mut line = Line::awaited(name, fetch.at, &fetch.detail());
            line.summary.warning = fetch.unknown_profile.as_deref().map(profile_warning);
            Some(line)
        } else if let Some(since) = machine.awaited_since() {
            Some(Line::awaited(name, since, "is to be reinstalled, and has not booted since"))
        } else if let Some(since) = self.listed_at {
            Some(Line::awaited(name, since, "is in the inventory, and has never reported"))
        } else {
            Some(Line::awaited(name, machine.misuse.as_ref()?.at, "has no Report on record"))
        }
    }
}

pub fn profile_warning(profile: &str) -> String {
    format!(
        "got no snippets, since it asked for the profile `{profile}`, whose directory is missing or unreadable"
    )
}

impl Line {
    fn of(installation: &Installation) -> Self {
        let brief = &installation.brief;
        let mut line = Self {
            summary: Summary {
                reported_at: Some(installation.reported_at),
                address: Some(installation.address.clone()),
                installation: Some(installation.id),
                ..brief.summary.clone()
            },
            cause: brief.cause.clone(),
            search: String::new(),
            report_bytes: brief.report_bytes,
        };
        if line.summary.verdict == Verdict::Running {
            line.summary.waiting_since = Some(installation.reported_at);
        }
        if let Some(warning) = &installation.profile_warning {
            line.warn(warning.clone());
        }
        line
    }

    fn warn(&mut self, warning: String) {
        if self.summary.verdict == Verdict::Succeeded {
            self.replace(Verdict::Degraded, &warning);
        } else if self.summary.reported_at.is_none() {
            self.replace(self.summary.verdict, &warning);
        }
        self.summary.warning = Some(match self.summary.warning.take() {
            Some(earlier) => format!("{earlier}. It also {warning}"),
            None => warning,
        });
    }

    fn awaited(name: &str, since: i64, detail: &str) -> Self {
        let summary = Summary::unheard(name, Verdict::Running, detail);
        Self {
            summary: Summary { waiting_since: Some(since), ..summary },
            cause: detail.to_owned(),
            search: String::new(),
            report_bytes: 0,
        }
    }

    fn replace(&mut self, verdict: Verdict, detail: &str) {
        self.summary.verdict = verdict;
        detail.clone_into(&mut self.summary.detail);
        detail.clone_into(&mut self.cause);
    }

    /// Nobody knows which of the machines is meant, so none of them can pass for a success.
    fn contest(&mut self) {
        self.summary.is_contested = true;
        self.summary.waiting_since = None;
        if self.summary.verdict == Verdict::Failed {
            self.summary.detail = format!("{NAME_TAKEN}. One of them: {}", self.summary.detail);
        } else {
            self.replace(Verdict::Silent, NAME_TAKEN);
        }
    }

    fn fall_silent(&mut self) {
        self.summary.verdict = Verdict::Silent;
        if self.summary.reported_at.is_some() {
            for text in [&mut self.summary.detail, &mut self.cause] {
                text.insert_str(
                    0,
                    if text.is_empty() { "stopped reporting" } else { "stopped reporting: " },
                );
            }
        }
    }
}

/// The node's own Report, if it has one, with what only the server knows.
pub fn as_served(summary: &Summary, own: Option<Report>) -> Report {
    let mut report = match own {
        Some(mut report) => {
            if summary.verdict == Verdict::Silent || summary.is_contested {
                report.errors.push(summary.detail.clone());
            }
            report.verdict = summary.verdict;
            report
        }
        None => summary.as_report(),
    };
    report.warnings.extend(summary.warning.clone());
    if summary.shares_machine_id {
        report.warnings.push("another node has the same machine id".to_owned());
    }
    report
}
