//! One version of the inventory, arranged for looking machines up.

use pilotlight_source::inventory::{self, Inventory, InventoryError};
use pilotlight_source::netboot::{Choice, Site};
use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use tracing::error;

/// What the server needs of a machine.
pub struct Machine {
    pub id: Option<Box<str>>,
    pub hostname: Option<Arc<str>>,
    /// Boxed, since a large inventory that has none of it should not pay for it.
    netboot: Option<Box<Netboot>>,
}

#[derive(Default, PartialEq)]
struct Netboot {
    has_macs: bool,
    uuid: Option<String>,
    serial: Option<String>,
    groups: Vec<String>,
    choice: Choice,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Mark {
    Mac(String),
    Uuid(String),
    Serial(String),
}

/// What a machine says of itself, in the inventory's spelling.
pub struct Claim<'a> {
    pub mac: Option<&'a str>,
    pub uuid: Option<&'a str>,
    pub serial: Option<&'a str>,
    pub address: Option<IpAddr>,
}

#[derive(Default)]
pub struct Machines {
    by_address: HashMap<IpAddr, Arc<Machine>>,
    by_mark: HashMap<Mark, Arc<Machine>>,
    pub by_name: BTreeMap<Arc<str>, Arc<Machine>>,
    pub site: Site,
    /// Higher in each later version.
    pub version: u64,
}

impl Machines {
    pub fn read(path: &Path, version: u64) -> Result<Self, InventoryError> {
        let mut machines = Self { version, ..Self::default() };
        machines.site = Inventory::read_each(path, &mut |listed| machines.add(listed))?;
        for mistake in &machines.site.mistakes {
            error!(
                event = "bad_boot",
                "{}: {}; no machine gets this boot", mistake.at, mistake.message
            );
        }
        Ok(machines)
    }

    fn add(&mut self, listed: inventory::Machine) {
        let inventory::Machine {
            addresses,
            instance_id,
            interface_id,
            hostname,
            macs,
            uuid,
            serial,
            groups,
            choice,
        } = listed;
        let mut marks: Vec<Mark> = macs.into_iter().map(Mark::Mac).collect();
        let has_macs = !marks.is_empty();
        marks.extend(uuid.clone().map(Mark::Uuid));
        marks.extend(serial.clone().map(Mark::Serial));
        let netboot = Netboot { has_macs, uuid, serial, groups, choice };
        let machine = Arc::new(Machine {
            id: instance_id.or(interface_id).map(Box::from),
            hostname: hostname.map(Arc::from),
            netboot: (netboot != Netboot::default()).then(|| Box::new(netboot)),
        });
        if let Some(name) = &machine.hostname {
            self.by_name.insert(name.clone(), machine.clone());
        }
        self.by_address.extend(addresses.into_iter().map(|address| (address, machine.clone())));
        self.by_mark.extend(marks.into_iter().map(|mark| (mark, machine.clone())));
    }

    pub fn at(&self, address: IpAddr) -> Option<&Machine> {
        self.by_address.get(&address).map(Arc::as_ref)
    }

    pub fn named(&self, name: &str) -> Option<&Machine> {
        self.by_name.get(name).map(Arc::as_ref)
    }

    /// `None` if it is in a group that the inventory lacks.
    pub fn choice(&self, machine: &Machine) -> Option<Choice> {
        match &machine.netboot {
            Some(netboot) => self.site.settle(&netboot.choice, &netboot.groups),
            None => self.site.settle(&Choice::default(), &[]),
        }
    }

    /// The error says what contradicts what. A wrong guess could install over the wrong machine.
    pub fn find(&self, claim: &Claim<'_>) -> Result<Option<&Machine>, String> {
        let by = |mark: Option<Mark>| self.by_mark.get(&mark?);
        let matches = [
            ("MAC", by(claim.mac.map(|mac| Mark::Mac(mac.to_owned())))),
            ("UUID", by(claim.uuid.map(|uuid| Mark::Uuid(uuid.to_owned())))),
            ("serial", by(claim.serial.map(|serial| Mark::Serial(serial.to_owned())))),
            ("address", claim.address.and_then(|address| self.by_address.get(&address))),
        ];
        let mut matches = matches.into_iter().filter_map(|(kind, machine)| Some((kind, machine?)));
        let Some((kind, machine)) = matches.next() else { return Ok(None) };
        let found = format!("its {kind} is that of {}", machine.label());
        if let Some((kind, other)) = matches.find(|(_, other)| !Arc::ptr_eq(other, machine)) {
            return Err(format!("{found}, and its {kind} that of {}", other.label()));
        }
        let Some(listed) = &machine.netboot else { return Ok(Some(machine)) };
        let differs = |listed: &Option<String>, claimed: Option<&str>| {
            listed.as_deref().zip(claimed).is_some_and(|(listed, claimed)| listed != claimed)
        };
        // A machine may boot from a card that is not listed. But an address alone may have gone to another.
        let has_other_mac = kind == "address" && listed.has_macs && claim.mac.is_some();
        for (kind, is_other) in [
            ("UUID", differs(&listed.uuid, claim.uuid)),
            ("serial", differs(&listed.serial, claim.serial)),
            ("MAC", has_other_mac),
        ] {
            if is_other {
                return Err(format!("{found}, which has another {kind}"));
            }
        }
        Ok(Some(machine))
    }
}

impl Machine {
    pub fn label(&self) -> &str {
        self.hostname.as_deref().unwrap_or("a machine without a name")
    }
}
