//! How Proxmox stores what is written to a VM's config.

use super::cluster::{Cluster, Config, Outcome};
use super::schema::is_drive;

pub const STORAGES: [(&str, &str); 6] = [
    ("fast", "images,rootdir"),
    ("slow", "images"),
    ("local", "iso,import,backup"),
    ("shared", "iso,import"),
    ("local-lvm", "images,rootdir"),
    ("vm_disks", "images"),
];

pub fn takes(storage: &str, content: &str) -> bool {
    STORAGES.iter().any(|(own, kinds)| *own == storage && kinds.contains(content))
}

pub fn volume(drive: &str) -> &str {
    drive.split(',').next().unwrap()
}

pub fn bytes(size: &str) -> u64 {
    let shift = "KMGT".find(size.chars().last().unwrap()).map_or(0, |index| 10 * (index + 1));
    size.trim_end_matches(char::is_alphabetic).parse::<u64>().unwrap() << shift
}

pub fn size(bytes: u64) -> String {
    if bytes.is_multiple_of(1 << 30) {
        format!("{}G", bytes >> 30)
    } else {
        format!("{}M", bytes >> 20)
    }
}

/// The first part, then the rest by name.
pub fn sorted(first: &str, mut rest: Vec<String>) -> String {
    rest.sort();
    rest.dedup();
    rest.iter().fold(first.to_owned(), |text, part| format!("{text},{part}"))
}

pub fn rest(value: &str, except: &str) -> Vec<String> {
    value.split(',').skip(1).filter(|part| !part.starts_with(except)).map(str::to_owned).collect()
}

impl Cluster {
    pub(super) fn fresh_mac(&mut self) -> String {
        let [.., high, low] = self.next_serial().to_be_bytes();
        format!("BC:24:11:AA:{high:02X}:{low:02X}")
    }

    pub(super) fn new_volume(&mut self, storage: &str, vmid: u32, is_cloud_init: bool) -> String {
        let name = if is_cloud_init {
            "cloudinit".to_owned()
        } else {
            format!("disk-{}", self.next_serial())
        };
        if storage == "fast" {
            format!("fast:vm-{vmid}-{name}")
        } else {
            format!("{storage}:{vmid}/vm-{vmid}-{name}.qcow2")
        }
    }

    pub(super) fn check_writable(&mut self, vmid: u32, digest: Option<&String>) -> Outcome {
        let vm = self.vm(vmid);
        if digest.is_some_and(|digest| *digest != vm.digest()) {
            return Err("checksum mismatch (file change by other user?)".to_owned());
        }
        vm.get("lock").map_or(Ok(()), |lock| Err(format!("VM is locked ({lock})")))
    }

    /// `None` deletes. Each key lands by itself.
    pub(super) fn write(&mut self, vmid: u32, key: &str, value: Option<&str>) -> Outcome {
        let stored = value.map(|value| self.stored(vmid, key, value)).transpose()?;
        let vm = self.vm(vmid);
        if value.is_none() && is_drive(key) && vm.get("protection") == Some("1") {
            return Err(format!("can't remove drive '{key}' - protection mode enabled"));
        }
        if matches!(key, "args" | "hookscript" | "affinity") {
            return Err(format!("only root can set '{key}' config"));
        }
        if key.starts_with("hostpci")
            && vm.get(key).into_iter().chain(value).any(|value| !value.contains("mapping="))
        {
            return Err(format!("only root can set '{key}' config for non-mapped devices"));
        }
        if vm.is_running
            && (matches!(key, "cores" | "memory")
                || (key.starts_with("scsi") && vm.get(key).is_some()))
        {
            vm.pending.push(key.to_owned());
        }
        if vm.is_running
            && key.starts_with("net")
            && vm.get(key).is_some_and(|old| Some(volume(old)) != stored.as_deref().map(volume))
        {
            vm.unplugged.push(key.to_owned());
        }
        let config = &mut vm.config;
        let old = match &stored {
            Some(value) => config.insert(key.to_owned(), value.clone()),
            None => config.remove(key),
        };
        if is_drive(key) {
            let is_replaced = |old: &&String| {
                !old.contains("media=cdrom") && Some(volume(old)) != stored.as_deref().map(volume)
            };
            config.extend(
                old.as_ref()
                    .filter(is_replaced)
                    .map(|old| ("unused0".to_owned(), volume(old).to_owned())),
            );
            amend_boot_order(config, key, stored.as_deref());
        }
        Ok(())
    }

