//! One live VM as a manifest, and what that leaves out.

use super::keys::Known;
use crate::api::Listed;
use crate::desired::Role;
use crate::live::{Drive, DriveKind, Live};
use crate::manifest::API_VERSION;
use crate::wire::{self, OWNERSHIP_TAG, Properties, size, sshkeys};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::net::IpAddr;

/// Proxmox makes these itself.
const GENERATED: &[&str] = &["lock", "meta", "parent", "smbios1", "template", "vmgenid"];
/// Plain settings that have no field, and that a token may write.
const EXTRA: &[&str] =
    &["balloon", "citype", "cpulimit", "cpuunits", "kvm", "localtime", "ostype", "scsihw", "vcpus"];

pub struct Description {
    pub manifest: Value,
    pub gaps: Vec<String>,
}

/// Each key is taken once. What is left at the end is the gap.
struct Reader {
    left: BTreeMap<String, String>,
    gaps: Vec<String>,
}

pub fn describe(name: &str, guest: &Listed, live: &Live, known: &Known<'_>) -> Description {
    let mut reader = Reader { left: live.config.clone(), gaps: Vec::new() };
    reader.left.retain(|key, _| !GENERATED.contains(&key.as_str()));
    for key in ["memory", "cpu", "cores"] {
        reader
            .left
            .entry(key.to_owned())
            .or_insert_with(|| wire::default_value(key, guest.vmid).unwrap_or_default());
    }
    let role = if live.is_template() { Role::Template } else { Role::Stopped };
    let tags = reader.take("tags").unwrap_or_default();
    let disks = reader.disks(live);
    let spec = json!({
        "node": guest.node,
        "vmid": guest.vmid,
        "pool": Some(&guest.pool).filter(|pool| !pool.is_empty()),
        "state": if live.is_running { "started" } else { "stopped" },
        "pve-name": reader.take("name").filter(|own| own != name),
        "pve-description": reader.take("description").as_deref().map(str::trim),
        "tags": Vec::from_iter(wire::tags(&tags).filter(|tag| *tag != OWNERSHIP_TAG)),
        "memory": number(reader.part("memory", "current").as_deref()).as_u64().map(|mib| size::for_people(mib.saturating_mul(size::MIB))),
        "cpu": {"type": reader.part("cpu", "cputype"), "cores": number(reader.take("cores").as_deref())},
        "disks": disks,
        "networks": reader.each("net", nic),
        "hardware": reader.hardware(live),
        "options": reader.options(),
        "cloud-init-data": reader.data(known),
        "extra": Value::from_iter(EXTRA.iter().map(|key| (*key, reader.take(key)))),
    });
    let mut manifest = json!({"apiVersion": API_VERSION, "kind": role.kind().name(), "metadata": {"name": name}, "spec": spec});
    prune(&mut manifest);
    Description { manifest, gaps: reader.finish(live) }
}

impl Reader {
    fn take(&mut self, key: &str) -> Option<String> {
        self.left.remove(key)
    }

    /// Leaves the key for the gap report unless `read` understands it.
    fn take_with<T>(&mut self, key: &str, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let value = read(self.left.get(key)?)?;
        self.take(key).and(Some(value))
    }

    fn part(&mut self, key: &str, name: &str) -> Option<String> {
        self.take_with(key, |text| Properties::parse(key, text).get(name).map(str::to_owned))
    }

    fn switch(&mut self, key: &str) -> Option<bool> {
        switch(self.take(key).as_deref())
    }

    fn each(&mut self, family: &str, read: fn(u8, &Properties) -> Option<Value>) -> Vec<Value> {
        let entry = |index: u8| {
            let key = format!("{family}{index}");
            self.take_with(&key, |text| read(index, &Properties::parse(&key, text)))
        };
        (0..32).filter_map(entry).collect()
    }

    fn words(&mut self, key: &str, is_valid: fn(&str) -> bool) -> Option<Vec<String>> {
        self.take_with(key, |text| {
            text.split_whitespace().map(|word| is_valid(word).then(|| word.to_owned())).collect()
        })
    }

    fn disks(&mut self, live: &Live) -> Vec<Value> {
        let is_plain = |drive: &Drive| {
            drive.kind == DriveKind::Disk
                && wire::is_disk_slot(&drive.slot)
                && wire::is_identifier(&drive.storage)
        };
        let disk = |drive: Drive| {
            let size = size::for_people(drive.bytes().filter(|bytes| *bytes >= size::MIB)?);
            self.take(&drive.slot);
            let option = |name: &str| drive.properties.get(name);
            Some(json!({
                "interface": drive.slot, "storage": drive.storage, "size": size, "controller": self.take("scsihw"),
                "iothread": switch(option("iothread")), "ssd": switch(option("ssd")),
                "discard": option("discard"), "aio": option("aio"),
            }))
        };
        live.drives().filter(is_plain).filter_map(disk).collect()
    }

