//! netplan's keys and addresses, in a file of its own or as version 2 of `network-config`.

use super::report_unknown;
use crate::model::template::is_placeholder;
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Yaml};
use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const TOP: &str = "version renderer openvswitch";
const TYPES: &str = "ethernets bonds bridges vlans wifis modems tunnels vrfs dummy-devices virtual-ethernets nm-devices";
const COMMON: &str = "accept-ra activation-mode addresses critical dhcp-identifier dhcp4 dhcp4-overrides dhcp6 \
    dhcp6-overrides gateway4 gateway6 hairpin ignore-carrier ipv6-address-generation \
    ipv6-address-token ipv6-mtu ipv6-privacy link-local macaddress mtu nameservers neigh-suppress networkmanager \
    openvswitch optional optional-addresses port-mac-learning ra-overrides renderer routes \
    routing-policy";
const ETHERNET: &str = "auth delay-virtual-functions-rebind embedded-switch-mode emit-lldp generic-receive-offload \
    generic-segmentation-offload infiniband-mode large-receive-offload link match \
    receive-checksum-offload set-name tcp-segmentation-offload tcp6-segmentation-offload transmit-checksum-offload \
    virtual-function-count wakeonlan";
const ROUTE: &str = "advertised-mss advertised-receive-window congestion-window from metric mtu on-link scope table \
    to type via";

pub fn check_file(text: &str, found: &mut Diagnostics) {
    super::data::yaml(text, found);
    let Ok(document) = yaml::read(text, &Location::new("")) else { return };
    for (key, value) in Walk(found).entries(&document.root, "the file") {
        if key.as_str() == Some("network") {
            check_network(value, found);
            check_links(value, false, found);
        } else {
            found.error(
                Code::BadSyntax,
                &key.at,
                "netplan takes only `network` at the top",
                "indent this under `network`",
            );
        }
    }
}

/// What stands under `network`.
pub fn check_network(network: &Yaml, found: &mut Diagnostics) {
    let mut walk = Walk(found);
    for (key, value) in walk.entries(network, "`network`") {
        match walk.known(key, &[TOP, TYPES]) {
            Some("version") => walk.scalar(value, "2", |text| text == "2"),
            Some("renderer") => walk.scalar(value, "networkd or NetworkManager", |text| {
                ["networkd", "NetworkManager"].contains(&text)
            }),
            Some("openvswitch") | None => {}
            Some(kind) => {
                for (id, device) in walk.entries(value, &format!("`{kind}`")) {
                    if id.as_str() != Some("renderer") {
                        walk.device(kind, device);
                    }
                }
            }
        }
    }
}

/// What a link needs besides its own keys. Unless the config `is_whole`, another file may supply that.
pub fn check_links(network: &Yaml, is_whole: bool, found: &mut Diagnostics) {
    let of_kind = |kind: &str| {
        network.get(kind).and_then(Yaml::as_map).into_iter().flat_map(|map| map.iter())
    };
    let mut names: BTreeSet<&str> =
        TYPES.split(' ').flat_map(of_kind).filter_map(|(name, _)| name.spelling()).collect();
    // Open vSwitch's patch ports are links too, and are defined in pairs.
    let ports = network.get("openvswitch").and_then(|switch| switch.get("ports"));
    for pair in ports.and_then(Yaml::as_list).unwrap_or_default() {
        names.extend(pair.as_list().unwrap_or_default().iter().filter_map(Yaml::spelling));
    }
    let elsewhere = if is_whole { "" } else { ", unless another file has it" };
    let has_unknown_names = names.iter().any(|name| is_placeholder(name));
    for (_, link) in ["vlans", "bonds", "bridges"].into_iter().flat_map(of_kind) {
        let members = link.get("interfaces").and_then(Yaml::as_list).unwrap_or_default();
        for used in members.iter().chain(link.get("link")).filter(|_| !has_unknown_names) {
            let Some(name) =
                used.spelling().filter(|name| !names.contains(name) && !is_placeholder(name))
            else {
                continue;
            };
            let fix = nearest(name, names.iter().copied().take(100))
                .map_or("add it under `ethernets`".to_owned(), |likely| {
                    format!("did you mean `{likely}`?")
                });
            found.finding(
                is_whole,
                Code::BadSyntax,
                &used.at,
                format!("netplan needs a definition of `{name}`{elsewhere}"),
                fix,
            );
        }
    }
    for (name, vlan) in of_kind("vlans").filter(|(_, vlan)| vlan.as_map().is_some()) {
        if let Some(key) = ["id", "link"].into_iter().find(|key| vlan.get(key).is_none()) {
            found.finding(
                is_whole,
                Code::BadSyntax,
                &name.at,
                format!("this VLAN needs `{key}`{elsewhere}"),
                "add it",
            );
        }
    }
    for (name, _) in of_kind("ethernets")
        .filter(|(_, link)| link.get("set-name").is_some() && link.get("match").is_none())
    {
        let message = format!("with `set-name`, netplan needs `match`{elsewhere}");
        found.warning(Code::BadSyntax, &name.at, message, "match the link by its `macaddress`");
    }
}

pub fn has_links(network: &Yaml) -> bool {
    TYPES.split(' ').any(|kind| network.get(kind).is_some())
}

pub fn is_ip(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok()
}

pub fn is_prefix(text: &str) -> bool {
    let Some((address, length)) = text.split_once('/') else { return false };
    let longest = if address.contains(':') { 128 } else { 32 };
    is_ip(address) && length.parse::<u8>().is_ok_and(|length| length <= longest)
}