    fn stored(&mut self, vmid: u32, key: &str, value: &str) -> Result<String, String> {
        Ok(match key {
            "description" => format!("{}\n", value.trim_end()),
            "tags" => {
                sorted("", value.to_lowercase().split([';', ',']).map(str::to_owned).collect())[1..]
                    .replace(',', ";")
            }
            "boot" => {
                let missing = value["order=".len()..]
                    .split(';')
                    .find(|slot| self.vm(vmid).get(slot).is_none());
                missing.map_or(Ok(value.to_owned()), |slot| {
                    Err(format!("invalid bootorder: device '{slot}' does not exist"))
                })?
            }
            _ if key.starts_with("net") => {
                let (model, mac) = volume(value).split_once('=').unwrap_or((volume(value), ""));
                let mac = if mac.is_empty() { self.fresh_mac() } else { mac.to_owned() };
                sorted(&format!("{model}={mac}"), rest(value, "-"))
            }
            _ if is_drive(key) => self.allocate(vmid, value)?,
            _ => value.to_owned(),
        })
    }

    fn allocate(&mut self, vmid: u32, drive: &str) -> Result<String, String> {
        let Some((storage, name)) = volume(drive).split_once(':') else {
            return Ok(drive.to_owned());
        };
        if !takes(storage, "") {
            return Err(format!("storage '{storage}' does not exist"));
        }
        if name == "cloudinit" {
            if let Some((slot, _)) = self
                .vm(vmid)
                .config
                .iter()
                .find(|(key, value)| is_drive(key) && value.contains("-cloudinit"))
            {
                return Err(format!(
                    "volume vm-{vmid}-cloudinit already exists, or is already attached at '{slot}'"
                ));
            }
            return Ok(self.new_volume(storage, vmid, true) + ",media=cdrom");
        }
        let source = drive.split(',').find_map(|part| part.strip_prefix("import-from="));
        if source.is_some_and(|source| source.contains(":iso/")) {
            return Err("has wrong type 'iso' - needs to be 'images' or 'import'".to_owned());
        }
        let needed = source.or(name.starts_with("iso/").then_some(volume(drive)));
        if let Some(missing) = needed.filter(|file| !self.holds(&self.vms[&vmid].node, file)) {
            return Err(format!("volume '{missing}' does not exist"));
        }
        let (file, mut options) = (volume(drive).to_owned(), rest(drive, "import-from="));
        let Ok(gibibytes) = name.parse::<f64>() else {
            if needed.is_some() && !drive.contains("size=") {
                options.push("size=366K".to_owned());
            }
            return Ok(sorted(&file, options));
        };
        let wanted =
            if source.is_some() { 3 << 30 } else { (gibibytes * f64::from(1 << 30)) as u64 };
        options.push(format!("size={}", size(wanted.next_multiple_of(4 << 20))));
        Ok(sorted(&self.new_volume(storage, vmid, false), options))
    }
}

/// A deleted drive leaves the order, and a new CD-ROM joins it.
fn amend_boot_order(config: &mut Config, slot: &str, drive: Option<&str>) {
    let Some(boot) = config.get_mut("boot") else { return };
    let mut order: Vec<&str> = boot["order=".len()..].split(';').collect();
    match drive {
        None => order.retain(|own| *own != slot),
        Some(drive)
            if drive.contains("media=cdrom")
                && !drive.contains("cloudinit")
                && !order.contains(&slot) =>
        {
            order.push(slot)
        }
        Some(_) => {}
    }
    *boot = format!("order={}", order.join(";"));
}
