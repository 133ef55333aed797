//! The request that each action stands for.

use crate::api::{ApiError, Client, vm_path};
use crate::backoff::Backoff;
use crate::compiler;
use crate::desired::Vm;
use crate::diff::{Action, Change};
use crate::limits;
use crate::wire::{UNFINISHED, size};
use std::time::Duration;

/// `digest` is that of the config that the action was planned on.
pub fn perform(
    client: &Client,
    vm: &Vm,
    action: &Action,
    digest: &str,
    timeout: Duration,
) -> Result<(), ApiError> {
    let own = |rest: &str| format!("{}/{rest}", vm_path(&vm.node, vm.vmid));
    let guarded = |mut form: Vec<_>| {
        form.push(("digest", digest.to_owned()));
        form
    };
    let (method, path, form): (&str, String, Vec<(&str, String)>) = match action {
        Action::AwaitUnlock { .. } => return Ok(()),
        Action::Upload(seed) => {
            let image = compiler::seed_image(&seed.files)
                .map_err(|error| ApiError::other(error.message))?;
            return client.upload(&vm.node, &seed.volume, &image, timeout);
        }
        Action::Create { changes, pool } => {
            let mut form = [vec![("vmid", vm.vmid.to_string())], form(changes)].concat();
            form.extend(pool.clone().map(|pool| ("pool", pool)));
            ("POST", format!("/nodes/{}/qemu", vm.node), form)
        }
        Action::Clone { from, name, pool, .. } => {
            let mut form = vec![
                ("newid", vm.vmid.to_string()),
                ("name", name.clone()),
                ("full", "1".to_owned()),
                ("description", UNFINISHED.to_owned()),
            ];
            form.extend(pool.clone().map(|pool| ("pool", pool)));
            ("POST", format!("{}/clone", vm_path(&vm.node, *from)), form)
        }
        Action::Configure { changes } => ("POST", own("config"), guarded(form(changes))),
        Action::SetPassword => {
            let form = vm.password.iter().map(|password| ("cipassword", password.0.clone()));
            ("PUT", own("config"), guarded(form.collect()))
        }
        Action::Finish { description } if description.is_empty() => {
            ("PUT", own("config"), guarded(vec![("delete", "description".to_owned())]))
        }
        Action::Finish { description } => {
            ("PUT", own("config"), guarded(vec![("description", description.clone())]))
        }
        Action::Grow { slot, bytes } => {
            let size = size::for_proxmox(bytes.next_multiple_of(size::MIB));
            ("PUT", own("resize"), guarded(vec![("disk", slot.clone()), ("size", size)]))
        }
        Action::Regenerate => ("PUT", own("cloudinit"), Vec::new()),
        Action::MakeTemplate => ("POST", own("template"), Vec::new()),
        Action::Start => ("POST", own("status/start"), Vec::new()),
        Action::ShutDown => {
            let form = vec![
                ("timeout", limits::SHUTDOWN.as_secs().to_string()),
                ("forceStop", "1".to_owned()),
            ];
            ("POST", own("status/shutdown"), form)
        }
    };
    let task = client.write(method, &path, &form, timeout)?;
    match action {
        Action::Grow { slot, bytes } => refresh_size(client, vm, slot, *bytes, timeout),
        // For a VM under HA, the task only queues the request.
        Action::Start | Action::ShutDown
            if task.contains(":hastart:") || task.contains(":hastop:") =>
        {
            let mut backoff = Backoff::new(timeout);
            while client.is_running(&vm.node, vm.vmid)? != (*action == Action::Start) {
                if !backoff.pause() {
                    return Err(ApiError::other(format!(
                        "the HA manager has not acted after {timeout:?}"
                    )));
                }
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

/// A resize leaves the old size in a pending value, and from there it would become current again.
fn refresh_size(
    client: &Client,
    vm: &Vm,
    slot: &str,
    bytes: u64,
    timeout: Duration,
) -> Result<(), ApiError> {
    let Some(live) = client.vm(&vm.node, vm.vmid)? else { return Ok(()) };
    let Some(stale) = live.drive(slot).filter(|drive| drive.bytes() < Some(bytes)) else {
        return Ok(());
    };
    let drive = stale.properties.with(&[("size", size::for_proxmox(bytes))]);
    let form = [(slot, drive.to_string()), ("digest", live.digest)];
    client
        .write("POST", &format!("{}/config", vm_path(&vm.node, vm.vmid)), &form, timeout)
        .map(drop)
}

fn form(changes: &[Change]) -> Vec<(&str, String)> {
    let deleted: Vec<&str> = changes
        .iter()
        .filter(|change| change.to.is_none())
        .map(|change| change.key.as_str())
        .collect();
    let mut form: Vec<(&str, String)> = changes
        .iter()
        .filter_map(|change| Some((change.key.as_str(), change.to.clone()?)))
        .collect();
    if !deleted.is_empty() {
        form.push(("delete", deleted.join(",")));
    }
    form
}
