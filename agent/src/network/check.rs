//! Compares the network as it is with what was declared, and with what it was. Each function
//! returns what is wrong, in words.

use super::snapshot::{Address, Link, MAIN_TABLE, Snapshot};
use ipnet::IpNet;
use pilotlight_protocol::prefix;
use pilotlight_source::netplan::{Device, Kind, Match, Network};
use std::net::IpAddr;

/// An entry of `routes`, or the default route that a gateway stands for.
struct DeclaredRoute {
    to: IpNet,
    via: Option<IpAddr>,
    metric: Option<u32>,
    table: Option<u32>,
}

/// The links that a definition stands for.
pub fn links_of<'a>(device: &Device, now: &'a Snapshot) -> Vec<&'a Link> {
    let Match { name, mac, driver } = &device.matches;
    let has_driver = |link: &Link, pattern: &str| {
        let driver = std::fs::read_link(format!("/sys/class/net/{}/device/driver", link.name))
            .unwrap_or_default();
        glob_match::glob_match(pattern, &driver.file_name().unwrap_or_default().to_string_lossy())
    };
    let matches = |link: &&Link| match &device.new_name {
        Some(new_name) => link.name == *new_name,
        None if device.matches == Match::default() => link.name == device.id,
        // A glob such as en* also fits the VLANs on that link, which have files of their own.
        None => {
            link.vlan_id.is_none()
                && name.as_ref().is_none_or(|pattern| glob_match::glob_match(pattern, &link.name))
                && mac.as_ref().is_none_or(|mac| {
                    mac.eq_ignore_ascii_case(if link.permanent_mac.is_empty() {
                        &link.mac
                    } else {
                        &link.permanent_mac
                    })
                })
                && driver.as_ref().is_none_or(|pattern| has_driver(link, pattern))
        }
    };
    now.links.iter().filter(matches).collect()
}

pub fn declared(device: &Device, network: &Network, now: &Snapshot) -> Vec<String> {
    let id = &device.id;
    let links = links_of(device, now);
    if device.optional && links.iter().all(|link| !link.up || link.addresses.is_empty()) {
        return Vec::new();
    }
    let Some(link) = links.first() else { return vec![format!("the link {id} does not exist")] };
    let named = |id: &str| {
        network
            .device(id)
            .map_or_else(|| Vec::from_iter(now.link(id)), |device| links_of(device, now))
    };

    let mut problems = Vec::new();
    if !link.up {
        problems.push(format!("{id} is down"));
    }
    if let Some(mtu) = device.mtu
        && mtu != link.mtu
    {
        problems.push(format!("{id} has MTU {}, not {mtu}", link.mtu));
    }
    if let Kind::Vlan { id: vlan_id, link: parent } = &device.kind
        && (link.vlan_id != Some(*vlan_id)
            || named(parent).iter().all(|parent| link.parent != Some(parent.index)))
    {
        problems.push(format!("{id} is not VLAN {vlan_id} on {parent}"));
    }
    for member in device.group().iter().flat_map(|group| &group.members) {
        let is_optional = network.device(member).is_some_and(|member| member.optional);
        if !is_optional && named(member).iter().all(|member| member.master != Some(link.index)) {
            problems.push(format!("{member} is no member of {id}"));
        }
    }
    let missing = device
        .addresses
        .iter()
        .filter(|prefix| links.iter().all(|link| !link.has_address(**prefix)));
    problems.extend(missing.map(|prefix| format!("{id} lacks the address {prefix}")));

    if lacks_a_lease(device, &links) {
        problems.push(format!("{id} has no DHCP lease"));
    }

    let routes = device.routes.iter().map(|route| DeclaredRoute {
        to: route.to,
        via: route.via,
        metric: route.metric,
        table: route.table,
    });
    let gateways = device.gateways.iter().map(|gateway| DeclaredRoute {
        to: prefix::everything_like(*gateway),
        via: Some(*gateway),
        metric: None,
        table: None,
    });
    for DeclaredRoute { to, via, metric, table } in routes.chain(gateways) {
        let via = via.filter(|via: &IpAddr| !via.is_unspecified());
        let exists = now.routes.iter().any(|route| {
            (route.to, route.via) == (to.trunc(), via)
                && metric.is_none_or(|metric| metric == 0 || route.metric == Some(metric))
                // A VRF's routes go to its own table.
                && table.map_or(route.table == MAIN_TABLE || link.master.is_some(), |table| route.table == table)
        });
        if !exists {
            problems.push(format!("{id} lacks the route to {to}"));
        }
    }
    problems
}

/// Many networks serve one family alone, so a link that asks for both is content with either.
fn lacks_a_lease(device: &Device, links: &[&Link]) -> bool {
    let is_leased = |address: &Address| match address.prefix.addr() {
        _ if device.addresses.contains(&address.prefix) => false,
        IpAddr::V4(address) => device.dhcp4 && !address.is_link_local(),
        IpAddr::V6(address) => device.dhcp6 && !address.is_unicast_link_local(),
    };
    // A member of a bond or a bridge gets no address of its own.
    let has_lease = |link: &&Link| link.master.is_some() || link.addresses.iter().any(is_leased);
    (device.dhcp4 || device.dhcp6) && !device.optional && !links.iter().any(has_lease)
}

pub fn default_routes(before: &Snapshot, now: &Snapshot) -> Vec<String> {
    let lost = [(true, "IPv4"), (false, "IPv6")]
        .into_iter()
        .filter(|(ipv4, _)| before.has_default_route(*ipv4) && !now.has_default_route(*ipv4));
    lost.map(|(_, family)| format!("the {family} default route is gone")).collect()
}

/// The link must still have its addresses and routes.
pub fn kept(was: &Link, before: &Snapshot, now: &Snapshot) -> Vec<String> {
    let name = &was.name;
    let addresses = was.addresses.iter().filter(|address| {
        address.is_lasting && now.link(name).is_none_or(|link| !link.has_address(address.prefix))
    });
    let routes = before.routes.iter().filter(|route| {
        route.link == Some(was.index) && !route.is_automatic && !now.has_route(route)
    });
    let addresses = addresses.map(|address| format!("{name} lost the address {}", address.prefix));
    addresses.chain(routes.map(|route| format!("{name} lost the route to {}", route.to))).collect()
}
