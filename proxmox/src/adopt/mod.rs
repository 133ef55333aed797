//! `pilotlight pve adopt`. It only reads from Proxmox.

mod describe;
mod keys;

use crate::api::{Client, Listed};
use crate::compiler::Host;
use crate::connection::Connection;
use crate::diff::{self, Action, Origin};
use crate::environment::Environment;
use crate::live::{Live, Storages};
use crate::options::Adopt;
use crate::secrets::Secrets;
use crate::{Error, Outcome, console, manifest, parallel, wire};
use describe::Description;
use pilotlight_protocol::file::Mode;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset};
use pilotlight_system::atomic;
use std::collections::HashMap;
use std::path::Path;

pub fn run(options: &Adopt, environment: &Environment) -> Result<Outcome, Error> {
    let connection = Connection::settle(&options.access, options.cluster.as_slice(), environment)?;
    let client = connection.client(&options.access)?;
    let Connection { mut secrets, nodes, .. } = connection;
    if options.adopt_secrets && secrets.is_none() {
        return Err(Error::Refused(
            "--adopt-secrets needs a secrets file; pass --secrets".to_owned(),
        ));
    }
    let mut guests = client.guests()?;
    guests.retain(|guest| nodes.is_empty() || nodes.contains(&guest.node));
    let guests = select(guests, &options.vmids)?;
    let lives =
        parallel::map(&guests, options.access.concurrency.into(), |guest| look(&client, guest));
    if let Some(secrets) = secrets.as_mut().filter(|_| options.adopt_secrets) {
        let new = keys::unknown(lives.iter().flatten(), secrets);
        if !new.is_empty() {
            secrets.add_ssh_keys(&new)?;
        }
        for name in new.keys() {
            console::remark(format_args!("added cloud-init.ssh-keys.{name}"));
        }
    }

    let known = keys::Known::new(secrets.as_ref());
    let mut name_counts: HashMap<String, usize> = HashMap::new();
    for name in lives.iter().flatten().filter_map(|live| live.get("name")) {
        *name_counts.entry(name.to_lowercase()).or_default() += 1;
    }
    let mut adopted = 0;
    for (guest, live) in guests.iter().zip(&lives) {
        let result = live.as_ref().map_err(String::clone).and_then(|live| {
            let name = match live.get("name") {
                Some(name) if name_counts.get(&name.to_lowercase()) == Some(&1) => name.to_owned(),
                Some(name) => format!("{name}-{}", guest.vmid),
                None => wire::default_value("name", guest.vmid).unwrap_or_default(),
            };
            let Description { manifest, gaps } = describe::describe(&name, guest, live, &known);
            let text = checked(&manifest, live, secrets.as_ref(), &environment.host)?;
            deliver(&text, &name, live, options.output.as_deref())?;
            for gap in gaps {
                console::remark(format_args!(
                    "{name} ({} on {}): gap: {gap}",
                    guest.vmid, guest.node
                ));
            }
            Ok(())
        });
        match result {
            Ok(()) => adopted += 1,
            Err(error) => {
                console::remark(format_args!("{} on {}: error: {error}", guest.vmid, guest.node))
            }
        }
    }
    console::remark(crate::plan::summary(&[(adopted, "adopted")], guests.len() - adopted, 0));
    Ok(if adopted == guests.len() { Outcome::Fine } else { Outcome::Failed })
}

fn select(mut guests: Vec<Listed>, vmids: &[u32]) -> Result<Vec<Listed>, Error> {
    guests.retain(|guest| vmids.is_empty() || vmids.contains(&guest.vmid));
    guests.sort_by_key(|guest| guest.vmid);
    let (vms, containers): (Vec<Listed>, Vec<Listed>) =
        guests.into_iter().partition(|guest| guest.is_vm);
    for Listed { vmid, node, .. } in containers {
        console::remark(format_args!("{vmid} on {node}: gap: containers are not managed"));
    }
    match vmids.iter().find(|vmid| vms.iter().all(|vm| vm.vmid != **vmid)) {
        Some(vmid) => {
            Err(Error::Refused(format!("there is no VM {vmid}, or the token lacks VM.Audit on it")))
        }
        None if vms.is_empty() => {
            Err(Error::Refused("the token sees no VM; it needs VM.Audit".to_owned()))
        }
        None => Ok(vms),
    }
}

fn look(client: &Client, guest: &Listed) -> Result<Live, String> {
    match client.vm(&guest.node, guest.vmid).map_err(|error| error.to_string())? {
        None => Err("it is gone".to_owned()),
        Some(live) if live.is_being_made() || live.is_unfinished() => {
            Err("it is an unfinished clone, or is still being made".to_owned())
        }
        Some(live) => Ok(live),
    }
}

/// The manifest as text, once it has been shown to change nothing but the tags.
fn checked(
    manifest: &serde_json::Value,
    live: &Live,
    secrets: Option<&Secrets>,
    host: &Host,
) -> Result<String, String> {
    let at = Location::new("adopted");
    let root = yaml::from_json(manifest, &at);
    let text = yaml::write(&root, Charset::Utf8).map_err(|error| error.to_string())?;
    let vm = manifest::reread(root, secrets, host)
        .map_err(|error| format!("no manifest can describe it: {error}"))?;
    let diff = diff::diff(&vm, Some(live), &Origin::default(), &Storages::default())?;
    let is_harmless = |action: &&Action| {
        matches!(action, Action::AwaitUnlock { .. })
            || matches!(action.changes(), [only] if only.key == "tags")
    };
    match diff.actions.iter().find(|action| !is_harmless(action)) {
        Some(action) => {
            Err(format!("no manifest describes it exactly; apply would do this: {action}"))
        }
        None => Ok(text),
    }
}

fn deliver(text: &str, name: &str, live: &Live, directory: Option<&Path>) -> Result<(), String> {
    let Some(directory) = directory else {
        return pilotlight_system::stdout::print(format!("---\n{text}"))
            .map_err(|error| error.to_string());
    };
    let directory = directory.join(if live.is_template() { "templatevm" } else { "vm" });
    let path = directory.join(format!("{name}.yaml"));
    match std::fs::read(&path) {
        Ok(old) if old == text.as_bytes() => Ok(()),
        Ok(_) => Err(format!("{} exists and differs, so it is left alone", path.display())),
        Err(_) => std::fs::create_dir_all(&directory)
            .and_then(|()| atomic::write(&path, text.as_bytes(), Mode::PUBLIC))
            .map_err(|error| format!("cannot write {}: {}", path.display(), error.kind())),
    }
}
