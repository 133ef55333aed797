//! Reads all that a plan needs, and diffs each VM. It writes nothing.

use crate::api::{Client, Listed};
use crate::connection::Connection;
use crate::desired::{Role, Source, Vm};
use crate::diff::{self, Diff, Origin, Refusal};
use crate::download::{self, Download};
use crate::environment::Environment;
use crate::live::{Live, Storages};
use crate::options::Manifests;
use crate::{Error, manifest, parallel};
use std::collections::{BTreeSet, HashMap};

pub struct Survey {
    pub client: Client,
    pub storages: Storages,
    /// Those that are missing.
    pub downloads: Vec<Download>,
    /// Templates come first.
    pub subjects: Vec<Subject>,
}

pub struct Subject {
    pub vm: Vm,
    pub live: Option<Live>,
    pub origin: Origin,
    pub diff: Result<Diff, Refusal>,
}

/// Whether apply has to leave it alone. While a clone or create is under way, nobody can tell.
pub fn is_foreign(vm: &Vm, live: Option<&Live>, options: &Manifests) -> bool {
    live.is_some_and(|live| !live.is_ours() && !live.is_being_made())
        && !options.take_over.includes(vm.vmid)
}

pub fn foreign(vm: &Vm) -> Refusal {
    format!(
        "the live VM lacks the `proxops` tag; check the vmid, and pass --take-over={} if it is the right one",
        vm.vmid
    )
}

/// `None` if the manifests have errors, which have been printed.
pub fn take(options: &Manifests, environment: &Environment) -> Result<Option<Survey>, Error> {
    let connection = Connection::settle(&options.access, &options.paths, environment)?;
    let Connection { manifests, nodes, secrets, .. } = &connection;
    let loaded =
        manifest::load(manifests, nodes, secrets.as_ref(), &environment.host, options.strict);
    let Some(desired) = loaded else {
        return Ok(None);
    };
    let mut downloads = download::wanted(&desired);
    let mut vms = desired.vms;
    vms.sort_by_key(|vm| (vm.role != Role::Template, vm.vmid));
    let client = connection.client(&options.access)?;
    let width = usize::from(options.access.concurrency);
    let listed: HashMap<u32, Listed> =
        client.guests()?.into_iter().map(|guest| (guest.vmid, guest)).collect();
    let mut storages = client.storages()?;

    let shelves = vms.iter().flat_map(shelves).chain(downloads.iter().map(shelf_of));
    let mut shelves = Vec::from_iter(shelves.collect::<BTreeSet<_>>());
    shelves.retain(|(node, storage, content)| storages.takes(node, storage, content) == Some(true));
    let listings = parallel::map(&shelves, width, |(node, storage, content)| {
        client.volumes(node, storage, content)
    });
    let mut unlisted: HashMap<Shelf<'_>, String> = HashMap::new();
    for (shelf, listing) in shelves.into_iter().zip(listings) {
        match listing {
            Ok(volumes) => storages
                .volumes
                .extend(volumes.into_iter().map(|volume| (shelf.0.to_owned(), volume))),
            Err(error) => {
                drop(unlisted.insert(shelf, format!("cannot list `{}`: {error}", shelf.1)))
            }
        }
    }
    let lives = parallel::map(&vms, width, |vm| {
        self::shelves(vm).find_map(|shelf| unlisted.get(&shelf)).cloned().map_or(Ok(()), Err)?;
        look(&client, vm, listed.get(&vm.vmid))
    });
    let refusals: Vec<Option<Refusal>> =
        downloads.iter().map(|download| unlisted.get(&shelf_of(download)).cloned()).collect();
    for (download, refusal) in downloads.iter_mut().zip(refusals) {
        download.refusal = refusal;
    }
    download::plan(&mut downloads, &mut storages);

    let mut origins: HashMap<String, Origin> = HashMap::new();
    let subject = |(vm, live): (Vm, Result<Option<Live>, Refusal>)| {
        let origin =
            vm.template.as_ref().and_then(|name| origins.get(name)).cloned().unwrap_or_default();
        let diff = live.clone().and_then(|live| diff::diff(&vm, live.as_ref(), &origin, &storages));
        let live = live.ok().flatten();
        if vm.role == Role::Template {
            let after = diff.as_ref().ok().map(|diff| diff.after.clone());
            origins.insert(vm.name.clone(), Origin { vmid: vm.vmid, before: live.clone(), after });
        }
        Subject { vm, live, origin, diff }
    };
    let subjects = vms.into_iter().zip(lives).map(subject).collect();
    Ok(Some(Survey { client, storages, downloads, subjects }))
}

/// A node, a storage and a kind of content.
type Shelf<'a> = (&'a str, &'a str, &'static str);

fn shelf_of(download: &Download) -> Shelf<'_> {
    (&download.node, &download.file.storage, download.file.content())
}

fn shelves(vm: &Vm) -> impl Iterator<Item = Shelf<'_>> {
    fn storage(volume: &str) -> Option<&str> {
        volume.split_once(':').map(|(storage, _)| storage)
    }
    let seed =
        if let Source::Seed { storage, .. } = &vm.source { Some(storage.as_str()) } else { None };
    let isos = seed
        .into_iter()
        .chain(vm.cdrom.as_deref().and_then(storage))
        .map(|storage| (storage, "iso"));
    let images =
        vm.disks.values().filter_map(|disk| Some((storage(disk.image.as_deref()?)?, "import")));
    isos.chain(images).map(|(storage, content)| (vm.node.as_str(), storage, content))
}

fn look(client: &Client, vm: &Vm, listed: Option<&Listed>) -> Result<Option<Live>, Refusal> {
    match listed {
        Some(Listed { is_vm: false, .. }) => {
            Err("this vmid is a container's; choose another".to_owned())
        }
        Some(Listed { node, .. }) if *node != vm.node => Err(format!(
            "this vmid is on {node}, and VMs are never migrated; correct `node` or `vmid`"
        )),
        _ => {
            let live = client.vm_of(vm).map_err(|error| error.to_string())?;
            Ok(live.map(|live| Live { pool: listed.map(|listed| listed.pool.clone()), ..live }))
        }
    }
}
