//! Reads netplan documents. Each key is taken out of its map as it is understood, and whatever is
//! left is named as untranslatable.

use super::{Device, Group, Kind, Match, Network, Problem, Route};
use crate::location::Location;
use crate::yaml::{Mapping, Value, Yaml};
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

impl Network {
    /// The documents come in netplan's order: a later one adds to lists, and replaces scalars.
    pub fn read(documents: impl IntoIterator<Item = Yaml>) -> Self {
        let mut network = Self::default();
        let mut documents = documents.into_iter();
        let Some(mut root) = documents.next() else { return network };
        documents.for_each(|later| merge(&mut root, later));
        let problems = &mut network.untranslatable;
        let mut top = Fields::of(root, "the file", problems);
        if let Some(mut sections) = top.nested("network") {
            sections.scalar("version", |version| (version == "2").then_some(()));
            sections.renderer();
            for section in [
                "ethernets",
                "bonds",
                "bridges",
                "vlans",
                "tunnels",
                "vrfs",
                "dummy-devices",
                "virtual-ethernets",
            ] {
                let Some(mut devices) = sections.nested(section) else { continue };
                devices.renderer();
                for (id, definition) in std::mem::take(&mut devices.map).into_entries() {
                    let name = id.spelling().unwrap_or_default();
                    if !is_word(name) || name.contains('/') {
                        devices.complain(&id.at, "this is no name for a link".to_owned());
                    }
                    network.devices.push(device(
                        name,
                        section,
                        Fields::of(definition, name, devices.problems),
                    ));
                }
            }
        }
        drop(top);
        network
    }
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

fn device(id: &str, section: &str, mut fields: Fields<'_>) -> Device {
    fields.renderer();
    let mut device = Device { id: id.to_owned(), ..Device::default() };
    device.kind = match section {
        "ethernets" => Kind::Ethernet,
        "bonds" => Kind::Bond(group(&mut fields, BOND_PARAMETERS)),
        "bridges" => Kind::Bridge(group(&mut fields, BRIDGE_PARAMETERS)),
        "vlans" => match fields
            .scalar("id", |id| parsed(id).filter(|id| *id < 4095))
            .zip(fields.scalar("link", word))
        {
            Some((id, link)) => Kind::Vlan { id, link },
            None => fields.unusable(format!("the VLAN `{id}` needs an `id` and a `link`")),
        },
        _ => fields.unusable(format!("the netplan key `{section}` has no translation")),
    };
    if section == "ethernets"
        && let Some(mut matches) = fields.nested("match")
    {
        device.matches = Match {
            name: matches.scalar("name", word),
            mac: matches.scalar("macaddress", word),
            driver: matches.scalar("driver", word),
        };
    }
    // These two are looked at and left in place, so that they still count as untranslatable.
    device.new_name = fields.map.get("set-name").and_then(Yaml::spelling).map(str::to_owned);
    device.optional = fields.scalar("optional", truth) == Some(true)
        || fields.map.get("activation-mode").is_some();
    device.mtu = fields.scalar("mtu", parsed);
    device.mac = fields.scalar("macaddress", word);
    (device.dhcp4, device.dhcp6) =
        (fields.scalar("dhcp4", truth) == Some(true), fields.scalar("dhcp6", truth) == Some(true));
    device.accept_ra = fields.scalar("accept-ra", truth);
    if fields.map.get("link-local").is_some() {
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
        device.routes.extend(route(Fields::of(entry, "a route", fields.problems)));
    }
    device
}

fn group(fields: &mut Fields<'_>, known: &[(&str, &'static str, &str)]) -> Group {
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

fn route(mut fields: Fields<'_>) -> Option<Route> {
    let (via, from): (Option<IpAddr>, Option<IpAddr>) =
        (fields.scalar("via", parsed), fields.scalar("from", parsed));
    let everything = prefix::everything_like(via.or(from).unwrap_or(Ipv4Addr::UNSPECIFIED.into()));
    let to = fields
        .scalar("to", |to| if to == "default" { Some(everything) } else { prefix::parse(to) });
    if to.is_none() {
        fields.unusable("a route needs a `to`".to_owned());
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

/// A map whose remaining keys become problems when it is dropped.
struct Fields<'a> {
    map: Mapping,
    at: Location,
    problems: &'a mut Vec<Problem>,
}

impl<'a> Fields<'a> {
    fn of(yaml: Yaml, name: &str, problems: &'a mut Vec<Problem>) -> Self {
        let mut fields = Self { map: Mapping::default(), at: yaml.at, problems };
        match yaml.value {
            Value::Map(map) => fields.map = map,
            Value::Null => {}
            _ => drop(fields.unusable(format!("{name} is not a map"))),
        }
        fields
    }

    fn complain(&mut self, at: &Location, message: String) {
        self.problems.push(Problem { at: at.clone(), message });
    }

    fn unusable(&mut self, message: String) -> Kind {
        self.complain(&self.at.clone(), message);
        Kind::OtherVirtual
    }

    fn nested(&mut self, key: &str) -> Option<Fields<'_>> {
        Some(Fields::of(self.map.remove(key)?, &format!("`{key}`"), self.problems))
    }

    fn renderer(&mut self) {
        self.scalar("renderer", |renderer| (renderer == "networkd").then_some(()));
    }

    fn convert<T>(
        &mut self,
        key: &str,
        value: &Yaml,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let converted = value.spelling().and_then(parse);
        if converted.is_none() {
            self.complain(
                &value.at,
                format!("this value of `{key}` is invalid, or has no translation"),
            );
        }
        converted
    }

    fn scalar<T>(&mut self, key: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let value = self.map.remove(key)?;
        self.convert(key, &value, parse)
    }

    fn items(&mut self, key: &str) -> Vec<Yaml> {
        match self.map.remove(key) {
            Some(Yaml { value: Value::List(items), .. }) => return items,
            Some(other) => self.complain(&other.at, format!("`{key}` is not a list")),
            None => {}
        }
        Vec::new()
    }

    fn list<T>(&mut self, key: &str, parse: impl Fn(&str) -> Option<T>) -> Vec<T> {
        self.items(key).iter().filter_map(|item| self.convert(key, item, &parse)).collect()
    }
}

impl Drop for Fields<'_> {
    fn drop(&mut self) {
        for (key, _) in std::mem::take(&mut self.map).into_entries() {
            self.complain(
                &key.at,
                format!(
                    "the netplan key `{}` has no translation",
                    key.spelling().unwrap_or_default()
                ),
            );
        }
    }
}
