//! The `coreos` key of coreos-cloudinit. Only Flatcar reads it, so each mistake is an error.

use super::problems::Problems;
use super::unit_name;
use crate::image::flatcar::RETIRED_SERVICES;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::Yaml;

const UPDATE: &[&str] = &["reboot_strategy", "group", "server"];
#[rustfmt::skip]
const LOCKSMITH: &[&str] = &[
    "endpoint", "etcd_cafile", "etcd_certfile", "etcd_keyfile", "etcd_username", "etcd_password", "group",
    "window_start", "window_length",
];
#[rustfmt::skip]
const FLANNEL: &[&str] = &[
    "etcd_endpoints", "etcd_cafile", "etcd_certfile", "etcd_keyfile", "etcd_prefix", "etcd_username",
    "etcd_password", "ip_masq", "subnet_file", "interface", "public_ip",
];
const OEM: &[&str] = &["id", "version_id", "name", "home_url", "bug_report_url"];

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

pub struct Coreos {
    pub units: Option<Located<Vec<Unit>>>,
    pub update: Option<Section>,
    pub locksmith: Option<Section>,
    pub flannel: Option<Section>,
    pub oem: Option<Section>,
    /// The sections for services that Flatcar no longer ships, by name.
    pub retired: Vec<Located<&'static str>>,
}

/// A section of scalars, which become variables.
pub struct Section {
    pub variables: Vec<Variable>,
    pub at: Location,
}

pub struct Variable {
    /// The field's name in capitals.
    pub name: String,
    pub value: String,
}

pub struct Unit {
    pub name: String,
    pub contents: Option<String>,
    pub contents_at: Location,
    pub drop_ins: Vec<DropIn>,
    pub enable: bool,
    pub mask: bool,
    /// It is kept under `/run`.
    pub runtime: bool,
    /// One of `COMMANDS`.
    pub command: Option<String>,
    pub at: Location,
}

#[derive(Clone)]
pub struct DropIn {
    pub name: String,
    pub contents: String,
    pub contents_at: Location,
}

impl Section {
    pub fn get(&self, name: &str) -> Option<&str> {
        let variable = self.variables.iter().find(|variable| variable.name == name)?;
        Some(&variable.value)
    }
}

impl Unit {
    /// Whether it is a file for systemd-networkd.
    pub fn is_for_networkd(&self) -> bool {
        self.name.rsplit_once('.').is_some_and(|(_, kind)| NETWORK_TYPES.contains(&kind))
    }
}

pub fn parse(top: &Fields<'_>, problems: &mut Problems) -> Option<Coreos> {
    let map = problems.fields(top.get("coreos")?, "coreos")?;
    let mut coreos = Coreos {
        units: map.get("units").map(|list| parse_units(list, problems)),
        update: parse_section(&map, "update", UPDATE, problems),
        locksmith: parse_section(&map, "locksmith", LOCKSMITH, problems),
        flannel: parse_section(&map, "flannel", FLANNEL, problems),
        oem: parse_section(&map, "oem", OEM, problems),
        retired: Vec::new(),
    };
    for name in RETIRED_SERVICES {
        if let Some(section) = map.get(name) {
            coreos.retired.push(Located::new(*name, &section.at));
        }
    }
    map.refuse_unasked(&mut problems.refused);
    if let Some(update) = &coreos.update
        && !matches!(update.get("REBOOT_STRATEGY"), None | Some("reboot" | "etcd-lock" | "off"))
    {
        let message = "Flatcar has no such `reboot-strategy`";
        problems.refused.error(Code::BadValue, &update.at, message, "use reboot, etcd-lock or off");
    }
    Some(coreos)
}

