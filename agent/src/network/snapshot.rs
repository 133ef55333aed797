//! The kernel's links, addresses and routes, read through rtnetlink.

use crate::error::{Error, IoContext};
use futures_util::TryStreamExt;
use ipnet::IpNet;
use netlink_packet_route::AddressFamily;
use netlink_packet_route::address::{
    AddressAttribute, AddressHeaderFlags, AddressMessage, AddressScope,
};
use netlink_packet_route::link::{
    InfoData, InfoVlan, LinkAttribute, LinkFlags, LinkInfo, LinkMessage,
};
use netlink_packet_route::route::{
    RouteAddress, RouteAttribute, RouteMessage, RouteProtocol, RouteType,
};
use pilotlight_protocol::prefix;
use rtnetlink::RouteMessageBuilder;
use serde::{Deserialize, Serialize};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub const MAIN_TABLE: u32 = 254;
const LOCAL_TABLE: u32 = 255;

#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub links: Vec<Link>,
    pub routes: Vec<Route>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Link {
    pub index: u32,
    pub name: String,
    pub mac: String,
    pub permanent_mac: String,
    pub mtu: u32,
    pub up: bool,
    pub vlan_id: Option<u16>,
    /// The index of the link that a VLAN is on.
    pub parent: Option<u32>,
    /// The index of its bond or bridge.
    pub master: Option<u32>,
    pub addresses: Vec<Address>,
}

#[derive(Serialize, Deserialize)]
pub struct Address {
    #[serde(with = "prefix")]
    pub prefix: IpNet,
    /// Not link-local, and not one that IPv6 picks anew each time.
    pub is_lasting: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Route {
    #[serde(with = "prefix")]
    pub to: IpNet,
    pub via: Option<IpAddr>,
    pub link: Option<u32>,
    pub metric: Option<u32>,
    pub table: u32,
    /// It leads somewhere, unlike a blackhole.
    pub is_unicast: bool,
    /// It comes and goes with an address or a router's advertisement.
    pub is_automatic: bool,
}

impl Snapshot {
    pub fn take() -> Result<Self, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
        runtime
            .and_then(|runtime| runtime.block_on(Self::read()))
            .context("read", "the network's state")
    }

    async fn read() -> io::Result<Self> {
        let (connection, handle, _) = rtnetlink::new_connection()?;
        tokio::spawn(connection);
        let mut links: Vec<Link> = handle
            .link()
            .get()
            .execute()
            .map_ok(link)
            .try_collect()
            .await
            .map_err(io::Error::other)?;
        let addresses: Vec<_> =
            handle.address().get().execute().try_collect().await.map_err(io::Error::other)?;
        for link in &mut links {
            link.addresses = addresses
                .iter()
                .filter(|message| message.header.index == link.index)
                .filter_map(address)
                .collect();
        }
        let mut routes = Vec::new();
        for family in [
            RouteMessageBuilder::<Ipv4Addr>::new().build(),
            RouteMessageBuilder::<Ipv6Addr>::new().build(),
        ] {
            let mut messages = handle.route().get(family).execute();
            while let Some(message) = messages.try_next().await.map_err(io::Error::other)? {
                routes.extend(
                    next_hops(&message).into_iter().filter(|route| route.table != LOCAL_TABLE),
                );
            }
        }
        Ok(Self { links, routes })
    }

    pub fn link(&self, name: &str) -> Option<&Link> {
        self.links.iter().find(|link| link.name == name)
    }

    pub fn has_default_route(&self, ipv4: bool) -> bool {
        self.routes.iter().any(|route| {
            route.to.prefix_len() == 0
                && route.is_unicast
                && route.table == MAIN_TABLE
                && route.to.addr().is_ipv4() == ipv4
        })
    }

    pub fn has_route(&self, other: &Route) -> bool {
        self.routes.iter().any(|route| {
            (route.to, route.via, route.link, route.table)
                == (other.to, other.via, other.link, other.table)
        })
    }
}

impl Link {
    pub fn has_address(&self, prefix: IpNet) -> bool {
        self.addresses.iter().any(|address| address.prefix == prefix)
    }
}

