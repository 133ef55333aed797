//! `disks`, `networks` and `hardware`.

use super::References;
use super::section::Section;
use crate::desired::{Disk, Kind, Reference, Setting, Source, Vm};
use crate::wire::{self, Properties, size};
use pilotlight_source::diagnostic::Code;

pub fn read(spec: &Section<'_>, vm: &mut Vm, references: &References<'_>) {
    for (index, entry) in spec.children("disks").iter().enumerate() {
        disk(entry, index, vm, references);
    }
    for (index, entry) in spec.children("networks").iter().enumerate() {
        nic(entry, index, vm);
    }
    let hardware = spec.child("hardware");
    let family = hardware.choice("machine", &["i440fx", "q35"]);
    vm.own(
        "machine",
        family.map(|family| Setting::Machine(if family == "q35" { family } else { "pc" })),
    );
    vm.own(
        "bios",
        hardware.choice("bios", &["seabios", "ovmf"]).map(|name| Setting::Text(name.to_owned())),
    );
    vm.own("vga", hardware.text("display").map(|text| Setting::Whole(text.to_owned())));
    vm.own("serial0", hardware.text("serial0").map(|text| Setting::Text(text.to_owned())));
    vm.own(
        "sockets",
        hardware.number("sockets", 1..=256).map(|count| Setting::Text(count.to_string())),
    );
    vm.own("numa", hardware.switch("numa").map(Setting::Text));
    efi_disk(&hardware.child("efi-disk"), vm);
    for entry in &hardware.children("pci-devices") {
        pci_device(entry, vm);
    }

    let cdrom = hardware.child("cdrom");
    cdrom.choice("media", &["cdrom"]);
    vm.cdrom = match cdrom.text("iso") {
        Some("none") => Some("none".to_owned()),
        _ => volume(&cdrom, "iso", Kind::Iso, references),
    };
    let drive = hardware.child("cloud-init");
    // Proxmox always allocates 4 MiB.
    drive.checked("size", |text| size::parse(text).is_some(), "4MiB");
    let storage = drive.identifier("storage");
    drive.get("slot");
    if !drive.is_empty() {
        drive.require(&["enabled"]);
    }
    if drive.flag("enabled") == Some(true) {
        drive.require(&["storage"]);
        cloud_init_slot(&drive, vm);
        if vm.cloud_init_slot.is_none() && vm.disks.contains_key("ide2") {
            drive.refuse("enabled", "needs ide2, which a disk takes", "give the disk another slot");
        }
        vm.source = Source::Drive { storage: storage.unwrap_or_default() };
    }
}

pub fn cloud_init_slot(section: &Section<'_>, vm: &mut Vm) {
    // A virtio slot takes no CD-ROM.
    let is_valid = |slot: &str| wire::is_disk_slot(slot) && !slot.starts_with("virtio");
    vm.cloud_init_slot = section.checked("slot", is_valid, "ide2, sata1 or scsi1");
    if vm.cloud_init_slot.as_ref().is_some_and(|slot| vm.disks.contains_key(slot)) {
        section.refuse("slot", "is taken by a disk", "choose another");
    }
}

/// The field names a manifest of this kind, or a volume.
fn volume(
    section: &Section<'_>,
    field: &'static str,
    kind: Kind,
    references: &References<'_>,
) -> Option<String> {
    let name = section.text(field)?;
    let volume = references.volumes.get(&Reference { kind, name: name.to_owned() });
    let (volume, kind) = (volume.map_or(name, String::as_str), kind.name());
    let is_valid = volume.split_once(':').is_some_and(|(storage, path)| {
        wire::is_identifier(storage) && path.contains('/') && !path.contains([',', '='])
    });
    if !is_valid {
        let fix = format!("pass the {kind} manifest too, or name a volume as STORAGE:CONTENT/FILE");
        section.refuse_as(Code::BadRef, section.at(field), field, &format!("names no {kind}"), fix);
    }
    Some(volume.to_owned())
}

