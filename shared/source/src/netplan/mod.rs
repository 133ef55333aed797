//! Netplan's YAML: what it declares, and the same as systemd-networkd files.

mod networkd;
mod read;
mod section;

pub use networkd::file_stem;

use crate::location::Location;
use ipnet::IpNet;
use std::net::IpAddr;

#[derive(Debug, Default)]
pub struct Network {
    pub devices: Vec<Device>,
    /// What is invalid, or has no translation here. Real netplan may well take it.
    pub untranslatable: Vec<Problem>,
}

#[derive(Debug)]
pub struct Problem {
    pub at: Location,
    pub message: String,
}

#[derive(Debug, Default)]
pub struct Device {
    pub id: String,
    pub kind: Kind,
    /// Which physical links it stands for. Without any of these, the one named `id`.
    pub matches: Match,
    pub new_name: Option<String>,
    /// It may be absent, or is not brought up at boot.
    pub optional: bool,
    pub mtu: Option<u32>,
    pub mac: Option<String>,
    pub dhcp4: bool,
    pub dhcp6: bool,
    pub accept_ra: Option<bool>,
    /// IPv4 and IPv6, if `link-local` is given.
    pub link_local: Option<(bool, bool)>,
    pub addresses: Vec<IpNet>,
    pub gateways: Vec<IpAddr>,
    pub routes: Vec<Route>,
    pub nameservers: Vec<IpAddr>,
    pub search: Vec<String>,
}

#[derive(Debug, Default)]
pub enum Kind {
    #[default]
    Ethernet,
    Vlan {
        id: u16,
        link: String,
    },
    Bond(Group),
    Bridge(Group),
    /// A tunnel, VRF or the like, which is a link named by its id.
    OtherVirtual,
}

#[derive(Debug, Default)]
pub struct Group {
    pub members: Vec<String>,
    pub primary: Option<String>,
    /// As networkd's settings.
    pub parameters: Vec<(&'static str, String)>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Match {
    /// A glob.
    pub name: Option<String>,
    pub mac: Option<String>,
    pub driver: Option<String>,
}

#[derive(Debug)]
pub struct Route {
    pub to: IpNet,
    pub via: Option<IpAddr>,
    pub from: Option<IpAddr>,
    pub on_link: bool,
    pub metric: Option<u32>,
    pub table: Option<u32>,
    pub mtu: Option<u32>,
    pub scope: Option<String>,
    /// `None` for an ordinary route.
    pub kind: Option<String>,
}

impl Device {
    pub fn group(&self) -> Option<&Group> {
        if let Kind::Bond(group) | Kind::Bridge(group) = &self.kind { Some(group) } else { None }
    }
}

impl Network {
    pub fn device(&self, id: &str) -> Option<&Device> {
        self.devices.iter().find(|device| device.id == id)
    }

    /// The VLANs on the link with this id.
    pub fn vlans_on<'a>(&'a self, parent: &'a str) -> impl Iterator<Item = &'a Device> {
        self.devices
            .iter()
            .filter(move |device| matches!(&device.kind, Kind::Vlan { link, .. } if link == parent))
    }

    /// The links that carry VLANs and that no file defines.
    pub fn undefined_parents(&self) -> std::collections::BTreeSet<&str> {
        let parents = self.devices.iter().filter_map(|device| {
            if let Kind::Vlan { link, .. } = &device.kind { Some(link.as_str()) } else { None }
        });
        parents.filter(|parent| self.device(parent).is_none()).collect()
    }
}
