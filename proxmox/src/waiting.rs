//! `apply --wait`: who is to report, and where. The waiting itself is the control plane's client's job.

use crate::desired::Source;
use crate::options::Apply;
use crate::seed;
use crate::survey::Subject;
use std::path::PathBuf;

/// A VM that apply starts.
pub struct Awaited {
    /// As it reports.
    pub name: String,
    pub report_url: String,
    pub report_ca: Option<PathBuf>,
    /// Only for a first boot, since a guest keeps the revision that it was provisioned with.
    pub revision: Option<String>,
    /// Only with a seed, since Proxmox's own drive gives an id that we cannot know.
    pub instance_id: Option<String>,
    /// It is new, and has no ticket with which to take its name over.
    pub needs_free_name: bool,
}

pub trait Waiter {
    /// Comes before any change, so that no earlier report of these names can count.
    fn prepare(&mut self, vms: &[&Awaited]) -> Result<(), String>;
    /// Whether all have succeeded.
    fn wait(&mut self, vms: &[&Awaited]) -> Result<bool, String>;
}

impl Awaited {
    pub(crate) fn of(Subject { vm, live, .. }: &Subject, options: &Apply) -> Result<Self, String> {
        let built = if let Source::Seed { built, .. } = &vm.source { Some(built) } else { None };
        let own =
            built.and_then(|built| Some((built.report_url.clone()?, built.report_ca.clone())));
        let given = options.report_url.clone().map(|url| (url, options.report_ca.clone()));
        let Some((report_url, report_ca)) = own.or(given) else {
            return Err(format!(
                "{vm} names no control plane, so --wait could not end; give its `config` a `report-url`, \
                pass --report-url if its image reports by itself, or apply it without --wait"
            ));
        };
        let is_new = live.as_ref().is_none_or(|live| live.is_unfinished() || live.is_being_made());
        Ok(Self {
            name: built.and_then(|built| built.name.clone()).unwrap_or_else(|| vm.hostname()),
            report_url,
            report_ca,
            instance_id: built.map(|_| seed::instance_id(vm.vmid)),
            needs_free_name: is_new && !built.is_some_and(|built| built.is_sealed),
            revision: built.and_then(|built| built.revision.clone()).filter(|_| is_new),
        })
    }
}
