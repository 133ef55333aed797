//! `spec` of a VM or a TemplateVM.

use super::section::Section;
use super::{References, config, data, devices};
use crate::desired::{Role, Setting, Source, Vm};
use crate::wire::{self, Properties, UNFINISHED, size};
use pilotlight_source::diagnostic::Code;
use pilotlight_source::fields;
use pilotlight_source::yaml::Value;
use std::collections::BTreeMap;
use std::path::Path;

/// Parameters of a request that are no settings, and keys whose rules `extra` would get round.
const NOT_EXTRA: &[&str] = &[
    "archive",
    "background_delay",
    "cdrom",
    "delete",
    "description",
    "digest",
    "force",
    "lock",
    "node",
    "pool",
    "revert",
    "skiplock",
    "sshkeys",
    "start",
    "storage",
    "tags",
    "template",
    "unique",
    "vmid",
];

#[rustfmt::skip]
const CPU_PROPERTIES: &[&str] = &[
    "cputype", "flags", "guest-phys-bits", "hidden", "hv-vendor-id", "level", "phys-bits", "reported-model",
];

/// After an error, a field is left empty, and the VM is not used.
pub fn read(
    spec: &Section<'_>,
    name: &str,
    is_template: bool,
    base: &Path,
    references: &References<'_>,
) -> Vm {
    spec.require(&["node", "vmid"]);
    let mut vm = Vm {
        name: name.to_owned(),
        node: spec.identifier("node").unwrap_or_default(),
        vmid: spec.number("vmid", 100..=999_999_999).unwrap_or_default(),
        role: role(spec, is_template),
        template: spec.text("clone").map(str::to_owned),
        depends_on: Vec::new(),
        round: 0,
        pool: spec.checked("pool", |pool| pool.split('/').all(wire::is_identifier), "web"),
        settings: BTreeMap::new(),
        disks: BTreeMap::new(),
        cdrom: None,
        tags: tags(spec),
        description: description(spec),
        keeps_live_keys: false,
        password: None,
        source: Source::Undeclared,
        cloud_init_slot: None,
    };
    let hostname = spec.text("pve-name").unwrap_or(name);
    if !name.is_empty() && !wire::is_dns_name(hostname) {
        spec.refuse(
            "pve-name",
            "or else `metadata.name` has to be a DNS name",
            "use letters, digits and `-`",
        );
    }
    vm.own("name", Some(Setting::Text(hostname.to_owned())));
    machine(spec, &mut vm);
    options(&spec.child("options"), &mut vm);
    devices::read(spec, &mut vm, references);
    data::read(&spec.child("cloud-init-data"), &mut vm, references);
    extra(spec, &mut vm);
    config::read(spec, &mut vm, base, references.host);
    if vm.template.is_some() && is_template {
        spec.refuse("clone", "is for VMs, not templates", "give the template its own `disks`");
    }
    if vm.template.is_some() && spec.get("disks").is_some_and(|disks| disks.as_list() != Some(&[]))
    {
        spec.refuse(
            "disks",
            "cannot stand beside `clone`, which inherits its disks",
            "declare them in the template",
        );
    }
    vm
}

/// An entry may hold several, as Proxmox writes them.
fn tags(spec: &Section<'_>) -> Vec<String> {
    let entries = spec.words("tags", |entry| wire::tags(entry).all(wire::is_identifier), "web");
    entries.iter().flat_map(|entry| wire::tags(entry)).map(str::to_owned).collect()
}

fn processor(text: &str) -> Option<Setting> {
    let properties = Properties::parse("cpu", text);
    let mut owned = Vec::new();
    for name in CPU_PROPERTIES {
        owned.extend(properties.get(name).map(|value| (*name, value.to_owned())));
    }
    let is_whole = owned.len() == properties.meaning().len();
    (is_whole && wire::is_identifier(properties.get("cputype")?)).then_some(Setting::Part(owned))
}

