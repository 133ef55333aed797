//! The inventory: the operator's list of machines. This reads who each machine is. The compiler reads how
//! it is built.

use crate::diagnostic::nearest;
use crate::fields::{self, Field, Fields};
use crate::location::Location;
use crate::netboot::{self, Choice, Site};
use crate::yaml::{self, Yaml, YamlError};
use crate::{limits, text};
use pilotlight_protocol::fleet::is_node_name;
use std::collections::HashMap;
use std::net::IpAddr;
use std::path::Path;
use std::{fs, io};

/// The fields that say how a machine is built. A group, and the inventory as a whole, may have them too.
#[rustfmt::skip]
pub const BUILD_FIELDS: &[&str] = &[
    "config", "library", "modules", "vars", "secrets", "target", "provider", "skip", "agent", "agent_binary",
    "report_url", "report_ca", "user", "group", "ssh_pub_path", "fail_fast", "first_boot_run_files", "instance_data",
    "seal", "boot", "profile",
];

#[derive(Debug, Default)]
pub struct Inventory {
    pub machines: Vec<Machine>,
}

#[derive(Debug, Default)]
pub struct Machine {
    /// No other machine has one of them. An IPv4 address that was written as IPv6 is IPv4 here.
    pub addresses: Vec<IpAddr>,
    pub instance_id: Option<String>,
    pub interface_id: Option<String>,
    pub hostname: Option<String>,
    /// In lower case, with colons.
    pub macs: Vec<String>,
    /// In lower case.
    pub uuid: Option<String>,
    pub serial: Option<String>,
    pub groups: Vec<String>,
    pub choice: Choice,
}

