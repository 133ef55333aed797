//! A datasource's `network-config`. Version 2 is netplan's format, but cloud-init's YAML reader gets it
//! first.

use crate::model::template::is_placeholder;
use crate::syntax::netplan::{self, is_ip, is_mac, is_prefix, is_vlan_id};
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest, suggest};
use pilotlight_source::fields;
use pilotlight_source::files::SourceFile;
use pilotlight_source::yaml::{Value, Yaml};
use std::collections::HashSet;
use std::net::Ipv4Addr;

/// One kind of map in version 1.
struct Form {
    name: &'static str,
    needed: &'static [&'static str],
    others: &'static [&'static str],
}

const LINK: &[&str] = &[
    "type",
    "id",
    "mac_address",
    "mtu",
    "subnets",
    "accept-ra",
    "keep_configuration",
    "params",
    "wakeonlan",
];
const ROUTE: Form = Form {
    name: "route",
    needed: &[],
    others: &["type", "network", "destination", "netmask", "prefix", "gateway", "metric"],
};
const ENTRIES: &[Form] = &[
    Form { name: "physical", needed: &["name"], others: LINK },
    Form { name: "infiniband", needed: &["name"], others: LINK },
    Form { name: "loopback", needed: &["name"], others: LINK },
    Form { name: "bond", needed: &["name", "bond_interfaces", "params"], others: LINK },
    Form { name: "bridge", needed: &["name", "bridge_interfaces"], others: LINK },
    Form { name: "vlan", needed: &["name", "vlan_link", "vlan_id"], others: LINK },
    Form { name: "nameserver", needed: &["address"], others: &["type", "search", "interface"] },
    ROUTE,
];
#[rustfmt::skip]
const SUBNET: Form = Form {
    name: "subnet",
    needed: &["type"],
    others: &["control", "address", "netmask", "prefix", "broadcast", "gateway", "dns_nameservers", "dns_search", "routes", "ipv4", "ipv6", "metric"],
};
#[rustfmt::skip]
const SUBNET_TYPES: &[&str] = &[
    "dhcp", "dhcp4", "dhcp6", "static", "static6", "ipv6_dhcpv6-stateful", "ipv6_dhcpv6-stateless", "ipv6_slaac", "manual", "loopback",
];

pub fn is_network_config(root: &Yaml) -> bool {
    let has_other_keys = root.as_map().is_some_and(|map| map.iter().len() > 1);
    let network = root.get("network").filter(|_| !has_other_keys).unwrap_or(root);
    let has_entries = network
        .get("config")
        .is_some_and(|config| config.as_list().is_some() || config.as_str() == Some("disabled"));
    has_entries || netplan::has_links(network) || (root.get("network").is_some() && !has_other_keys)
}

pub fn check(file: &SourceFile, found: &mut Diagnostics) {
    let Some(text) = found.take(file.text()) else { return };
    let Some(root) = crate::input::parse_yaml(&text, &file.at, found) else { return };
    check_network(root.get("network").unwrap_or(&root), found);
}

pub fn check_network(network: &Yaml, found: &mut Diagnostics) {
    if network.is_null() || network.get("config").and_then(Yaml::as_str) == Some("disabled") {
        return;
    }
    let version = network.get("version");
    match version.map(|version| &version.value) {
        Some(Value::Int(1)) => check_version_1(network, found),
        Some(Value::Int(2)) => {
            netplan::check_network(network, found);
            netplan::check_links(network, true, found);
        }
        _ => {
            let (at, fix) = (
                &version.unwrap_or(network).at.start(),
                "add `version: 1` or `version: 2`, with no quotes",
            );
            return found.error(
                Code::MissingKey,
                at,
                "cloud-init cannot tell the version of this network config",
                fix,
            );
        }
    }
    check_macs(network, found);
}

/// To cloud-init's YAML reader, `52:54:00:12:34:01` is a number in base 60.
fn check_macs(value: &Yaml, found: &mut Diagnostics) {
    match &value.value {
        Value::Int(_) if value.spelling().is_some_and(is_mac) => found.error(
            Code::Retyped,
            &value.at,
            "YAML reads this MAC address as a number",
            "put it in quotes",
        ),
        Value::List(items) => {
            for item in items {
                check_macs(item, found);
            }
        }
        Value::Map(map) => {
            for (_, field) in map.iter() {
                check_macs(field, found);
            }
        }
        _ => {}
    }
}

