//! The config keys that the simulator knows, and the form of each.

use super::cluster::Config;
use super::routes::Refusal;
use regex_lite::Regex;
use std::sync::LazyLock;

const NAME: &str = r"[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?";
const DRIVE_OPTION: &str = r"(media=(cdrom|disk)|size=[0-9.]+[KMGT]?|(iothread|ssd|backup|pre-enrolled-keys)=[01]|discard=(on|ignore)|aio=(native|threads|io_uring)|cache=\w+|efitype=[24]m|ms-cert=\w+|version=v[0-9.]+|import-from=[^,]+)";

static RULES: LazyLock<Vec<(Regex, Regex)>> = LazyLock::new(|| {
    let (dns_name, drive) = (format!(r"({NAME}\.)*{NAME}"), format!(r"[^,=]+(,{DRIVE_OPTION})*"));
    let rules = [
        ("acpi|tablet|numa|onboot|protection|ciupgrade|kvm|localtime", "[01]"),
        ("cores|sockets|vcpus|cpuunits", "[1-9][0-9]*"),
        ("balloon|cpulimit", "[0-9]+"),
        ("memory", "(current=)?([1-9][0-9]{2,}|1[6-9]|[2-9][0-9])"),
        ("name", &dns_name),
        ("description", "(?s).*"),
        ("tags", "([a-zA-Z0-9_][a-zA-Z0-9_+.-]*[;, ]?)*"),
        ("cpu", "(cputype=)?[a-zA-Z0-9_.-]+(,(flags|hidden)=[^,]+)*"),
        ("agent", "(enabled=)?[01](,fstrim_cloned_disks=[01])?"),
        ("bios", "seabios|ovmf"),
        ("machine", r"pc|q35|pc-(i440fx|q35)-\d+\.\d+"),
        ("ostype", "l26|win11|other"),
        ("citype", "nocloud|configdrive2"),
        ("scsihw", "lsi|virtio-scsi-pci|virtio-scsi-single"),
        ("hotplug", "[01]|((network|disk|cpu|memory|usb|cloudinit),?)+"),
        ("boot", "order=[a-z0-9;]+"),
        (
            "args|hookscript|affinity|vga|startup|serial[0-3]|smbios1|ciuser|cipassword|cicustom|searchdomain|hostpci[0-9]",
            ".+",
        ),
        ("nameserver", "[0-9a-fA-F.:, ]+"),
        ("sshkeys", r"[-%a-zA-Z0-9_.!~*'()]*"),
        (
            "ipconfig([12]?[0-9]|3[01])",
            r"((ip=(dhcp|[0-9.]+/\d+)|gw=[0-9.]+|ip6=(dhcp|auto|[0-9a-fA-F:]+/\d+)|gw6=[0-9a-fA-F:]+),?)+",
        ),
        (
            "net([12]?[0-9]|3[01])",
            r"(virtio|e1000|vmxnet3)(=([0-9a-fA-F]{2}:){5}[0-9a-fA-F]{2})?(,(bridge=[\w.-]+|(tag|mtu)=[1-9]\d*|rate=[0-9.]+|firewall=[01]))*",
        ),
        ("ide[0-3]|sata[0-5]|scsi([12]?[0-9]|30)|virtio([0-9]|1[0-5])|efidisk0|tpmstate0", &drive),
    ];
    let whole = |pattern: &str| Regex::new(&format!("^(?:{pattern})$")).unwrap();
    rules.into_iter().map(|(key, value)| (whole(key), whole(value))).collect()
});

pub fn is_key(key: &str) -> bool {
    RULES.iter().any(|(pattern, _)| pattern.is_match(key))
}

pub fn is_drive(key: &str) -> bool {
    RULES.last().unwrap().0.is_match(key)
}

pub fn check(settings: &Config) -> Result<(), Refusal> {
    for (key, value) in settings {
        let problem = match RULES.iter().find(|(pattern, _)| pattern.is_match(key)) {
            None => "property is not defined in schema",
            Some((_, form)) if form.is_match(value) => continue,
            Some(_) if key == "sshkeys" => "invalid format - invalid urlencoded string",
            Some(_) => "invalid format",
        };
        return Err(Refusal::Parameter(key.clone(), problem.to_owned()));
    }
    let keys = super::http::decode(settings.get("sshkeys").map_or("", String::as_str));
    let is_key = |line: &str| {
        line.split(' ').skip(1).any(|word| word.starts_with("AAAA") && word.len() >= 68)
    };
    keys.lines()
        .all(is_key)
        .then_some(())
        .ok_or_else(|| Refusal::from("SSH public key validation error".to_owned()))
}

/// For calls that take no config keys.
pub fn only(form: &Config, allowed: &[&str]) -> Result<(), Refusal> {
    let stray = form.keys().find(|key| !allowed.contains(&key.as_str()));
    stray.map_or(Ok(()), |key| {
        Err(Refusal::Parameter(key.clone(), "property is not defined in schema".to_owned()))
    })
}
