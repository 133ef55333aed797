//! Mounts, names, apt sources and packages, on a running host.

use super::{refuse, refuse_other_fields};
use crate::node::{self, File, device, fields};
use crate::shell;
use crate::target::work::{Phase, Work};
use pilotlight_protocol::disk::partition_path;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Yaml};

const FUNCTIONS: &str = include_str!("shell/system.sh");

pub fn add(settings: &Mapping, at: &Location, work: &mut Work, found: &mut Diagnostics) {
    let mounts =
        settings.get("mounts").map(|list| fields::list(list, "mounts", found)).unwrap_or_default();
    let mut commands: Vec<String> = mounts.iter().filter_map(|entry| mount(entry, found)).collect();
    for (key, command) in [
        ("hostname", ["hostnamectl", "set-hostname", "--"]),
        ("timezone", ["timedatectl", "set-timezone", "--"]),
    ] {
        let value = fields::text(settings, key, found).map(|text| {
            if key == "hostname" { text.split('.').next().unwrap_or(text) } else { text }
        });
        commands.extend(value.map(|value| shell::join(command.into_iter().chain([value]))));
    }
    if let Some(growpart) = settings.get("growpart").filter(|growpart| {
        growpart.get("mode").and_then(Yaml::spelling).and_then(fields::truth) != Some(false)
    }) {
        refuse("growpart", &growpart.at, found);
    }
    work.commands(Phase::Mounts, "system", FUNCTIONS, &commands, at);
}

fn mount(entry: &Yaml, found: &mut Diagnostics) -> Option<String> {
    let given = fields::list(entry, "mounts entry", found);
    let defaults = [None, None, Some("auto"), Some("defaults,nofail"), Some("0"), Some("2")];
    let field = |(index, default): (usize, Option<&str>)| {
        let word = given.get(index).and_then(Yaml::spelling).or(default)?;
        (!word.contains(char::is_whitespace) && !word.starts_with("ephemeral"))
            .then(|| word.to_owned())
    };
    let line: Option<Vec<String>> = defaults.into_iter().enumerate().map(field).collect();
    if line.is_none() {
        found.error(
            Code::BadValue,
            &entry.at,
            "this is no fstab line",
            "give a device and a mount point, without spaces",
        );
    }
    let mut line = line?;
    let source = line.first_mut()?;
    let (name, partition) = device::split_partition(source);
    if let Some(disk) = device::expand(name.strip_prefix("/dev/").unwrap_or(name)) {
        *source = partition.map_or_else(|| disk.clone(), |number| partition_path(&disk, number));
    }
    Some(shell::join(["add_mount", line.get(1)?, &line.join(" ")]))
}

pub fn add_packages(settings: &Mapping, at: &Location, work: &mut Work, found: &mut Diagnostics) {
    let mut commands =
        settings.get("apt").and_then(|apt| sources(apt, work, found)).unwrap_or_default();
    let mut names = Vec::new();
    for package in settings
        .get("packages")
        .map(|list| fields::list(list, "packages", found))
        .unwrap_or_default()
    {
        names.push(fields::lines(package, "package", found).join("="));
    }
    let upgrade = fields::flag(settings, "package_upgrade", found) == Some(true);
    if fields::flag(settings, "package_update", found) == Some(true) || upgrade || !names.is_empty()
    {
        commands.push("packages update".to_owned());
    }
    commands.extend(upgrade.then(|| "packages upgrade".to_owned()));
    commands.extend((!names.is_empty()).then(|| {
        shell::join(
            ["packages", "install", "--"].into_iter().chain(names.iter().map(String::as_str)),
        )
    }));
    if fields::flag(settings, "package_reboot_if_required", found) == Some(true) {
        found.note(
            Code::Differs,
            at,
            "a script never reboots the host, even if an upgrade asks for that",
        );
    }
    work.commands(Phase::System, "packages", FUNCTIONS, &commands, at);
}

fn sources(apt: &Yaml, work: &mut Work, found: &mut Diagnostics) -> Option<Vec<String>> {
    let apt = fields::map(apt, "apt", found)?;
    refuse_other_fields(apt, "apt", &["sources", "preserve_sources_list"], found);
    let mut commands = Vec::new();
    for (name, source) in fields::map(apt.get("sources")?, "apt.sources", found)?.iter() {
        let Some(map) = fields::map(source, "apt source", found) else { continue };
        let name = name.spelling().unwrap_or_default();
        refuse_other_fields(
            map,
            &format!("apt.sources.{name}"),
            &["source", "key", "filename"],
            found,
        );
        let filename = fields::text(map, "filename", found).unwrap_or(name);
        let stem = filename.rsplit('/').next().unwrap_or(filename).trim_end_matches(".list");
        let lines = fields::text(map, "source", found).unwrap_or_default();
        if lines.contains("$MIRROR")
            || lines.contains("$PRIMARY")
            || lines.contains("$SECURITY")
            || lines.starts_with("ppa:")
        {
            refuse(&format!("apt.sources.{name}"), &source.at, found);
        }
        // As in cloud-init, a key that the source names is trusted for that source alone.
        let directory = if lines.contains("$KEY_FILE") { "keyrings" } else { "trusted.gpg.d" };
        let key_path = format!("/etc/apt/{directory}/{stem}.asc");
        if let Some(key) = fields::text(map, "key", found) {
            work.files.extend(
                found
                    .take(node::parse_path(&key_path, &source.at))
                    .map(|path| File::plain(path, key, Mode::PUBLIC, &source.at)),
            );
        }
        commands.extend((!lines.is_empty()).then(|| {
            shell::join([
                "apt_source",
                &format!("{stem}.list"),
                &lines.replace("$KEY_FILE", &key_path),
            ])
        }));
    }
    Some(commands)
}
