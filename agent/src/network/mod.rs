//! The network step: validate, try, check, and then keep or roll back.

mod backend;
mod check;
mod control_plane;
mod files;
mod parents;
mod rollback;
mod snapshot;

pub use snapshot::Snapshot;

use crate::attempt::Attempt;
use crate::error::Error;
use crate::identity;
use crate::store::Store;
use backend::Backend;
use control_plane::ControlPlane;
use files::{Backup, Content, NewFile};
use pilotlight_protocol::plan::NetworkFile;
use pilotlight_protocol::versioned::Versioned;
use pilotlight_source::location::Location;
use pilotlight_source::netplan::{Device, Kind, Network};
use pilotlight_source::yaml::{self, Yaml};
use pilotlight_system::atomic;
use rollback::{Journal, roll_back};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

/// Long enough for a link to come up and get a lease.
const SETTLING_TIME: Duration = Duration::from_secs(30);
/// networkd works after its reload has returned, so a network that looks right must stay so.
const STEADY_TIME: Duration = Duration::from_secs(2);

pub fn apply(
    staged: &[NetworkFile],
    store: &Store,
    attempt: &mut Attempt<'_>,
) -> Result<(), Error> {
    let mut new_files = staged.iter().map(read_staged).collect::<Result<Vec<_>, _>>()?;
    let others = other_files(&new_files)?;
    let all: BTreeMap<&Path, &NewFile> =
        others.iter().chain(&new_files).map(|file| (file.relative.as_path(), file)).collect();
    let all: Vec<&NewFile> = all.into_values().collect();
    let network = Network::read(all.iter().map(|file| parse(file)).collect::<Result<Vec<_>, _>>()?);
    let own = Network::read(new_files.iter().map(parse).collect::<Result<Vec<_>, _>>()?);
    let declared: Vec<&Device> =
        network.devices.iter().filter(|device| own.device(&device.id).is_some()).collect();

    let (backend, before) = (Backend::of_this_node(), Snapshot::take()?);
    let further = backend.prepare(&network, &all, attempt)?;
    new_files.extend(further.into_iter().chain(parents::attachments(&network, &before)?));
    let control_plane = ControlPlane::if_reachable(store)?;
    let journal = journal(backend, &new_files, &network, &declared, before)?;
    store.save(&journal)?;

    let problems = |now: &Snapshot| {
        let before = &journal.before;
        let parents =
            network.undefined_parents().into_iter().filter_map(|parent| before.link(parent));
        let mut problems = check::default_routes(before, now);
        problems.extend(declared.iter().flat_map(|device| check::declared(device, &network, now)));
        problems.extend(parents.flat_map(|parent| check::kept(parent, before, now)));
        problems
    };
    let mut try_and_keep = || {
        new_files.iter().try_for_each(NewFile::try_out)?;
        backend.reload(attempt)?;
        let mut wrong = await_sound(SETTLING_TIME, &problems)?;
        if wrong.is_empty()
            && let Some(control_plane) = &control_plane
        {
            wrong.extend(control_plane.await_reachable(SETTLING_TIME).err());
        }
        if !wrong.is_empty() {
            return Err(Error::Refused(wrong.join("; ")));
        }
        new_files.iter().try_for_each(NewFile::keep)?;
        store.remove::<Journal>()
    };
    try_and_keep().or_else(|why| {
        Err(Error::Refused(format!("{why}; {}", roll_back(&journal, store, attempt)?)))
    })
}

/// Undoes a change that a crash left half made. Says how that went, if there was one.
pub fn recover(store: &Store, attempt: &mut Attempt<'_>) -> Result<Option<String>, Error> {
    store.load::<Journal>()?.map(|journal| roll_back(&journal, store, attempt)).transpose()
}

/// Removes the drafts that a kill has left among the network's files.
pub fn sweep() {
    for directory in
        ["/etc/netplan", "/run/netplan", "/etc/systemd/network", "/run/systemd/network"]
    {
        atomic::sweep(Path::new(directory));
    }
}

fn read_staged(file: &NetworkFile) -> Result<NewFile, Error> {
    let missing = || {
        Error::Refused(format!(
            "{} was not delivered or generated, so the network is left alone",
            file.path
        ))
    };
    let mut content = Content::read(file.staged.as_ref())?.ok_or_else(missing)?;
    if let Some(start) = Content::read(file.path.as_ref())?
        .filter(|start| file.append && !start.bytes.ends_with(&content.bytes))
    {
        content.bytes.splice(..0, start.bytes);
    }
    Ok(NewFile { relative: Path::new("netplan").join(file.path.name()), content })
}

/// The netplan files that are there already, and that stay.
fn other_files(new_files: &[NewFile]) -> Result<Vec<NewFile>, Error> {
    let mut others = Vec::new();
    for (name, path) in files::effective("netplan", "yaml")
        .into_iter()
        .filter(|(name, _)| name != parents::STUB_NAME)
    {
        let relative = Path::new("netplan").join(name);
        let content = Content::read(&path)?
            .filter(|_| new_files.iter().all(|file| file.relative != relative));
        others.extend(content.map(|content| NewFile { relative, content }));
    }
    Ok(others)
}

fn parse(file: &NewFile) -> Result<Yaml, Error> {
    let at = Location::new(format!("/etc/{}", file.relative.display()));
    let text = pilotlight_source::text::decode(&file.content.bytes, &at)
        .map_err(|error| Error::Refused(format!("{}: {error}", error.at)))?;
    yaml::read(&text, &at)
        .map(|document| document.root)
        .map_err(|error| Error::Refused(error.to_string()))
}

fn journal(
    backend: Backend,
    new_files: &[NewFile],
    network: &Network,
    declared: &[&Device],
    before: Snapshot,
) -> Result<Journal, Error> {
    let backups = new_files
        .iter()
        .flat_map(NewFile::paths)
        .map(|path| Backup::of(&path).map(|backup| (path, backup)));
    let defined = network
        .devices
        .iter()
        .flat_map(|device| check::links_of(device, &before))
        .map(|link| link.name.as_str());
    Ok(Journal {
        version: Journal::VERSION,
        boot_id: identity::boot_id(),
        backend,
        files: backups.collect::<Result<_, _>>()?,
        virtual_links: declared
            .iter()
            .filter(|device| !matches!(device.kind, Kind::Ethernet))
            .map(|device| device.id.clone())
            .collect(),
        addresses: declared.iter().flat_map(|device| device.addresses.iter().copied()).collect(),
        links: defined.chain(network.undefined_parents()).map(str::to_owned).collect(),
        before,
    })
}

/// Returns nothing once the network has been free of problems for a while, or else the last ones seen.
fn await_sound(
    limit: Duration,
    problems: &dyn Fn(&Snapshot) -> Vec<String>,
) -> Result<Vec<String>, Error> {
    let (start, mut last_problem) = (Instant::now(), Instant::now());
    while last_problem.elapsed() < STEADY_TIME {
        std::thread::sleep(Duration::from_millis(100));
        let found = problems(&Snapshot::take()?);
        if !found.is_empty() && start.elapsed() > limit {
            return Ok(found);
        } else if !found.is_empty() {
            last_problem = Instant::now();
        }
    }
    Ok(Vec::new())
}