/// What the machines so far are known by, each with its place.
#[derive(Default)]
pub struct Taken(HashMap<(&'static str, String), Location>);

impl Taken {
    fn claim(
        &mut self,
        kind: &'static str,
        value: String,
        at: &Location,
        earlier: &Self,
    ) -> Result<(), InventoryError> {
        let claim = (kind, value);
        if let Some(other) = earlier.0.get(&claim) {
            return Err(invalid(at, format!("another machine has this {kind} too, at {other}")));
        }
        self.0.insert(claim, at.clone());
        Ok(())
    }
}

/// The first mistake in the file.
#[derive(Debug, thiserror::Error)]
pub enum InventoryError {
    #[error("cannot read {file}: {source}")]
    Unreadable { file: Location, source: io::Error },
    #[error("{0}; {fix}", fix = .0.fix)]
    Yaml(#[from] YamlError),
    #[error("{at}: {message}")]
    Invalid { at: Location, message: String },
}

fn invalid(at: &Location, message: impl Into<String>) -> InventoryError {
    InventoryError::Invalid { at: at.clone(), message: message.into() }
}

impl Inventory {
    /// Hands over one machine at a time, so that a large inventory is never in memory as a whole.
    pub fn read_each(path: &Path, take: &mut dyn FnMut(Machine)) -> Result<Site, InventoryError> {
        let file = Location::new(path.to_string_lossy());
        // Opening a pipe could block for ever.
        if let Ok(metadata) = fs::metadata(path)
            && (!metadata.is_file() || metadata.len() > limits::INVENTORY_BYTES as u64)
        {
            let most = limits::in_mib(limits::INVENTORY_BYTES);
            return Err(invalid(
                &file,
                format!("an inventory is a regular file of at most {most}"),
            ));
        }
        match fs::read(path) {
            Ok(bytes) => Self::parse_each(&bytes, &file, take),
            Err(source) => Err(InventoryError::Unreadable { file, source }),
        }
    }

    pub fn parse(bytes: &[u8], file: &Location) -> Result<Self, InventoryError> {
        let mut machines = Vec::new();
        Self::parse_each(bytes, file, &mut |machine| machines.push(machine))?;
        Ok(Self { machines })
    }

    fn parse_each(
        bytes: &[u8],
        file: &Location,
        take: &mut dyn FnMut(Machine),
    ) -> Result<Site, InventoryError> {
        let text =
            text::decode(bytes, file).map_err(|error| invalid(&error.at, error.to_string()))?;
        let mut taken = Taken::default();
        let mut result = Ok(());
        let mut take_entry = |entry: Yaml| {
            if result.is_ok() {
                result = machine(&entry, &mut taken).map(&mut *take);
            }
        };
        let document = yaml::read_with_list(&text, file, "machines", &mut take_entry)?;
        if let Some(duplicate) = document.duplicates.first() {
            return Err(invalid(&duplicate.key.at, "this key is given twice"));
        }
        // An empty file is more likely half written than meant.
        let Some(entries) = document.root.get("machines").and_then(Yaml::as_list) else {
            return Err(invalid(file, "there is no `machines` list"));
        };
        // The list still has its items if it came through an alias or a merge.
        for entry in entries {
            take_entry(entry.clone());
        }
        result.map(|()| Site::of(&document.root))
    }
}

pub fn machine(entry: &Yaml, taken: &mut Taken) -> Result<Machine, InventoryError> {
    let Some(map) = entry.as_map() else { return Err(invalid(&entry.at, "a machine is a map")) };
    let fields = Fields::new(Some(map), "machine", &entry.at).with_dashes();
    let [addresses, macs] = ["addresses", "macs"]
        .map(|name| fields.get(name).map(fields::one_or_many).unwrap_or_default());
    let mut machine = Machine {
        instance_id: text_of(&fields, "instance_id"),
        interface_id: text_of(&fields, "interface_id"),
        hostname: text_of(&fields, "hostname"),
        uuid: text_of(&fields, "uuid").map(|uuid| uuid.trim().to_ascii_lowercase()),
        serial: text_of(&fields, "serial"),
        groups: netboot::groups_of(entry),
        choice: Choice::of(entry),
        ..Machine::default()
    };
    for field in fields.all() {
        check_field(field, &fields)?;
    }

    // A machine may repeat an address of its own.
    let mut own = Taken::default();
    for item in addresses {
        let address = parse_address(item)?;
        own.claim("address", address.to_string(), &item.at, taken)?;
        machine.addresses.push(address);
    }
    for item in macs {
        let mac = parse_mac(item)?;
        own.claim("MAC", mac.clone(), &item.at, taken)?;
        machine.macs.push(mac);
    }
    for (kind, value) in [("uuid", &machine.uuid), ("serial", &machine.serial)] {
        if let Some((value, written)) = value.clone().zip(fields.get(kind)) {
            own.claim(kind, value, &written.at, taken)?;
        }
    }
    if own.0.is_empty() && machine.hostname.is_none() {
        return Err(invalid(&entry.at, "this machine has no `hostname`, `addresses` or `macs`"));
    }
    taken.0.extend(own.0);
    Ok(machine)
}

fn check_field(field: Field<'_>, fields: &Fields<'_>) -> Result<(), InventoryError> {
    let name = fields.usual_spelling(field.name());
    if ["addresses", "macs", "groups"].contains(&name.as_str())
        || BUILD_FIELDS.contains(&name.as_str())
    {
        return Ok(());
    }
    if fields.was_asked(field) {
        return check_text(field);
    }
    let known = fields.asked().into_iter().chain(["groups"]).chain(BUILD_FIELDS.iter().copied());
    let message = match nearest(&name, known) {
        Some(likely) => format!("there is no such field; did you mean `{}`?", likely.replace('_', "-")),
        None => "the fields are addresses, instance-id, interface-id, hostname, macs, uuid, serial, groups, and those of a group".to_owned(),
    };
    Err(invalid(&field.key.at, message))
}

/// An empty value is no value.
fn text_of(fields: &Fields<'_>, name: &'static str) -> Option<String> {
    let text = fields.get(name)?.spelling()?;
    if text.is_empty() { None } else { Some(text.to_owned()) }
}

fn check_text(field: Field<'_>) -> Result<(), InventoryError> {
    if field.value.is_null() {
        return Ok(());
    }
    let at = &field.value.at;
    let Some(text) = field.value.spelling() else {
        return Err(invalid(at, "this has to be a string"));
    };
    if field.name() == "hostname" && !text.is_empty() && !is_node_name(text) {
        return Err(invalid(at, "a host name has letters, digits, `.`, `_` and `-`"));
    }
    Ok(())
}

fn parse_address(item: &Yaml) -> Result<IpAddr, InventoryError> {
    match item.spelling().unwrap_or_default().trim().parse::<IpAddr>() {
        Ok(address) => Ok(address.to_canonical()),
        Err(_) => Err(invalid(&item.at, "this is no IP address")),
    }
}

/// It is read as it was written, since YAML takes `52:54:00:12:34:01` for a number.
fn parse_mac(item: &Yaml) -> Result<String, InventoryError> {
    mac(item.spelling().unwrap_or_default())
        .ok_or_else(|| invalid(&item.at, "this is no MAC, such as 52:54:00:12:34:01"))
}

/// In lower case, with colons.
pub fn mac(text: &str) -> Option<String> {
    let mac = text.trim().replace('-', ":").to_ascii_lowercase();
    let is_byte = |part: &str| part.len() == 2 && part.chars().all(|c| c.is_ascii_hexdigit());
    (mac.split(':').count() == 6 && mac.split(':').all(is_byte)).then_some(mac)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(machines: &str) -> Result<Inventory, InventoryError> {
        Inventory::parse(format!("machines: [{machines}]").as_bytes(), &Location::new("f"))
    }

    #[test]
    fn reads_either_spelling_of_a_field() {
        let text =
            "{addresses: '::ffff:192.0.2.1', instance_id: 007, interface-id: a, hostname: ''}";
        let machine = &parse(text).unwrap().machines[0];
        assert_eq!(machine.addresses, [IpAddr::from([192, 0, 2, 1])]);
        assert_eq!(machine.instance_id.as_deref(), Some("007"));
        assert_eq!(machine.interface_id.as_deref(), Some("a"));
        assert_eq!(machine.hostname, None);
    }

    #[test]
    fn names_the_first_mistake() {
        for (machines, expected) in [
            ("web", "f:1:12: a machine is a map"),
            ("{instance-id: a}", "f:1:12: this machine has no `hostname`,"),
            ("{mac: a}", "f:1:13: there is no such field; did you mean `macs`?"),
            ("{macs: 52:54:00:12:34}", "f:1:19: this is no MAC"),
            (
                "{macs: 52:54:00:12:34:0a}, {macs: 52-54-00-12-34-0A}",
                "f:1:46: another machine has this MAC",
            ),
            ("{name: a, hostname: []}", "f:1:13: the fields are addresses,"),
            ("{hostname: [], name: a}", "f:1:23: this has to be a string"),
            ("{hostname: a b}", "f:1:23: a host name has letters,"),
            ("{addresses: [web]}", "f:1:25: this is no IP address"),
            ("{addresses: '::1'}, {addresses: '::1'}", "f:1:44: another machine has this address"),
        ] {
            let error = parse(machines).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{machines}: {error}");
        }
    }
}