fn link(message: LinkMessage) -> Link {
    let mac = |bytes: Vec<u8>| {
        bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":")
    };
    let mut link = Link {
        index: message.header.index,
        up: message.header.flags.contains(LinkFlags::Up),
        ..Link::default()
    };
    for attribute in message.attributes {
        match attribute {
            LinkAttribute::IfName(name) => link.name = name,
            LinkAttribute::Address(bytes) => link.mac = mac(bytes),
            LinkAttribute::PermAddress(bytes) => link.permanent_mac = mac(bytes),
            LinkAttribute::Mtu(mtu) => link.mtu = mtu,
            LinkAttribute::Link(index) => link.parent = Some(index),
            LinkAttribute::Controller(index) => link.master = Some(index),
            LinkAttribute::LinkInfo(infos) => {
                let vlan = infos.into_iter().filter_map(|info| {
                    if let LinkInfo::Data(InfoData::Vlan(vlan)) = info { Some(vlan) } else { None }
                });
                link.vlan_id = vlan
                    .flatten()
                    .find_map(|info| if let InfoVlan::Id(id) = info { Some(id) } else { None });
            }
            _ => {}
        }
    }
    link
}

fn address(message: &AddressMessage) -> Option<Address> {
    // On a point-to-point link, `Address` is the other end's.
    let local = message.attributes.iter().find_map(|attribute| {
        if let AddressAttribute::Local(address) = attribute { Some(*address) } else { None }
    });
    let any = || {
        message.attributes.iter().find_map(|attribute| {
            if let AddressAttribute::Address(address) = attribute { Some(*address) } else { None }
        })
    };
    let (address, header) = (local.or_else(any)?, &message.header);
    let is_lasting = header.scope == AddressScope::Universe
        && (address.is_ipv4() || header.flags.contains(AddressHeaderFlags::Permanent));
    Some(Address { prefix: IpNet::new(address, header.prefix_len).ok()?, is_lasting })
}

/// One route for each of its gateways.
fn next_hops(message: &RouteMessage) -> Vec<Route> {
    let header = &message.header;
    let unspecified: IpAddr = match header.address_family {
        AddressFamily::Inet => Ipv4Addr::UNSPECIFIED.into(),
        AddressFamily::Inet6 => Ipv6Addr::UNSPECIFIED.into(),
        _ => return Vec::new(),
    };
    let Ok(to) = IpNet::new(unspecified, header.destination_prefix_length) else {
        return Vec::new();
    };
    let mut route = Route {
        to,
        via: None,
        link: None,
        metric: None,
        table: header.table.into(),
        is_unicast: header.kind == RouteType::Unicast,
        is_automatic: matches!(header.protocol, RouteProtocol::Kernel | RouteProtocol::Ra),
    };
    for attribute in &message.attributes {
        read_attribute(attribute, &mut route);
    }
    let hops = message.attributes.iter().find_map(|attribute| {
        if let RouteAttribute::MultiPath(hops) = attribute { Some(hops) } else { None }
    });
    let Some(hops) = hops else { return vec![route] };
    let with_hop = |hop: &netlink_packet_route::route::RouteNextHop| {
        let mut route = Route { link: Some(hop.interface_index), ..route.clone() };
        for attribute in &hop.attributes {
            read_attribute(attribute, &mut route);
        }
        route
    };
    hops.iter().map(with_hop).collect()
}

fn read_attribute(attribute: &RouteAttribute, route: &mut Route) {
    let ip = |address: &RouteAddress| match address {
        RouteAddress::Inet(address) => Some(IpAddr::from(*address)),
        RouteAddress::Inet6(address) => Some(IpAddr::from(*address)),
        _ => None,
    };
    match attribute {
        RouteAttribute::Destination(address) => {
            if let Some(address) = ip(address)
                && let Ok(to) = IpNet::new(address, route.to.prefix_len())
            {
                route.to = to;
            }
        }
        RouteAttribute::Gateway(address) => route.via = ip(address),
        RouteAttribute::Oif(index) => route.link = Some(*index),
        RouteAttribute::Priority(metric) => route.metric = Some(*metric),
        RouteAttribute::Table(table) => route.table = *table,
        _ => {}
    }
}
