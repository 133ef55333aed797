//! `coreos.units`.

use super::{RETIRED, underscored};
use crate::node::fields;
use crate::shell;
use crate::target::flatcar::config::Unit;
use crate::target::flatcar::{Lowering, Phase, placeholders};
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::yaml::{Mapping, Yaml};

const UNIT_TYPES: &[&str] = &[
    "service",
    "socket",
    "device",
    "mount",
    "automount",
    "swap",
    "target",
    "path",
    "timer",
    "slice",
    "scope",
];
const NETWORK_TYPES: &[&str] = &["network", "netdev", "link"];
const COMMANDS: &[&str] = &[
    "start",
    "stop",
    "restart",
    "reload",
    "try-restart",
    "reload-or-restart",
    "reload-or-try-restart",
];
/// Ignition refuses a longer line.
const LINE_BYTES: usize = 2047;

/// Commands run at each boot and in order, as under coreos-cloudinit.
pub fn lower(entries: &Yaml, lowering: &mut Lowering<'_>) {
    let mut commands = Vec::new();
    for entry in fields::list(entries, "coreos.units", lowering.found) {
        commands.extend(lower_one(entry, lowering).unwrap_or_default());
    }
    commands.sort_by_key(|command| !command.ends_with("daemon-reload"));
    commands.dedup_by(|a, b| a == b && a.ends_with("daemon-reload"));
    if let Some(step) =
        lowering.work.commands(Phase::Units, "coreos.units", "", &commands, &entries.at)
    {
        step.every_boot = true;
    }
}

fn lower_one(entry: &Yaml, lowering: &mut Lowering<'_>) -> Option<Vec<String>> {
    let map = underscored(
        entry,
        "coreos.units",
        &["name", "content", "drop_ins", "enable", "mask", "runtime", "command"],
        lowering,
    )?;
    let mut unit = read(&map, entry, lowering)?;
    let found = &mut *lowering.found;
    let (stem, kind) = unit.name.rsplit_once('.')?;
    if unit.contents.is_none() && !unit.masked && RETIRED.contains(&stem) {
        let (key, message) =
            (format!("coreos.{stem}"), format!("Flatcar no longer ships {}", unit.name));
        if lowering.request.skip.contains(&key) {
            found.warning(
                Code::Skipped,
                &entry.at,
                format!("{message}, so it is left out with {key}"),
                "make sure that the node can do without it",
            );
        } else {
            found.error(
                Code::Unsupported,
                &entry.at,
                message,
                format!("remove it, or pass --skip {key}"),
            );
        }
        return None;
    }
    let mut enable = fields::flag(&map, "enable", found) == Some(true);
    if enable && unit.contents.as_deref().is_some_and(|contents| !has_install_section(contents)) {
        found.warning(
            Code::Ignored,
            &entry.at,
            "`enable` does nothing, as this unit has no [Install] section",
            "add one, or use `command: start`",
        );
        enable = false;
    }
    let command = fields::text(&map, "command", found).filter(|command| !command.is_empty());
    if command.is_some_and(|command| !COMMANDS.contains(&command)) {
        found.error(
            Code::BadValue,
            &entry.at,
            "this `command` is unknown",
            format!("use one of: {}", COMMANDS.join(", ")),
        );
    }
    let runtime = fields::flag(&map, "runtime", found) == Some(true);
    let systemctl = |words: &[&str]| {
        shell::join(["systemctl"].iter().chain(words).chain(&["--", &unit.name]).copied())
    };

    let mut commands = Vec::new();
    if NETWORK_TYPES.contains(&kind) {
        // networkd reads these before any step runs, and at each boot, wherever they are kept.
        unit.files("/etc/systemd/network")
            .for_each(|(path, contents)| lowering.file(&path, contents, Mode::PUBLIC, &entry.at));
        if unit.masked {
            lowering.file(
                &format!("/etc/systemd/network/{}", unit.name),
                "",
                Mode::PUBLIC,
                &entry.at,
            );
        }
        return None;
    } else if runtime {
        unit.files("/run/systemd/system")
            .for_each(|(path, contents)| lowering.file(&path, contents, Mode::PUBLIC, &entry.at));
        commands.push("systemctl daemon-reload".to_owned());
        commands.extend(enable.then(|| systemctl(&["enable", "--runtime"])));
        commands.extend(unit.masked.then(|| systemctl(&["mask", "--runtime"])));
    } else if enable
        && (placeholders::in_use(lowering.node)
            || unit.files("").any(|(_, text)| text.contains("COREOS_P")))
    {
        // Enabled by Ignition, it could start before its values are filled in.
        commands.push(systemctl(&["enable"]));
        enable = false;
    }
    commands.extend(command.map(|command| systemctl(&[command])));
    unit.enabled = enable;
    if !runtime && (enable || unit.masked || unit.files("").next().is_some()) {
        if lowering.config.units.iter().any(|other| other.name == unit.name) {
            lowering.found.error(
                Code::PathConflict,
                &entry.at,
                format!("{} is defined twice", unit.name),
                "join the two",
            );
        } else {
            lowering.config.units.push(unit);
        }
    }
    Some(commands)
}