fn given<const N: usize>(
    options: [(&'static str, Option<String>); N],
) -> Vec<(&'static str, String)> {
    options.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn disk(entry: &Section<'_>, index: usize, vm: &mut Vm, references: &References<'_>) {
    let image = volume(entry, "image", Kind::DiskImage, references);
    entry.require(if image.is_some() { &["storage"] } else { &["storage", "size"] });
    let bytes = entry.bytes("size");
    let allocation = match &image {
        Some(image) => format!("0,import-from={image}"),
        None => (bytes.unwrap_or_default().div_ceil(size::MIB) as f64 / 1024.0).to_string(),
    };
    let word = |name: &'static str, choices: &[&'static str]| {
        entry.choice(name, choices).map(str::to_owned)
    };
    let options = given([
        ("aio", word("aio", &["native", "threads", "io_uring"])),
        ("discard", word("discard", &["ignore", "on"])),
        ("iothread", entry.switch("iothread")),
        ("ssd", entry.switch("ssd")),
    ]);
    let controller = entry.identifier("controller").filter(|_| !vm.settings.contains_key("scsihw"));
    vm.own("scsihw", controller.map(Setting::Text));
    let slot =
        entry.checked("interface", wire::is_disk_slot, "scsi0").unwrap_or(format!("scsi{index}"));
    if slot.starts_with("virtio") && entry.get("ssd").is_some() {
        entry.refuse("ssd", "is not for a virtio disk", "remove it, or use a scsi slot");
    }
    let storage = entry.identifier("storage").unwrap_or_default();
    if vm.disks.insert(slot.clone(), Disk { storage, allocation, image, bytes, options }).is_some()
    {
        entry.refuse("interface", &format!("gives {slot} a second disk"), "give each its own slot");
    }
}

fn efi_disk(section: &Section<'_>, vm: &mut Vm) {
    // Proxmox sizes it by its type.
    section.checked("size", |text| size::parse(text).is_some(), "4MiB");
    let keys = section.choice("secure-boot", &["enabled", "disabled"]);
    let at_creation = given([
        ("efitype", section.choice("template", &["2m", "4m"]).map(str::to_owned)),
        ("pre-enrolled-keys", keys.map(|keys| u8::from(keys == "enabled").to_string())),
    ]);
    if !section.is_empty() {
        section.require(&["storage"]);
    }
    if let Some(storage) = section.identifier("storage") {
        let disk = Disk {
            storage,
            allocation: "1".to_owned(),
            image: None,
            bytes: None,
            options: at_creation,
        };
        vm.disks.insert("efidisk0".to_owned(), disk);
    }
}

/// `STORAGE:GIB` with any options. It is written only into an empty slot.
pub fn new_volume(key: &str, text: &str) -> Option<Disk> {
    let properties = Properties::parse(key, text);
    properties.get("file")?.split_once(':')?.1.parse::<f64>().ok()?;
    let (storage, allocation) =
        text.split_once(':').filter(|(storage, _)| wire::is_identifier(storage))?;
    let (storage, allocation) = (storage.to_owned(), allocation.to_owned());
    Some(Disk { storage, allocation, image: None, bytes: None, options: Vec::new() })
}

fn nic(entry: &Section<'_>, index: usize, vm: &mut Vm) {
    entry.require(&["bridge"]);
    let is_mac = |text: &str| {
        text.len() == 17
            && text
                .split(':')
                .all(|pair| pair.len() == 2 && pair.chars().all(|c| c.is_ascii_hexdigit()))
    };
    let is_rate =
        |text: &str| text.parse::<f64>().is_ok_and(|rate| rate.is_finite() && rate >= 0.0);
    let owned = given([
        ("model", entry.choice("model", wire::NIC_MODELS).map(str::to_owned)),
        ("macaddr", entry.checked("mac", is_mac, "BC:24:11:00:00:01")),
        ("bridge", entry.identifier("bridge")),
        ("firewall", entry.switch("firewall")),
        ("rate", entry.checked("rate-limit", is_rate, "50").filter(|rate| rate != "0")),
        ("tag", entry.number("vlan", 0..=4094).filter(|tag| *tag != 0).map(|tag| tag.to_string())),
    ]);
    let slot = entry.checked("slot", wire::is_nic, "net0").unwrap_or(format!("net{index}"));
    claim(entry, &slot, Setting::Part(owned), vm);
}

fn pci_device(entry: &Section<'_>, vm: &mut Vm) {
    let mapping = entry.identifier("mapping");
    entry.require(if mapping.is_some() { &["slot"] } else { &["slot", "device"] });
    let is_address = |text: &str| {
        text.contains(':') && text.chars().all(|c| c.is_ascii_hexdigit() || ":.".contains(c))
    };
    let device =
        entry.checked("device", is_address, "0000:01:00.0").map(|device| device.to_lowercase());
    let owned = given([("host", device), ("mapping", mapping), ("pcie", entry.switch("pcie"))]);
    let index = |text: &str| text.strip_prefix("hostpci").unwrap_or(text).parse::<u8>().ok();
    if let Some(index) = entry.parse("slot", index, "write it like hostpci0") {
        claim(entry, &format!("hostpci{index}"), Setting::Part(owned), vm);
    }
}

pub fn claim(entry: &Section<'_>, slot: &str, setting: Setting, vm: &mut Vm) {
    if vm.settings.insert(slot.to_owned(), setting).is_some() {
        let message = format!("{slot} is declared twice");
        entry.found.borrow_mut().error(
            Code::BadValue,
            entry.at(""),
            message,
            "give each entry its own slot",
        );
    }
}
