//! A NoCloud seed that carries a compiled config and the manifest's cloud-init data.

use crate::compiler::Seeded;
use crate::desired::Vm;
use crate::live::Live;
use crate::seed_name;
use crate::wire::{self, Properties, sshkeys};
use pilotlight_system::digest::sha256;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Clone, PartialEq, Serialize)]
pub struct Seed {
    /// Named by its content, so an unchanged config is no change.
    pub volume: String,
    /// What a guest reports that was provisioned from it. Without the agent there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    #[serde(skip)]
    pub files: Vec<(&'static str, Vec<u8>)>,
}

/// It depends on nothing that can be edited, so no edit provisions the guest again.
pub fn instance_id(vmid: u32) -> String {
    format!("pilotlight-pve-{vmid}")
}

impl Seed {
    pub fn new(vm: &Vm, storage: &str, built: &Seeded, live: &Live) -> Result<Self, String> {
        let keys = vm
            .declared("sshkeys")
            .or(live.get("sshkeys").filter(|_| vm.keeps_live_keys).map(str::to_owned));
        let meta_data = json!({
            "instance-id": instance_id(vm.vmid),
            "local-hostname": vm.hostname(),
            "public-keys": sshkeys::decode(&keys.unwrap_or_default()),
        });
        let mut files = vec![
            ("meta-data", format!("{meta_data:#}\n").into_bytes()),
            ("user-data", built.user_data.as_str().into()),
            ("vendor-data", Vec::new()),
        ];
        let interfaces = interfaces(vm, live)?;
        let is_known =
            interfaces.iter().all(|interface| interface.get("mac_address") != Some(&Value::Null));
        if let Some(text) = &built.network_config {
            files.push(("network-config", text.as_str().into()));
        } else if !interfaces.is_empty() {
            let network = json!({"version": 1, "config": interfaces});
            files.push(("network-config", format!("{network:#}\n").into_bytes()));
        }
        let digests: String = files.iter().map(|(_, content)| sha256(content)).collect();
        let digest =
            if is_known { sha256(digests.as_bytes()) } else { "(not yet known)".to_owned() };
        let volume = format!("{storage}:iso/{}", seed_name::file(vm.vmid, &digest));
        Ok(Self { volume, revision: built.revision.clone(), files })
    }
}

/// With none, cloud-init runs DHCP on the first NIC.
fn interfaces(vm: &Vm, live: &Live) -> Result<Vec<Value>, String> {
    let words = |key: &str| -> Vec<String> {
        vm.declared(key).unwrap_or_default().split_whitespace().map(str::to_owned).collect()
    };
    let dns = [("dns_nameservers", words("nameserver")), ("dns_search", words("searchdomain"))];
    let mut ipconfigs: Vec<(u8, String)> = vm
        .settings
        .keys()
        .filter_map(|key| wire::index(key, "ipconfig").zip(vm.declared(key)))
        .collect();
    if ipconfigs.is_empty() && dns.iter().any(|(_, words)| !words.is_empty()) {
        let first = live.config.keys().filter_map(|key| wire::index(key, "net")).min();
        ipconfigs.push((first.unwrap_or(0), "ip=dhcp".to_owned()));
    }
    let interface = |(index, ipconfig): (u8, String)| {
        let nic = live.properties(&format!("net{index}"));
        let nic =
            nic.ok_or_else(|| format!("it has no net{index} to configure; add one to `networks`"))?;
        let mut subnets = subnets(&Properties::parse("ipconfig", &ipconfig));
        for subnet in subnets.iter_mut().filter_map(Value::as_object_mut) {
            let given = dns.iter().filter(|(_, words)| !words.is_empty());
            subnet.extend(given.map(|(name, words)| ((*name).to_owned(), json!(words))));
        }
        Ok(json!({
            "type": "physical",
            "name": format!("eth{index}"),
            "mac_address": nic.get("macaddr").map(str::to_lowercase),
            "subnets": subnets,
        }))
    };
    ipconfigs.into_iter().map(interface).collect()
}

fn subnets(ipconfig: &Properties) -> Vec<Value> {
    let families = [("ip", "gw", "dhcp4", "static"), ("ip6", "gw6", "dhcp6", "static6")];
    let subnet = |(address, gateway, dhcp, fixed): (&str, &str, &str, &str)| {
        Some(match (ipconfig.get(address)?, ipconfig.get(gateway)) {
            ("dhcp", _) => json!({"type": dhcp}),
            ("auto", _) => json!({"type": "ipv6_slaac"}),
            (address, None) => json!({"type": fixed, "address": address}),
            (address, Some(gateway)) => {
                json!({"type": fixed, "address": address, "gateway": gateway})
            }
        })
    };
    families.into_iter().filter_map(subnet).collect()
}
