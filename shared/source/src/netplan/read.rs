//! Reads netplan documents. Each key that is not understood is named as untranslatable.

use super::section::Section;
use super::{Device, Group, Kind, Match, Network, Route};
use crate::yaml::{Value, Yaml};
use pilotlight_protocol::prefix;
use std::net::{IpAddr, Ipv4Addr};

/// netplan's name, networkd's, and the unit of a bare number.
#[rustfmt::skip]
const BOND_PARAMETERS: &[(&str, &str, &str)] = &[
    ("mode", "Mode", ""), ("lacp-rate", "LACPTransmitRate", ""), ("mii-monitor-interval", "MIIMonitorSec", "ms"),
    ("min-links", "MinLinks", ""), ("transmit-hash-policy", "TransmitHashPolicy", ""), ("ad-select", "AdSelect", ""),
    ("up-delay", "UpDelaySec", "ms"), ("down-delay", "DownDelaySec", "ms"), ("fail-over-mac-policy", "FailOverMACPolicy", ""),
    ("gratuitous-arp", "GratuitousARP", ""), ("primary-reselect-policy", "PrimaryReselectPolicy", ""),
];
#[rustfmt::skip]
const BRIDGE_PARAMETERS: &[(&str, &str, &str)] = &[
    ("ageing-time", "AgeingTimeSec", ""), ("priority", "Priority", ""), ("forward-delay", "ForwardDelaySec", ""),
    ("hello-time", "HelloTimeSec", ""), ("max-age", "MaxAgeSec", ""),
];

const DEVICE_TYPES: [&str; 8] = [
    "ethernets",
    "bonds",
    "bridges",
    "vlans",
    "tunnels",
    "vrfs",
    "dummy-devices",
    "virtual-ethernets",
];

impl Network {
    /// The documents come in netplan's order: a later one adds to lists, and replaces scalars.
    pub fn read(documents: impl IntoIterator<Item = Yaml>) -> Self {
        let mut documents = documents.into_iter();
        let Some(mut root) = documents.next() else { return Self::default() };
        for later in documents {
            merge(&mut root, later);
        }
        let mut untranslatable = Vec::new();
        let devices = devices(Section::new(&root, "the file", &mut untranslatable));
        Self { devices, untranslatable }
    }
}

fn devices(mut file: Section<'_, '_>) -> Vec<Device> {
    let mut devices = Vec::new();
    let Some(mut network) = file.nested("network") else { return devices };
    network.scalar("version", |version| (version == "2").then_some(()));
    check_renderer(&mut network);
    for device_type in DEVICE_TYPES {
        let Some(mut definitions) = network.nested(device_type) else { continue };
        check_renderer(&mut definitions);
        for definition in definitions.take_rest() {
            let id = definition.name();
            if !is_word(id) || id.contains('/') {
                let message = "this is no name for a link".to_owned();
                definitions.complain_at(&definition.key.at, message);
            }
            devices.push(device(id, device_type, definitions.within(definition.value, id)));
        }
    }
    devices
}

fn check_renderer(fields: &mut Section<'_, '_>) {
    fields.scalar("renderer", |renderer| (renderer == "networkd").then_some(()));
}

fn merge(earlier: &mut Yaml, mut later: Yaml) {
    match (&mut earlier.value, &mut later.value) {
        (Value::Map(map), Value::Map(more)) => {
            for (key, value) in std::mem::take(more).into_entries() {
                match map.value_of(&key) {
                    Some(before) => merge(before, value),
                    None => map.insert(key, value),
                }
            }
        }
        (Value::List(items), Value::List(more)) => items.append(more),
        (_, Value::Null) => {}
        _ => *earlier = later,
    }
}

/// It has nothing that could end a line or a word of a networkd file.
fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_graphic() && !"\\\"'".contains(c))
}

fn word(text: &str) -> Option<String> {
    is_word(text).then(|| text.to_owned())
}

fn parsed<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.parse().ok()
}

fn truth(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "y" => Some(true),
        "false" | "no" | "off" | "n" => Some(false),
        _ => None,
    }
}