fn parse_section(
    coreos: &Fields<'_>,
    name: &'static str,
    known: &[&'static str],
    problems: &mut Problems,
) -> Option<Section> {
    let map = problems.fields(coreos.get(name)?, &format!("coreos.{name}"))?.with_dashes();
    let mut variables = Vec::new();
    for field in known {
        if let Some(line) = map.get(field).and_then(|value| problems.line_of(value, field)) {
            variables.push(Variable { name: field.to_ascii_uppercase(), value: line.value });
        }
    }
    map.refuse_unasked(&mut problems.refused);
    Some(Section { variables, at: map.at.clone() })
}

fn parse_units(list: &Yaml, problems: &mut Problems) -> Located<Vec<Unit>> {
    let mut units = Vec::new();
    for entry in fields::list(list, "coreos.units", &mut problems.refused) {
        units.extend(parse_unit(entry, problems));
    }
    Located::new(units, &list.at)
}

fn parse_unit(entry: &Yaml, problems: &mut Problems) -> Option<Unit> {
    let map = problems.fields(entry, "coreos.units")?.with_dashes();
    let name = parse_file_name(&map, &[UNIT_TYPES, NETWORK_TYPES].concat(), problems);
    let contents = parse_contents(&map, problems);
    let mut drop_ins = Vec::new();
    for entry in problems.list(&map, "drop_ins") {
        drop_ins.extend(parse_drop_in(entry, problems));
    }
    let [enable, mask, runtime] =
        ["enable", "mask", "runtime"].map(|name| problems.is_set(&map, name));
    let command = problems.line(&map, "command").map(|command| command.value);
    map.refuse_unasked(&mut problems.refused);
    if command.as_deref().is_some_and(|command| !COMMANDS.contains(&command)) {
        let fix = format!("use one of: {}", COMMANDS.join(", "));
        problems.refused.error(Code::BadValue, &entry.at, "this `command` is unknown", fix);
    }
    Some(Unit {
        name: name?,
        contents,
        contents_at: contents_at(&map),
        drop_ins,
        enable,
        mask,
        runtime,
        command,
        at: entry.at.clone(),
    })
}

fn parse_drop_in(entry: &Yaml, problems: &mut Problems) -> Option<DropIn> {
    let map = problems.fields(entry, "drop-ins")?;
    let name = parse_file_name(&map, &["conf"], problems);
    let contents = parse_contents(&map, problems).unwrap_or_default();
    map.refuse_unasked(&mut problems.refused);
    Some(DropIn { name: name?, contents, contents_at: contents_at(&map) })
}

fn parse_file_name(map: &Fields<'_>, suffixes: &[&str], problems: &mut Problems) -> Option<String> {
    let name = problems.text(map, "name").map(|name| name.value).unwrap_or_default();
    let (stem, suffix) = name.rsplit_once('.').unwrap_or_default();
    if !stem.is_empty()
        && suffixes.contains(&suffix)
        && name.len() <= 255
        && unit_name::has_valid_characters(&name)
    {
        return Some(name);
    }
    let fix = format!("end it in one of: .{}", suffixes.join(", ."));
    problems.refused.error(Code::BadName, map.at, "this has no valid `name`", fix);
    None
}

fn contents_at(map: &Fields<'_>) -> Location {
    map.peek("content").map_or(map.at, |content| &content.at).clone()
}

fn parse_contents(map: &Fields<'_>, problems: &mut Problems) -> Option<String> {
    let contents = problems.text(map, "content").filter(|contents| !contents.value.is_empty())?;
    check_lines(&contents, &mut problems.refused);
    Some(contents.value)
}

fn check_lines(contents: &Located<String>, found: &mut Diagnostics) {
    let mut is_continued = false;
    for (index, line) in contents.value.lines().enumerate() {
        let code = line.trim();
        let is_section = code.starts_with('[') && code.ends_with(']');
        let is_comment = code.is_empty() || code.starts_with(['#', ';']);
        if line.len() > LINE_BYTES
            || !(is_continued || is_comment || is_section || code.contains('='))
        {
            let message = format!(
                "line {} of this unit is over {LINE_BYTES} bytes, or is no setting, so Ignition would refuse it",
                index + 1
            );
            let fix = "end the line before it with `\\`, or move the command to a script";
            found.error(Code::BadValue, &contents.at, message, fix);
        }
        is_continued = line.ends_with('\\');
    }
}
