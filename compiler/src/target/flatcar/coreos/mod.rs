//! The `coreos` key of coreos-cloudinit.

mod units;

use super::config::Unit;
use super::{Lowering, keys, systemd};
use crate::node::template::{self, Placeholder};
use crate::node::{File, fields};
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_source::diagnostic::Code;
use pilotlight_source::yaml::{Mapping, Yaml};

/// Services that Flatcar no longer ships.
const RETIRED: &[&str] = &["etcd", "etcd2", "fleet"];

pub fn lower(lowering: &mut Lowering<'_>) -> Option<()> {
    let map = fields::map(lowering.get("coreos")?, "coreos", lowering.found)?;
    fields::only(
        map,
        "coreos",
        &[&["units", "update", "locksmith", "oem", "flannel"], RETIRED].concat(),
        lowering.found,
    );
    for (name, value) in RETIRED.iter().filter_map(|name| Some((name, map.get(name)?))) {
        keys::refuse(
            &format!("coreos.{name}"),
            &format!("Flatcar no longer ships {name}"),
            &value.at,
            lowering.found,
        );
    }
    if let Some(value) = map.get("units") {
        units::lower(value, lowering);
    }
    update(map, lowering);
    locksmith(map, lowering);
    flannel(map, lowering);
    oem(map, lowering);
    environment(lowering);
    Some(())
}

/// The keys of a map that may be spelt with `-` or `_`, with `_`.
fn underscored(
    value: &Yaml,
    name: &str,
    known: &[&str],
    lowering: &mut Lowering<'_>,
) -> Option<Mapping> {
    let map = fields::underscored(fields::map(value, name, lowering.found)?);
    fields::only(&map, name, known, lowering.found);
    Some(map)
}

/// A section of scalars, each with its key in capitals.
fn variables<'a>(
    coreos: &'a Mapping,
    section: &str,
    known: &[&str],
    lowering: &mut Lowering<'_>,
) -> Option<(Vec<(String, String)>, &'a Yaml)> {
    let value = coreos.get(section)?;
    let map = underscored(value, &format!("coreos.{section}"), known, lowering)?;
    let variable = |key: &&str| {
        Some((
            key.to_ascii_uppercase(),
            fields::line(map.get(key)?, key, lowering.found)?.to_owned(),
        ))
    };
    Some((known.iter().filter_map(variable).collect(), value))
}

/// A line for a file that systemd or a shell reads.
fn assignment(name: &str, value: &str) -> String {
    format!("{name}={}\n", crate::shell::quote(value))
}

fn unit_named<'a>(
    name: &str,
    value: &Yaml,
    lowering: &'a mut Lowering<'_>,
) -> Option<&'a mut Unit> {
    let units = &mut lowering.config.units;
    if units.iter().all(|unit| unit.name != name) {
        units.push(Unit::new(name, None, &value.at));
    }
    units.iter_mut().find(|unit| unit.name == name)
}

fn update(coreos: &Mapping, lowering: &mut Lowering<'_>) -> Option<()> {
    let (variables, value) =
        variables(coreos, "update", &["reboot_strategy", "group", "server"], lowering)?;
    match variables
        .iter()
        .find(|(name, _)| name == "REBOOT_STRATEGY")
        .map(|(_, strategy)| strategy.as_str())
    {
        None | Some("reboot" | "etcd-lock") => {}
        Some("off") => unit_named("locksmithd.service", value, lowering)?.masked = true,
        Some(_) => lowering.found.error(
            Code::BadValue,
            &value.at,
            "Flatcar has no such `reboot-strategy`",
            "use reboot, etcd-lock or off",
        ),
    }
    let content: String = variables.iter().map(|(name, value)| assignment(name, value)).collect();
    let path = lowering.path("/etc/flatcar/update.conf", &value.at)?;
    // The image's file names its release channel, which has to stay unless it is set here.
    let keeps_channel = variables.iter().all(|(name, _)| name != "GROUP");
    lowering.work.files.push(File {
        append: keeps_channel,
        ..File::plain(path, content, Mode::PUBLIC, &value.at)
    });
    Some(())
}

fn locksmith(coreos: &Mapping, lowering: &mut Lowering<'_>) -> Option<()> {
    let known = [
        "endpoint",
        "etcd_cafile",
        "etcd_certfile",
        "etcd_keyfile",
        "etcd_username",
        "etcd_password",
        "group",
        "window_start",
        "window_length",
    ];
    let (variables, value) = variables(coreos, "locksmith", &known, lowering)?;
    let line = |(name, value): &(String, String)| {
        let prefix = if name.starts_with("WINDOW_") { "REBOOT" } else { "LOCKSMITHD" };
        format!("Environment={}\n", systemd::quoted(&format!("{prefix}_{name}={value}")))
    };
    let contents = format!("[Service]\n{}", variables.iter().map(line).collect::<String>());
    unit_named("locksmithd.service", value, lowering)?
        .drop_ins
        .push(("20-cloudinit.conf".to_owned(), contents));
    Some(())
}

fn flannel(coreos: &Mapping, lowering: &mut Lowering<'_>) -> Option<()> {
    let known = [
        "etcd_endpoints",
        "etcd_cafile",
        "etcd_certfile",
        "etcd_keyfile",
        "etcd_prefix",
        "etcd_username",
        "etcd_password",
        "ip_masq",
        "subnet_file",
        "interface",
        "public_ip",
    ];
    let (variables, value) = variables(coreos, "flannel", &known, lowering)?;
    let line = |(name, value): &(String, String)| {
        assignment(&format!("FLANNELD_{}", name.replace("INTERFACE", "IFACE")), value)
    };
    lowering.file(
        "/run/flannel/options.env",
        variables.iter().map(line).collect::<String>(),
        Mode::PUBLIC,
        &value.at,
    );
    Some(())
}

fn oem(coreos: &Mapping, lowering: &mut Lowering<'_>) -> Option<()> {
    let (variables, value) = variables(
        coreos,
        "oem",
        &["id", "version_id", "name", "home_url", "bug_report_url"],
        lowering,
    )?;
    let content: String = variables.iter().map(|(name, value)| assignment(name, value)).collect();
    lowering.file("/etc/oem-release", content, Mode::PUBLIC, &value.at);
    Some(())
}

/// coreos-cloudinit records the addresses in `/etc/environment`, where units look for them.
fn environment(lowering: &mut Lowering<'_>) {
    let node = lowering.node;
    let mut texts: Vec<&[u8]> =
        node.files.iter().chain(&lowering.work.files).map(|file| file.content.as_slice()).collect();
    texts.extend(
        lowering
            .config
            .units
            .iter()
            .flat_map(|unit| unit.files(""))
            .map(|(_, text)| text.as_bytes()),
    );
    let line = |placeholder: &Placeholder| {
        let name = format!("COREOS_{}", placeholder.name.to_ascii_uppercase());
        texts
            .iter()
            .any(|text| String::from_utf8_lossy(text).contains(&name))
            .then(|| assignment(&name, &placeholder.token()))
    };
    let lines: String = template::COREOS.iter().filter_map(line).collect();
    // As there, the author's own file takes the place of this one.
    if !lines.is_empty() && node.files.iter().all(|file| file.path.as_str() != "/etc/environment") {
        lowering.work.files.push(File {
            append: true,
            ..File::plain(NodePath::fixed("/etc/environment"), lines, Mode::PUBLIC, &node.at)
        });
    }
}