/// Ethernet's have 6 bytes, and InfiniBand's 20.
pub fn is_mac(text: &str) -> bool {
    [6, 20].contains(&text.split(':').count())
        && text
            .split(':')
            .all(|byte| byte.len() == 2 && byte.chars().all(|c| c.is_ascii_hexdigit()))
}

pub fn is_vlan_id(text: &str) -> bool {
    text.parse::<u16>().is_ok_and(|id| id < 4095)
}

struct Walk<'a>(&'a mut Diagnostics);

impl Walk<'_> {
    fn wrong(&mut self, value: &Yaml, expected: &str) {
        if !value.as_str().is_some_and(is_placeholder) {
            self.0.error(
                Code::BadSyntax,
                &value.at,
                "netplan does not take this value",
                format!("make it {expected}"),
            );
        }
    }

    fn entries<'y>(&mut self, value: &'y Yaml, name: &str) -> Vec<(&'y Yaml, &'y Yaml)> {
        if value.as_map().is_none() && !value.is_null() {
            self.wrong(value, &format!("a map, as {name} is one"));
        }
        value
            .as_map()
            .into_iter()
            .flat_map(|map| map.iter())
            .filter(|(_, value)| !value.is_null())
            .collect()
    }

    fn items<'y>(&mut self, value: &'y Yaml) -> &'y [Yaml] {
        if value.as_list().is_none() {
            self.wrong(value, "a list, even if it has one entry");
        }
        value.as_list().unwrap_or_default()
    }

    fn scalar(&mut self, value: &Yaml, expected: &str, fits: impl Fn(&str) -> bool) {
        if !value.spelling().is_some_and(fits) {
            self.wrong(value, expected);
        }
    }

    fn known(&mut self, key: &Yaml, lists: &[&'static str]) -> Option<&'static str> {
        let (name, words) =
            (key.spelling().unwrap_or_default(), || lists.iter().flat_map(|list| list.split(' ')));
        let known = words().find(|word| *word == name);
        let belongs_elsewhere = [TYPES, COMMON, ROUTE, "match set-name search"]
            .iter()
            .any(|list| list.split(' ').any(|word| word == name));
        if known.is_none() && belongs_elsewhere {
            self.0.error(
                Code::UnknownKeyword,
                &key.at,
                format!("netplan takes no `{name}` at this level"),
                "check its indentation",
            );
        } else if known.is_none() && !is_placeholder(name) {
            report_unknown(name, words(), "netplan", &key.at, self.0);
        }
        known
    }

    fn device(&mut self, kind: &str, device: &Yaml) {
        let own = match kind {
            "ethernets" => ETHERNET,
            "bonds" | "bridges" => "interfaces parameters",
            "vlans" => "id link",
            _ => return,
        };
        self.settings(device, "a link", &[COMMON, own]);
    }

    fn setting(&mut self, key: &str, value: &Yaml) {
        let is_switch = |text: &str| {
            "true false yes no on off y n".split(' ').any(|word| word.eq_ignore_ascii_case(text))
        };
        match key {
            "dhcp4" | "dhcp6" | "optional" | "accept-ra" | "on-link" => {
                self.scalar(value, "true or false", is_switch)
            }
            "mtu" | "metric" | "table" => {
                self.scalar(value, "a whole number", |text| text.parse::<u32>().is_ok())
            }
            "id" => self.scalar(value, "a number from 0 to 4094", is_vlan_id),
            "gateway4" => self.scalar(value, "an IPv4 address, with no prefix length", |text| {
                text.parse::<Ipv4Addr>().is_ok()
            }),
            "gateway6" => self.scalar(value, "an IPv6 address, with no prefix length", |text| {
                text.parse::<Ipv6Addr>().is_ok()
            }),
            "via" => self.scalar(value, "an address", |text| is_ip(text) || is_prefix(text)),
            "to" => self.scalar(value, "`default`, or a network such as 10.0.0.0/8", |text| {
                text == "default" || is_ip(text) || is_prefix(text)
            }),
            // Words such as `permanent` do too.
            "macaddress" => self.scalar(value, "like 52:54:00:12:34:56", |text| {
                is_mac(text) || !text.contains(|c: char| c.is_ascii_digit())
            }),
            "interfaces" | "search" => drop(self.items(value)),
            "addresses" => {
                for item in self.items(value).iter().filter(|item| item.as_map().is_none()) {
                    self.scalar(
                        item,
                        "an address with its prefix length, such as 192.0.2.10/24",
                        is_prefix,
                    );
                }
            }
            "match" => self.settings(value, "`match`", &["name macaddress driver"]),
            "routes" => {
                for route in self.items(value) {
                    self.settings(route, "a route", &[ROUTE]);
                    if route.as_map().is_some() && route.get("to").is_none() {
                        self.0.error(
                            Code::BadSyntax,
                            &route.at,
                            "this route has no `to`",
                            "add `to: default`, or a network",
                        );
                    }
                }
            }
            "nameservers" => {
                for (key, list) in self.entries(value, "`nameservers`") {
                    match self.known(key, &["addresses search"]) {
                        Some("addresses") => {
                            for item in self.items(list) {
                                self.scalar(item, "an address", is_ip);
                            }
                        }
                        other => self.setting(other.unwrap_or_default(), list),
                    }
                }
            }
            _ => {}
        }
    }

    fn settings(&mut self, map: &Yaml, name: &str, keys: &[&'static str]) {
        for (key, value) in self.entries(map, name) {
            if let Some(key) = self.known(key, keys) {
                self.setting(key, value);
            }
        }
    }
}
