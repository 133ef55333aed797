//! Writes what `netplan generate` would write for systemd-networkd, under the same names.

use super::{Device, Kind, Match, Network, Route};
use std::fmt::{Display, Write};

pub fn file_stem(id: &str) -> String {
    format!("10-netplan-{id}")
}

#[derive(Default)]
struct Ini(String);

impl Ini {
    /// A section without settings is left out.
    fn section(&mut self, name: &str, fill: impl FnOnce(&mut Self)) {
        let mut body = Self::default();
        fill(&mut body);
        if !body.0.is_empty() {
            let _ =
                write!(self.0, "{}[{name}]\n{}", if self.0.is_empty() { "" } else { "\n" }, body.0);
        }
    }

    /// One line for each value.
    fn set<T: Display>(&mut self, key: &str, values: impl IntoIterator<Item = T>) {
        for value in values {
            let _ = writeln!(self.0, "{key}={value}");
        }
    }
}

/// networkd's word for a pair of IPv4 and IPv6 switches.
fn families(ipv4: bool, ipv6: bool) -> &'static str {
    match (ipv4, ipv6) {
        (true, true) => "yes",
        (true, false) => "ipv4",
        (false, true) => "ipv6",
        (false, false) => "no",
    }
}

impl Network {
    /// Each file's name and content.
    pub fn networkd_files(&self) -> Vec<(String, String)> {
        let files = |device: &Device| {
            let stem = file_stem(&device.id);
            netdev(device)
                .map(|netdev| (format!("{stem}.netdev"), netdev))
                .into_iter()
                .chain([(format!("{stem}.network"), self.network(device))])
        };
        self.devices.iter().flat_map(files).collect()
    }

    fn network(&self, device: &Device) -> String {
        let master = self
            .devices
            .iter()
            .find(|other| other.group().is_some_and(|group| group.members.contains(&device.id)));
        let mut ini = Ini::default();
        ini.section("Match", |ini| {
            ini.set("PermanentMACAddress", &device.matches.mac);
            ini.set("Driver", &device.matches.driver);
            ini.set(
                "Name",
                device
                    .matches
                    .name
                    .as_ref()
                    .or((device.matches == Match::default()).then_some(&device.id)),
            );
        });
        ini.section("Link", |ini| {
            ini.set("RequiredForOnline", device.optional.then_some("no"));
            ini.set("MTUBytes", device.mtu);
            ini.set("MACAddress", &device.mac);
        });
        let uses_dhcp = device.dhcp4 || device.dhcp6;
        ini.section("Network", |ini| {
            ini.set("DHCP", uses_dhcp.then(|| families(device.dhcp4, device.dhcp6)));
            let (ipv4, ipv6) = device.link_local.unwrap_or((false, true));
            ini.set(
                "LinkLocalAddressing",
                [if master.is_some() { "no" } else { families(ipv4, ipv6) }],
            );
            ini.set("Address", &device.addresses);
            ini.set("IPv6AcceptRA", device.accept_ra.map(|accept| families(accept, accept)));
            ini.set("Gateway", &device.gateways);
            ini.set("DNS", &device.nameservers);
            ini.set("Domains", (!device.search.is_empty()).then(|| device.search.join(" ")));
            ini.set(
                "ConfigureWithoutCarrier",
                (!matches!(device.kind, Kind::Ethernet)).then_some("yes"),
            );
            if let Some(master) = master {
                ini.set(
                    if matches!(master.kind, Kind::Bond(_)) { "Bond" } else { "Bridge" },
                    [&master.id],
                );
                ini.set(
                    "PrimarySlave",
                    master
                        .group()
                        .filter(|group| group.primary.as_ref() == Some(&device.id))
                        .map(|_| true),
                );
            }
            ini.set("VLAN", self.vlans_on(&device.id).map(|vlan| &vlan.id));
        });
        for route in &device.routes {
            ini.section("Route", |ini| write_route(route, ini));
        }
        ini.section("DHCP", |ini| {
            ini.set("RouteMetric", uses_dhcp.then_some(100));
            ini.set("UseMTU", uses_dhcp.then_some(true));
        });
        ini.0
    }
}

fn write_route(route: &Route, ini: &mut Ini) {
    let implied_scope = (route.via.is_none() && route.kind.is_none()).then_some("link");
    ini.set("Destination", [route.to]);
    ini.set("Gateway", route.via);
    ini.set("PreferredSource", route.from);
    ini.set("Scope", route.scope.as_deref().or(implied_scope).filter(|scope| *scope != "global"));
    ini.set("Type", &route.kind);
    ini.set("GatewayOnLink", route.on_link.then_some(true));
    ini.set("Metric", route.metric);
    ini.set("Table", route.table);
    ini.set("MTUBytes", route.mtu);
}

fn netdev(device: &Device) -> Option<String> {
    let (kind, section) = match device.kind {
        Kind::Vlan { .. } => ("vlan", "VLAN"),
        Kind::Bond(_) => ("bond", "Bond"),
        Kind::Bridge(_) => ("bridge", "Bridge"),
        Kind::Ethernet | Kind::OtherVirtual => return None,
    };
    let mut ini = Ini::default();
    ini.section("NetDev", |ini| {
        ini.set("Name", [&device.id]);
        ini.set("MACAddress", &device.mac);
        ini.set("MTUBytes", device.mtu);
        ini.set("Kind", [kind]);
    });
    ini.section(section, |ini| {
        if let Kind::Vlan { id, .. } = device.kind {
            ini.set("Id", [id]);
        }
        if let Some(group) = device.group() {
            for (key, value) in &group.parameters {
                ini.set(key, [value]);
            }
        }
    });
    Some(ini.0)
}
