//! The operator's list of machines, read again whenever its file changes.

use crate::{Error, limits, log};
use pilotlight_protocol::fleet::is_node_name;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Yaml};
use std::collections::HashMap;
use std::fs;
use std::net::IpAddr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

#[derive(Default)]
pub struct Machine {
    pub instance_id: Option<String>,
    pub interface_id: Option<String>,
    pub hostname: Option<String>,
}

#[derive(Default)]
pub struct Machines {
    by_address: HashMap<IpAddr, Arc<Machine>>,
    /// Each host name, and since when this server has expected it.
    pub expected: HashMap<String, i64>,
}

impl Machines {
    pub fn at(&self, address: IpAddr) -> Option<&Machine> {
        self.by_address.get(&address).map(Arc::as_ref)
    }
}

/// Tells one version of a file from the next, also when a ConfigMap swaps it.
type Stamp = Option<(u64, u64, SystemTime)>;

pub struct Inventory {
    path: Option<PathBuf>,
    loaded: Mutex<(Stamp, Arc<Machines>)>,
}

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path)
        .ok()
        .and_then(|metadata| Some((metadata.ino(), metadata.len(), metadata.modified().ok()?)))
}

impl Inventory {
    pub fn open(path: Option<PathBuf>) -> Result<Self, Error> {
        let loaded = path
            .as_deref()
            .map(|path| Ok::<_, Error>((stamp(path), Arc::new(read(path, &Machines::default())?))))
            .transpose()?;
        Ok(Self { path, loaded: Mutex::new(loaded.unwrap_or_default()) })
    }

    /// A version that cannot be read is logged, and the last good one stays in force.
    pub fn current(&self) -> Arc<Machines> {
        let now = self.path.as_deref().and_then(stamp);
        let (seen, machines) = &mut *self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(path) = self.path.as_ref().filter(|_| now != *seen) {
            *seen = now;
            match read(path, machines) {
                Ok(newer) => *machines = Arc::new(newer),
                Err(error) => log::event(
                    "inventory_unreadable",
                    format_args!("{error}; the earlier version stays in force"),
                ),
            }
        }
        machines.clone()
    }
}

fn read(path: &Path, earlier: &Machines) -> Result<Machines, Error> {
    let file = Location::new(path.to_string_lossy());
    if fs::metadata(path)
        .is_ok_and(|metadata| !metadata.is_file() || metadata.len() > limits::INVENTORY_BYTES)
    {
        return Err(refuse(&file, "an inventory is a regular file of at most 32 MiB"));
    }
    let bytes = fs::read(path).map_err(|error| Error::Io(format!("read {file}"), error))?;
    let text = pilotlight_source::text::decode(&bytes, &file)
        .map_err(|error| refuse(&error.at, &error.to_string()))?;
    let document = yaml::read(&text, &file)
        .map_err(|error| Error::Refused(format!("{error}; {}", error.fix)))?;
    if let Some(duplicate) = document.duplicates.first() {
        return Err(refuse(&duplicate.key.at, "this key is given twice"));
    }
    // An empty file is more likely half written than meant.
    let entries = document
        .root
        .get("machines")
        .and_then(Yaml::as_list)
        .ok_or_else(|| refuse(&file, "there is no `machines` list"))?;
    let mut machines = Machines::default();
    for entry in entries {
        let machine = Arc::new(machine(entry)?);
        let addresses = entry
            .get("addresses")
            .map(|list| list.as_list().unwrap_or(std::slice::from_ref(list)))
            .filter(|list| !list.is_empty());
        for item in addresses.ok_or_else(|| refuse(&entry.at, "this machine has no `addresses`"))? {
            let address: IpAddr = item
                .spelling()
                .and_then(|text| text.trim().parse().ok())
                .ok_or_else(|| refuse(&item.at, "this is no IP address"))?;
            if machines
                .by_address
                .insert(address.to_canonical(), machine.clone())
                .is_some_and(|other| !Arc::ptr_eq(&other, &machine))
            {
                return Err(refuse(&item.at, "another machine has this address too"));
            }
        }
        let since = |name: &String| {
            (
                name.clone(),
                earlier.expected.get(name).copied().unwrap_or_else(pilotlight_system::clock::now),
            )
        };
        machines.expected.extend(machine.hostname.as_ref().map(since));
    }
    Ok(machines)
}

fn machine(entry: &Yaml) -> Result<Machine, Error> {
    let mut machine = Machine::default();
    for (key, value) in
        entry.as_map().ok_or_else(|| refuse(&entry.at, "a machine is a map"))?.iter()
    {
        let field = match key.spelling().unwrap_or_default().replace('_', "-").as_str() {
            "addresses" => continue,
            "instance-id" => &mut machine.instance_id,
            "interface-id" => &mut machine.interface_id,
            "hostname"
                if value.spelling().is_none_or(|name| name.is_empty() || is_node_name(name)) =>
            {
                &mut machine.hostname
            }
            "hostname" => {
                return Err(refuse(&value.at, "a host name has letters, digits, `.`, `_` and `-`"));
            }
            _ => {
                return Err(refuse(
                    &key.at,
                    "the fields are addresses, instance-id, interface-id and hostname",
                ));
            }
        };
        if value.spelling().is_none() && !value.is_null() {
            return Err(refuse(&value.at, "this has to be a string"));
        }
        *field = value.spelling().filter(|text| !text.is_empty()).map(str::to_owned);
    }
    Ok(machine)
}

fn refuse(at: &Location, message: &str) -> Error {
    Error::Refused(format!("{at}: {message}"))
}