    fn hardware(&mut self, live: &Live) -> Value {
        let drive = live.cloud_init_drive();
        let efi = live.drive("efidisk0").filter(|drive| wire::is_identifier(&drive.storage));
        for described in drive.iter().chain(&efi) {
            self.take(&described.slot);
        }
        let family = |text: &str| {
            let machine = Properties::parse("machine", text).get("type")?.to_owned();
            if machine.contains("q35") {
                Some("q35")
            } else {
                machine.starts_with("pc").then_some("i440fx")
            }
        };
        let cloud_init = drive.map(|drive| {
            let slot = Some(&drive.slot).filter(|slot| !slot.starts_with("ide"));
            json!({"enabled": true, "storage": drive.storage, "slot": slot})
        });
        json!({
            "machine": self.take_with("machine", family),
            "bios": self.take("bios"),
            "display": self.take("vga"),
            "serial0": self.take("serial0"),
            "sockets": number(self.take("sockets").as_deref()),
            "numa": self.switch("numa"),
            "efi-disk": efi.map(|drive| json!({"storage": drive.storage, "template": drive.properties.get("efitype")})),
            "cloud-init": cloud_init,
            "pci-devices": self.each("hostpci", pci_device),
        })
    }

    fn options(&mut self) -> Value {
        let order = |text: &str| {
            Some(Vec::from_iter(text.strip_prefix("order=")?.split(';').map(str::to_owned)))
        };
        json!({
            "onboot": self.switch("onboot"),
            "protection": self.switch("protection"),
            "acpi": self.switch("acpi"),
            "tablet": self.switch("tablet"),
            "agent": switch(self.part("agent", "enabled").as_deref()),
            "startup": self.take("startup"),
            "hotplug": self.take("hotplug").map(|list| Vec::from_iter(list.split(',').map(str::to_owned))),
            "boot-order": self.take_with("boot", |text| order(text).filter(|order| order.iter().all(|slot| wire::is_identifier(slot)))),
        })
    }

    fn data(&mut self, known: &Known<'_>) -> Value {
        let lines = sshkeys::decode(&self.take("sshkeys").unwrap_or_default());
        let refs = known.refs(&lines);
        if refs.is_none() {
            self.gaps.push("sshkeys: not every key is in a secrets file, so `\"*\"` leaves them all to Proxmox".to_owned());
        }
        json!({
            "ci-user": self.take_with("ciuser", |name| wire::is_user_name(name).then(|| name.to_owned())),
            "ssh-keys": refs.is_none().then_some(["*"]),
            "ssh-key-refs": refs,
            "nameservers": self.words("nameserver", |word| word.parse::<IpAddr>().is_ok()),
            "search-domains": self.words("searchdomain", wire::is_dns_name),
            "ipconfigs": self.each("ipconfig", ipconfig),
        })
    }

    fn finish(mut self, live: &Live) -> Vec<String> {
        let mut others: Vec<&str> = Vec::new();
        for key in self.left.keys() {
            let reason = match (key.as_str(), live.drive(key).map(|drive| drive.kind)) {
                ("cipassword", _) => {
                    "Proxmox masks it; to own it, add it to the secrets file and set `ci-password-ref`"
                }
                ("cicustom" | "ciupgrade", _) => "it stays Proxmox's own",
                (_, Some(DriveKind::Seed(_))) => {
                    "a seed cannot be turned back into its `spec.config`"
                }
                _ => {
                    others.push(key);
                    continue;
                }
            };
            self.gaps.push(format!("{key}: {reason}"));
        }
        if !others.is_empty() {
            self.gaps.push(format!("{}: not in the manifest, and left alone", others.join(", ")));
        }
        self.gaps
    }
}

fn nic(index: u8, nic: &Properties) -> Option<Value> {
    Some(json!({
        "slot": format!("net{index}"),
        "model": nic.get("model").filter(|model| wire::NIC_MODELS.contains(model))?,
        "bridge": nic.get("bridge")?,
        "mac": nic.get("macaddr"),
        "vlan": number(nic.get("tag")),
        "rate-limit": number(nic.get("rate")),
        "firewall": switch(nic.get("firewall")),
    }))
}

fn pci_device(index: u8, device: &Properties) -> Option<Value> {
    let (address, mapping) =
        (device.get("host").filter(|host| !host.contains(';')), device.get("mapping"));
    address.or(mapping)?;
    Some(
        json!({"slot": format!("hostpci{index}"), "device": address, "mapping": mapping, "pcie": switch(device.get("pcie"))}),
    )
}

fn ipconfig(index: u8, config: &Properties) -> Option<Value> {
    config.get("ip").or(config.get("ip6"))?;
    Some(json!({
        "nic": index, "ip": config.get("ip"), "gateway": config.get("gw"),
        "ip6": config.get("ip6"), "gateway6": config.get("gw6"),
    }))
}

fn switch(text: Option<&str>) -> Option<bool> {
    text.map(|text| wire::canonical(text) == "1")
}

fn number(text: Option<&str>) -> Value {
    text.map_or(Value::Null, |text| text.parse::<u64>().map_or(text.into(), Value::from))
}

/// Removes what is empty, since that means "not owned" anyway.
fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(fields) => fields.retain(|_, field| {
            prune(field);
            ![Value::Null, json!([]), json!({}), json!("")].contains(field)
        }),
        _ => {}
    }
}