fn check_version_1(network: &Yaml, found: &mut Diagnostics) {
    check_form(
        network,
        &Form { name: "network config of version 1", needed: &["config"], others: &["version"] },
        found,
    );
    let entries =
        network.get("config").map(|list| fields::list(list, "config", found)).unwrap_or_default();
    let names: HashSet<&str> =
        entries.iter().filter_map(|entry| entry.get("name")?.spelling()).collect();
    for entry in entries {
        let used = ["vlan_link", "bond_interfaces", "bridge_interfaces"]
            .into_iter()
            .filter_map(|key| entry.get(key));
        for link in used.flat_map(fields::one_or_many) {
            if link.spelling().is_some_and(|name| !names.contains(name) && !is_placeholder(name)) {
                found.warning(
                    Code::BadValue,
                    &link.at,
                    "no entry has this `name`",
                    "correct it, or add a `physical` entry for it",
                );
            }
        }
        let kind = entry.get("type").and_then(Yaml::as_str).unwrap_or_default();
        match ENTRIES.iter().find(|form| form.name == kind) {
            Some(form) => check_form(entry, form, found),
            None if entry.as_str().is_some_and(is_placeholder) || is_placeholder(kind) => {}
            None => {
                let fix = suggest(kind, &ENTRIES.iter().map(|form| form.name).collect::<Vec<_>>());
                found.error(
                    Code::BadValue,
                    &entry.at,
                    "this entry has no `type` that cloud-init knows",
                    fix,
                );
            }
        }
    }
}

fn check_form(value: &Yaml, form: &Form, found: &mut Diagnostics) {
    let Some(map) = fields::map(value, form.name, found) else { return };
    let is_static =
        value.get("type").and_then(Yaml::as_str).is_some_and(|kind| kind.starts_with("static"));
    for key in form.needed.iter().chain(is_static.then_some(&"address")) {
        if map.entry(key).is_none() {
            found.error(
                Code::MissingKey,
                &value.at,
                format!("this {} has no `{key}`", form.name),
                "add it, or check the indentation",
            );
        }
    }
    let known = || form.needed.iter().chain(form.others).copied();
    for (key, field) in map.iter().filter(|(_, field)| !field.is_null()) {
        let name = key.spelling().unwrap_or_default();
        if known().any(|own| own == name) {
            check_field(form, name, field, found);
        } else {
            let likely = nearest(name, known());
            let fix = likely
                .map_or("check its spelling and its indentation".to_owned(), |likely| {
                    format!("did you mean `{likely}`?")
                });
            found.finding(
                likely.is_some(),
                Code::UnknownKey,
                &key.at,
                format!("a {} has no `{name}`", form.name),
                fix,
            );
        }
    }
}

fn is_netmask(text: &str) -> bool {
    match text.parse::<Ipv4Addr>().map(Ipv4Addr::to_bits) {
        Ok(bits) => bits.leading_ones() + bits.trailing_zeros() == 32,
        Err(_) => is_ip(text) || text.parse::<u8>().is_ok(),
    }
}

fn check_field(form: &Form, name: &str, value: &Yaml, found: &mut Diagnostics) {
    let is_network = |text: &str| {
        is_ip(text)
            || is_prefix(text)
            || text.split_once('/').is_some_and(|(address, mask)| is_ip(address) && is_ip(mask))
    };
    let mut expect = |expected: &str, fits: &dyn Fn(&str) -> bool| {
        for item in fields::one_or_many(value) {
            if !item.spelling().is_some_and(|text| fits(text) || is_placeholder(text)) {
                found.error(
                    Code::BadValue,
                    &item.at,
                    format!("cloud-init does not take this `{name}`"),
                    format!("make it {expected}"),
                );
            }
        }
    };
    match (form.name, name) {
        ("subnet", "type") => expect(&format!("one of: {}", SUBNET_TYPES.join(", ")), &|text| {
            SUBNET_TYPES.contains(&text)
        }),
        ("nameserver", "address") | (_, "dns_nameservers" | "gateway" | "broadcast") => {
            expect("an address", &|text| text.split_whitespace().all(is_ip))
        }
        (_, "address" | "network" | "destination") => expect("like 192.0.2.10/24", &|text| {
            is_network(text) || (text == "default" && name != "address")
        }),
        (_, "netmask") => expect("like 255.255.255.0", &is_netmask),
        (_, "mac_address") => expect("like \"52:54:00:12:34:56\"", &is_mac),
        (_, "vlan_id") => expect("a number from 0 to 4094", &is_vlan_id),
        (_, "mtu" | "metric") => expect("a whole number", &|text| text.parse::<u32>().is_ok()),
        (_, "name") => expect("at most 15 characters long", &|text| text.len() <= 15),
        (_, "subnets" | "routes") => {
            for item in fields::list(value, name, found) {
                check_form(item, if name == "subnets" { &SUBNET } else { &ROUTE }, found);
            }
        }
        _ => {}
    }
}
