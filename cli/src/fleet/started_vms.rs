//! The gate of `pve apply --wait`.

use super::client::Client;
use super::error::Error;
use super::expected::{Expected, Found, Named};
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

fn expect(vms: &[&Awaited]) -> Expected {
    let named = |vm: &&Awaited| Named {
        name: vm.name.clone(),
        revision: vm.revision.clone(),
        instance_id: vm.instance_id.clone(),
    };
    Expected::of_names(vms.iter().map(named).collect())
}

impl ControlPlane {
    fn ask(url: &str, vms: &[&Awaited]) -> Result<Self, String> {
        let unasked = |error: Error| {
            format!("--wait cannot ask the control plane, so nothing was changed: {error}")
        };
        let ca_file = vms.iter().find_map(|vm| vm.report_ca.as_deref());
        let client = Client::new(url, ca_file).map_err(unasked)?;
        let by_name =
            |vm: &&Awaited| Named { name: vm.name.clone(), revision: None, instance_id: None };
        let known =
            Expected::of_names(vms.iter().map(by_name).collect()).look(&client).map_err(unasked)?;
        let mut heard_before = HashMap::new();
        for (vm, Found { summary, .. }) in vms.iter().zip(known) {
            let Some(time) = summary.reported_at else { continue };
            if vm.needs_free_name {
                let ca_option = ca_file
                    .map(|file| format!(" --ca-file {}", file.display()))
                    .unwrap_or_default();
                return Err(format!(
                    "another machine has reported as `{0}`, so a new VM of that name could not; nothing was changed. \
                    If that machine is gone, run `pilotlight forget {0} --url {url}{ca_option}`",
                    summary.node
                ));
            }
            heard_before.insert(summary.node, time);
        }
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
            self.control_planes.insert(url.to_owned(), ControlPlane::ask(url, &vms)?);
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
            let nodes = gate.wait(expect(&vms), &client);
            let nodes = nodes.map_err(|error| error.to_string())?;
            show_outcome(&nodes, &client).map_err(|error| error.to_string())?;
            have_passed &= nodes.iter().all(|node| gate.passes(node));
        }
        Ok(have_passed)
    }
}