fn kind(id: &str, device_type: &str, fields: &mut Section<'_, '_>) -> Kind {
    match device_type {
        "ethernets" => Kind::Ethernet,
        "bonds" => Kind::Bond(group(fields, BOND_PARAMETERS)),
        "bridges" => Kind::Bridge(group(fields, BRIDGE_PARAMETERS)),
        "vlans" => {
            let vlan_id = fields.scalar("id", |id| parsed(id).filter(|id| *id < 4095));
            let link = fields.scalar("link", word);
            if let (Some(id), Some(link)) = (vlan_id, link) {
                return Kind::Vlan { id, link };
            }
            fields.complain(format!("the VLAN `{id}` needs an `id` and a `link`"));
            Kind::OtherVirtual
        }
        _ => {
            fields.complain(format!("the netplan key `{device_type}` has no translation"));
            Kind::OtherVirtual
        }
    }
}

fn device(id: &str, device_type: &str, mut fields: Section<'_, '_>) -> Device {
    check_renderer(&mut fields);
    let mut device = Device { id: id.to_owned(), ..Device::default() };
    device.kind = kind(id, device_type, &mut fields);
    if device_type == "ethernets"
        && let Some(mut matches) = fields.nested("match")
    {
        device.matches = Match {
            name: matches.scalar("name", word),
            mac: matches.scalar("macaddress", word),
            driver: matches.scalar("driver", word),
        };
    }
    // These two are only peeked at, so that they still count as untranslatable.
    device.new_name = fields.peek("set-name").and_then(Yaml::spelling).map(str::to_owned);
    device.optional =
        fields.scalar("optional", truth) == Some(true) || fields.peek("activation-mode").is_some();
    device.mtu = fields.scalar("mtu", parsed);
    device.mac = fields.scalar("macaddress", word);
    (device.dhcp4, device.dhcp6) =
        (fields.scalar("dhcp4", truth) == Some(true), fields.scalar("dhcp6", truth) == Some(true));
    device.accept_ra = fields.scalar("accept-ra", truth);
    if fields.peek("link-local").is_some() {
        let families = fields.list("link-local", |family| {
            ["ipv4", "ipv6"].iter().position(|known| *known == family)
        });
        device.link_local = Some((families.contains(&0), families.contains(&1)));
    }
    device.addresses = fields
        .list("addresses", |address| prefix::parse(address).filter(|_| address.contains('/')));
    device.gateways =
        ["gateway4", "gateway6"].iter().filter_map(|key| fields.scalar(key, parsed)).collect();
    if let Some(mut nameservers) = fields.nested("nameservers") {
        (device.nameservers, device.search) =
            (nameservers.list("addresses", parsed), nameservers.list("search", word));
    }
    for entry in fields.items("routes") {
        device.routes.extend(route(fields.within(entry, "a route")));
    }
    device
}

fn group(fields: &mut Section<'_, '_>, known: &[(&'static str, &'static str, &str)]) -> Group {
    let mut group = Group { members: fields.list("interfaces", word), ..Group::default() };
    let Some(mut parameters) = fields.nested("parameters") else { return group };
    for (name, setting, unit) in known {
        let with_unit = |text: &str| {
            word(text).map(|text| if text.parse::<u64>().is_ok() { text + unit } else { text })
        };
        group.parameters.extend(parameters.scalar(name, with_unit).map(|value| (*setting, value)));
    }
    if known == BOND_PARAMETERS {
        group.primary = parameters.scalar("primary", word);
    } else {
        group.parameters.push(("STP", parameters.scalar("stp", truth).unwrap_or(true).to_string()));
    }
    group
}

fn route(mut fields: Section<'_, '_>) -> Option<Route> {
    let (via, from): (Option<IpAddr>, Option<IpAddr>) =
        (fields.scalar("via", parsed), fields.scalar("from", parsed));
    let everything = prefix::everything_like(via.or(from).unwrap_or(Ipv4Addr::UNSPECIFIED.into()));
    let to = fields
        .scalar("to", |to| if to == "default" { Some(everything) } else { prefix::parse(to) });
    if to.is_none() {
        fields.complain("a route needs a `to`".to_owned());
    }
    Some(Route {
        via,
        from,
        on_link: fields.scalar("on-link", truth) == Some(true),
        metric: fields.scalar("metric", parsed),
        table: fields.scalar("table", parsed),
        mtu: fields.scalar("mtu", parsed),
        scope: fields.scalar("scope", word),
        kind: fields.scalar("type", word).filter(|kind| kind != "unicast"),
        to: to?,
    })
}
