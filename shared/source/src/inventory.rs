//! The inventory: the operator's list of machines.

use crate::fields::{self, Field, Fields};
use crate::location::Location;
use crate::yaml::{self, Yaml, YamlError};
use crate::{limits, text};
use pilotlight_protocol::fleet::is_node_name;
use std::collections::HashSet;
use std::net::IpAddr;
use std::path::Path;
use std::{fs, io};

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
    pub fn read(path: &Path) -> Result<Self, InventoryError> {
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
            Ok(bytes) => Self::parse(&bytes, &file),
            Err(source) => Err(InventoryError::Unreadable { file, source }),
        }
    }

    pub fn parse(bytes: &[u8], file: &Location) -> Result<Self, InventoryError> {
        let text =
            text::decode(bytes, file).map_err(|error| invalid(&error.at, error.to_string()))?;
        let document = yaml::read(&text, file)?;
        if let Some(duplicate) = document.duplicates.first() {
            return Err(invalid(&duplicate.key.at, "this key is given twice"));
        }
        // An empty file is more likely half written than meant.
        let Some(entries) = document.root.get("machines").and_then(Yaml::as_list) else {
            return Err(invalid(file, "there is no `machines` list"));
        };
        let mut machines = Vec::new();
        let mut taken = HashSet::new();
        for entry in entries {
            let machine = machine(entry, &taken)?;
            taken.extend(&machine.addresses);
            machines.push(machine);
        }
        Ok(Self { machines })
    }
}

/// `taken` has the addresses of the earlier machines.
fn machine(entry: &Yaml, taken: &HashSet<IpAddr>) -> Result<Machine, InventoryError> {
    let Some(map) = entry.as_map() else { return Err(invalid(&entry.at, "a machine is a map")) };
    let fields = Fields::new(Some(map), "machine", &entry.at).with_dashes();
    let listed = fields.get("addresses").map(fields::one_or_many).unwrap_or_default();
    let instance_id = text_of(&fields, "instance_id");
    let interface_id = text_of(&fields, "interface_id");
    let hostname = text_of(&fields, "hostname");
    for field in fields.all() {
        if !fields.was_asked(field) {
            let message = "the fields are addresses, instance-id, interface-id and hostname";
            return Err(invalid(&field.key.at, message));
        }
        if field.name() != "addresses" {
            check_text(field)?;
        }
    }
    if listed.is_empty() {
        return Err(invalid(&entry.at, "this machine has no `addresses`"));
    }
    Ok(Machine { addresses: addresses(listed, taken)?, instance_id, interface_id, hostname })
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

fn addresses(listed: &[Yaml], taken: &HashSet<IpAddr>) -> Result<Vec<IpAddr>, InventoryError> {
    let mut addresses = Vec::new();
    for item in listed {
        let Ok(address) = item.spelling().unwrap_or_default().trim().parse::<IpAddr>() else {
            return Err(invalid(&item.at, "this is no IP address"));
        };
        let address = address.to_canonical();
        if taken.contains(&address) {
            return Err(invalid(&item.at, "another machine has this address too"));
        }
        addresses.push(address);
    }
    Ok(addresses)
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
            ("{hostname: a}", "f:1:12: this machine has no `addresses`"),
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
