//! The gate of `pve apply --wait`.

use super::client::{Client, Selection};
use super::error::Error;
use super::expected::{Expected, Named};
use super::gate::Gate;
use super::{log, show_outcome};
use pilotlight_cli::arguments::{Accept, Wait};
use pilotlight_proxmox::{Awaited, Waiter};
use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

pub struct StartedVms {
    options: Wait,
    /// By URL.
    control_planes: BTreeMap<String, ControlPlane>,
}

struct ControlPlane {
    client: Client,
    heard_before: HashMap<String, i64>,
}

fn by_url<'a>(vms: &[&'a Awaited]) -> BTreeMap<&'a str, Vec<&'a Awaited>> {
    let mut groups: BTreeMap<&str, Vec<&Awaited>> = BTreeMap::new();
    for vm in vms {
        groups.entry(&vm.report_url).or_default().push(vm);
    }
    groups
}

impl StartedVms {
    pub fn new(options: Wait) -> Self {
        Self { options, control_planes: BTreeMap::new() }
    }
}

impl ControlPlane {
    fn ask(url: &str, vms: &[&Awaited]) -> Result<Self, Error> {
        let client = Client::new(url, vms.iter().find_map(|vm| vm.report_ca.as_deref()))?;
        let names: Vec<&str> = vms.iter().map(|vm| vm.name.as_str()).collect();
        let nodes = client.summaries(Selection::Names(&names))?.into_iter();
        let heard_before = nodes.filter_map(|node| Some((node.node, node.reported_at?))).collect();
        Ok(Self { client, heard_before })
    }
}

impl Waiter for StartedVms {
    fn prepare(&mut self, vms: &[&Awaited]) -> Result<(), String> {
        for (url, vms) in by_url(vms) {
            // One report would pass for both.
            let mut names: Vec<&str> = vms.iter().map(|vm| vm.name.as_str()).collect();
            names.sort_unstable();
            if let Some([name, _]) = names.array_windows().find(|[one, other]| one == other) {
                return Err(format!(
                    "two VMs would report as `{name}`; give each its own host name"
                ));
            }
            let asked = ControlPlane::ask(url, &vms);
            let asked = asked.map_err(|error| {
                format!("--wait cannot ask the control plane, so nothing was changed: {error}")
            })?;
            self.control_planes.insert(url.to_owned(), asked);
        }
        Ok(())
    }

    fn wait(&mut self, vms: &[&Awaited]) -> Result<bool, String> {
        if vms.is_empty() {
            log::event(
                "note",
                "no VM was started, so none is waited for; `status --wait` judges those that run",
            );
        }
        let (start, mut have_passed) = (Instant::now(), true);
        for (url, vms) in by_url(vms) {
            let control_plane = self.control_planes.remove(url);
            let ControlPlane { client, heard_before } =
                control_plane.ok_or_else(|| format!("{url} was not asked beforehand"))?;
            let gate = Gate {
                timeout: self.options.timeout.saturating_sub(start.elapsed()),
                max_age: None,
                accepts_degraded: self.options.accept == Some(Accept::Degraded),
                fails_fast: false,
                heard_before,
            };
            let named =
                |vm: &&Awaited| Named { name: vm.name.clone(), revision: vm.revision.clone() };
            let nodes = gate.wait(Expected::of_names(vms.iter().map(named).collect()), &client);
            let nodes = nodes.map_err(|error| error.to_string())?;
            show_outcome(&nodes, &client).map_err(|error| error.to_string())?;
            have_passed &= nodes.iter().all(|node| gate.passes(node));
        }
        Ok(have_passed)
    }
}
