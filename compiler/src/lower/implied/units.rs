//! The units that a config delivers, adjusts, enables or starts.

use super::add_name;
use crate::image::CLOUD_INIT_SCRIPTS;
use crate::model::commands::CommandList;
use crate::model::{Node, interpreter, unit_name};
use crate::shell::{self, Call};
use pilotlight_protocol::check::{Probe, Sourced, is_provisioner};
use pilotlight_source::location::Location;
use std::collections::HashSet;

#[rustfmt::skip]
const DIRECTORIES: &[&str] = &[
    "/etc/systemd/system/", "/run/systemd/system/", "/usr/lib/systemd/system/", "/usr/local/lib/systemd/system/", "/lib/systemd/system/",
];
/// The types of unit that can fail.
const TYPES: &[&str] = &["service", "socket", "timer", "path", "mount", "automount", "swap"];
const OTHER_TYPES: &[&str] = &["target", "slice", "scope", "device", "network", "netdev", "link"];
#[rustfmt::skip]
const STARTS: &[&str] = &[
    "start", "restart", "reload", "enable", "reenable", "try-restart", "reload-or-restart", "try-reload-or-restart", "reload-or-try-restart",
];
const REBOOTS: &[&str] = &["reboot", "shutdown ", "poweroff", "kexec"];

pub fn of(node: &Node) -> Sourced {
    let mut units = Sourced::new();
    for file in &node.files {
        let name =
            DIRECTORIES.iter().find_map(|directory| file.path.as_str().strip_prefix(directory));
        let name = name.map(|name| name.split_once(".d/").map_or(name, |(unit, _)| unit));
        if let Some(name) =
            name.filter(|name| name.rsplit_once('.').is_some_and(|(_, kind)| TYPES.contains(&kind)))
        {
            add_unit(&mut units, name, &file.at);
        }
    }
    for unit in node.coreos_units() {
        if !unit.mask && unit.command.as_deref() != Some("stop") {
            add_unit(&mut units, &unit.name, &unit.at);
        }
    }
    // In the order in which they run, since a unit that is stopped for good may be left as failed.
    follow_list(node.commands.bootcmd.as_ref(), &mut units);
    let called: HashSet<&str> = node
        .commands
        .lists()
        .flat_map(|list| list.syntax().calls())
        .map(|call| call.program.as_str())
        .collect();
    for file in &node.files {
        let runs = file.execution.run
            || file.path.is_within(CLOUD_INIT_SCRIPTS)
            || called.contains(file.path.as_str());
        if let Some(text) = runs.then(|| interpreter::shell_text(&file.content)).flatten() {
            for call in shell::parse(text).calls {
                follow(&call, text, &file.at, &mut units);
            }
        }
    }
    follow_list(node.commands.runcmd.as_ref(), &mut units);
    // A unit that restarts in a loop is active now and then, so a declared one is watched too.
    for check in &node.own.checks {
        if let Probe::Unit(name) = &check.probe {
            add_unit(&mut units, name, &check.at);
        }
    }
    units
}

/// Any mention counts, since a wrong yes only spares the node a warning.
pub fn may_reboot(node: &Node) -> bool {
    let is_in = |text: &str| REBOOTS.iter().any(|word| text.contains(word));
    node.power.is_some()
        || node.commands.lists().any(|list| REBOOTS.iter().any(|word| list.mentions(word)))
        || node.files.iter().any(|file| std::str::from_utf8(&file.content).is_ok_and(is_in))
        || node.coreos_units().filter_map(|unit| unit.contents.as_deref()).any(is_in)
}

/// The unit's full name, with a `*` for a template's instances. `None` for what cannot be watched.
pub fn pattern(name: &str) -> Option<String> {
    let kind = name.rsplit_once('.').map_or("", |(_, kind)| kind);
    let is_plain = unit_name::has_valid_characters(name);
    if !is_plain || name.starts_with('-') || OTHER_TYPES.contains(&kind) {
        return None;
    }
    let full = if TYPES.contains(&kind) { name.to_owned() } else { format!("{name}.service") };
    (!is_provisioner(&full)).then(|| full.replace("@.", "@*."))
}

fn add_unit(units: &mut Sourced, name: &str, at: &Location) {
    if let Some(name) = pattern(name) {
        add_name(units, &name, at);
    }
}

fn follow_list(list: Option<&CommandList>, units: &mut Sourced) {
    let Some(list) = list else { return };
    let text = list.text();
    for (command, syntax) in list.with_syntax() {
        for call in &syntax.calls {
            follow(call, &text, &command.at, units);
        }
    }
}

/// `script` is all the shell that the call stands in.
fn follow(call: &Call, script: &str, at: &Location, units: &mut Sourced) {
    let words: Vec<&str> =
        call.arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-')).collect();
    let (verb, names) = match (call.name(), words.as_slice()) {
        ("systemctl", [verb, names @ ..]) if !call.has_argument("--user") => {
            (*verb, names.to_vec())
        }
        ("service", [name, verb, ..]) => (*verb, vec![*name]),
        _ => return,
    };
    for name in names.into_iter().flat_map(|name| values_of(name, script)) {
        if STARTS.contains(&verb) && !call.context.is_guarded {
            add_unit(units, name, at);
        } else if !STARTS.contains(&verb)
            && (["stop", "mask"].contains(&verb)
                || (verb == "disable" && call.has_argument("--now")))
        {
            units.remove(&pattern(name).unwrap_or_default());
        }
    }
}

/// The word itself, or for `$name` what a `for` or an assignment gives that variable. A wrong guess does
/// no harm, since the agent leaves out a unit that does not exist.
fn values_of<'a>(word: &'a str, script: &'a str) -> Vec<&'a str> {
    let Some(variable) = word.strip_prefix('$') else { return vec![word] };
    let name = variable.trim_end_matches(".service").trim_matches(['{', '}']);
    let mut values = Vec::new();
    for start in [format!("for {name} in "), format!("{name}=")] {
        let is_whole_name = |offset: usize| {
            !script
                .get(..offset)
                .unwrap_or_default()
                .ends_with(|c: char| c.is_alphanumeric() || c == '_')
        };
        if let Some((offset, _)) =
            script.match_indices(&start).find(|(offset, _)| is_whole_name(*offset))
        {
            let rest = script.get(offset + start.len()..).unwrap_or_default();
            let list = rest.split([';', '\n', '&']).next().unwrap_or_default();
            values.extend(list.split([' ', '"', '\'']).filter(|value| !value.is_empty()));
        }
    }
    values
}