fn read(map: &Mapping, entry: &Yaml, lowering: &mut Lowering<'_>) -> Option<Unit> {
    let name = file_name(map, entry, &[UNIT_TYPES, NETWORK_TYPES].concat(), lowering.found)?;
    let mut unit = Unit::new(name, contents(map, lowering.found), &entry.at);
    unit.masked = fields::flag(map, "mask", lowering.found) == Some(true);
    for entry in map
        .get("drop_ins")
        .map(|list| fields::list(list, "drop-ins", lowering.found))
        .unwrap_or_default()
    {
        let map = underscored(entry, "drop-ins", &["name", "content"], lowering)?;
        let name = file_name(&map, entry, &["conf"], lowering.found)?;
        unit.drop_ins.push((name.to_owned(), contents(&map, lowering.found).unwrap_or_default()));
    }
    Some(unit)
}

fn file_name<'a>(
    map: &'a Mapping,
    entry: &Yaml,
    suffixes: &[&str],
    found: &mut Diagnostics,
) -> Option<&'a str> {
    let is_valid = |name: &&str| {
        name.rsplit_once('.')
            .is_some_and(|(stem, suffix)| !stem.is_empty() && suffixes.contains(&suffix))
            && name.len() <= 255
            && name.chars().all(|c| c.is_ascii_alphanumeric() || ":-_.\\@".contains(c))
    };
    let name = fields::text(map, "name", found).filter(is_valid);
    if name.is_none() {
        found.error(
            Code::BadName,
            &entry.at,
            "this has no valid `name`",
            format!("end it in one of: .{}", suffixes.join(", .")),
        );
    }
    name
}

fn contents(map: &Mapping, found: &mut Diagnostics) -> Option<String> {
    let value = map.get("content")?;
    let text = fields::scalar(value, "content", found).filter(|text| !text.is_empty())?;
    let mut continued = false;
    for (index, line) in text.lines().enumerate() {
        let code = line.trim();
        let is_section = code.starts_with('[') && code.ends_with(']');
        if line.len() > LINE_BYTES
            || !(continued
                || code.is_empty()
                || code.starts_with(['#', ';'])
                || is_section
                || code.contains('='))
        {
            let message = format!(
                "line {} of this unit is over {LINE_BYTES} bytes, or is no setting, so Ignition would refuse it",
                index + 1
            );
            found.error(
                Code::BadValue,
                &value.at,
                message,
                "end the line before it with `\\`, or move the command to a script",
            );
        }
        continued = line.ends_with('\\');
    }
    Some(text.to_owned())
}

fn has_install_section(contents: &str) -> bool {
    let mut section = contents
        .lines()
        .map(str::trim)
        .skip_while(|line| *line != "[Install]")
        .skip(1)
        .take_while(|line| !line.starts_with('['));
    section.any(|line| !line.starts_with(['#', ';']) && line.contains('='))
}