fn role(spec: &Section<'_>, is_template: bool) -> Role {
    match (spec.choice("state", &["started", "stopped"]), is_template) {
        (Some("stopped"), false) => Role::Stopped,
        (_, false) => Role::Started,
        (state, true) => {
            if state == Some("started") {
                spec.refuse("state", "is `started`, and a template cannot run", "remove it");
            }
            Role::Template
        }
    }
}

fn description(spec: &Section<'_>) -> Option<String> {
    let text = fields::scalar(
        spec.get("pve-description")?,
        "spec.pve-description",
        &mut spec.found.borrow_mut(),
    )?;
    if text.contains(UNFINISHED) {
        spec.refuse("pve-description", "holds the mark of an unfinished clone", "remove that line");
    }
    Some(text.trim().to_owned())
}

fn machine(spec: &Section<'_>, vm: &mut Vm) {
    let mebibytes = spec.bytes("memory").map(|bytes| bytes.div_ceil(size::MIB).to_string());
    vm.own("memory", mebibytes.map(|size| Setting::Part(vec![("current", size)])));
    let cpu = spec.child("cpu");
    vm.own("cpu", cpu.parse("type", processor, "write it like host, or like host,flags=+aes"));
    vm.own("cores", cpu.number("cores", 1..=4096).map(|count| Setting::Text(count.to_string())));
}

fn options(options: &Section<'_>, vm: &mut Vm) {
    for key in ["onboot", "protection", "acpi", "tablet"] {
        vm.own(key, options.switch(key).map(Setting::Text));
    }
    vm.own("agent", options.switch("agent").map(|switch| Setting::Part(vec![("enabled", switch)])));
    vm.own("startup", options.text("startup").map(|text| Setting::Whole(text.to_owned())));
    vm.own(
        "hotplug",
        Setting::words(options.words("hotplug", wire::is_identifier, "network"), ","),
    );
    let order = options.words("boot-order", wire::is_identifier, "scsi0");
    vm.own(
        "boot",
        (!order.is_empty()).then(|| Setting::Whole(format!("order={}", order.join(";")))),
    );
}

fn extra(spec: &Section<'_>, vm: &mut Vm) {
    let map = spec
        .get("extra")
        .and_then(|extra| fields::map(extra, "spec.extra", &mut spec.found.borrow_mut()));
    for (key, value) in map.iter().flat_map(|map| map.iter()).filter(|(_, value)| !value.is_null())
    {
        let (at, key) = (&key.at, key.spelling().unwrap_or_default());
        let name = format!("extra.{key}");
        let refuse =
            |problem: &str, fix: &str| spec.refuse_as(Code::BadValue, at, &name, problem, fix);
        let text = match value.value {
            Value::Bool(is_on) => Some(if is_on { "1" } else { "0" }),
            _ => {
                fields::line(value, &spec.path(&name), &mut spec.found.borrow_mut()).map(str::trim)
            }
        };
        let Some(text) = text.filter(|text| !text.is_empty()) else { continue };
        if key == "cipassword" {
            refuse("would be a password in plain text", "use `cloud-init-data.ci-password-ref`");
        } else if vm.settings.contains_key(key) || vm.disks.contains_key(key) {
            refuse("is set by another field too", "keep one of the two");
        } else if NOT_EXTRA.contains(&key) || key.starts_with("unused") || !wire::is_identifier(key)
        {
            refuse("cannot be set here", "use the manifest's own field for it, or remove it");
        } else if wire::is_drive(key) {
            match devices::new_volume(key, text) {
                Some(disk) => drop(vm.disks.insert(key.to_owned(), disk)),
                None => refuse(
                    "could replace a volume",
                    "give only a new one, such as `fast:1`, or use `disks` or `hardware.cdrom`",
                ),
            }
        } else if wire::is_nic(key) {
            refuse("would get a new MAC at each write", "use `networks`");
        } else {
            vm.own(key, Some(Setting::Whole(text.to_owned())));
        }
    }
}
