//! `coreos.units`.

use crate::image::flatcar::RETIRED_SERVICES;
use crate::lower::flatcar::Lowering;
use crate::lower::flatcar::config::Unit;
use crate::lower::work::Phase;
use crate::model::coreos;
use crate::shell;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::location::Located;

const NETWORK_DIRECTORY: &str = "/etc/systemd/network";

/// Commands run at each boot and in order, as under coreos-cloudinit.
pub fn lower(units: &Located<Vec<coreos::Unit>>, lowering: &mut Lowering<'_>) {
    let (mut commands, mut needs_reload) = (Vec::new(), false);
    for unit in &units.value {
        if is_retired(unit, lowering) {
            continue;
        }
        needs_reload |= unit.runtime && !unit.is_for_networkd();
        commands.extend(lower_one(unit, lowering));
    }
    if needs_reload {
        commands.insert(0, "systemctl daemon-reload".to_owned());
    }
    if let Some(step) =
        lowering.work.commands(Phase::Units, "coreos.units", "", &commands, &units.at)
    {
        step.every_boot = true;
    }
}

/// Such a unit is an error, or is left out together with its skipped section.
fn is_retired(unit: &coreos::Unit, lowering: &mut Lowering<'_>) -> bool {
    let (stem, _) = unit.name.rsplit_once('.').unwrap_or_default();
    if unit.contents.is_some() || unit.mask || !RETIRED_SERVICES.contains(&stem) {
        return false;
    }
    let (key, message) =
        (format!("coreos.{stem}"), format!("Flatcar no longer ships {}", unit.name));
    if lowering.request.skip.contains(&key) {
        let message = format!("{message}, so it is left out with {key}");
        lowering.found.warning(
            Code::Skipped,
            &unit.at,
            message,
            "make sure that the node can do without it",
        );
    } else {
        lowering.found.error(
            Code::Unsupported,
            &unit.at,
            message,
            format!("remove it, or pass --skip {key}"),
        );
    }
    true
}

/// Returns the commands for it.
fn lower_one(entry: &coreos::Unit, lowering: &mut Lowering<'_>) -> Vec<String> {
    let coreos::Unit {
        name,
        contents,
        contents_at: _,
        drop_ins,
        enable,
        mask,
        runtime,
        command,
        at,
    } = entry;
    let mut unit =
        Unit { drop_ins: drop_ins.clone(), masked: *mask, ..Unit::new(name, contents.clone(), at) };
    let mut enable = *enable;
    if enable && contents.as_deref().is_some_and(|contents| !has_install_section(contents)) {
        let message = "`enable` does nothing, as this unit has no [Install] section";
        lowering.found.warning(Code::Ignored, at, message, "add one, or use `command: start`");
        enable = false;
    }
    if entry.is_for_networkd() {
        // networkd reads these before any step runs, and at each boot, wherever they are kept.
        add_files(&unit, NETWORK_DIRECTORY, lowering);
        if *mask {
            lowering.file(&format!("{NETWORK_DIRECTORY}/{name}"), "", Mode::PUBLIC, at);
        }
        return Vec::new();
    }

    let systemctl = |verb: &str| format!("systemctl {verb} -- {}", shell::quote(name));
    let mut commands = Vec::new();
    if *runtime {
        add_files(&unit, "/run/systemd/system", lowering);
        if enable {
            commands.push(systemctl("enable --runtime"));
        }
        if *mask {
            commands.push(systemctl("mask --runtime"));
        }
    } else {
        let uses_addresses = unit.files("").iter().any(|file| file.contents.contains("COREOS_P"));
        if enable && (lowering.has_placeholders || uses_addresses) {
            // Enabled by Ignition, it could start before its values are filled in.
            commands.push(systemctl("enable"));
        } else {
            unit.enabled = enable;
        }
        add_to_config(unit, lowering);
    }
    if let Some(command) = command {
        commands.push(systemctl(command));
    }
    commands
}

fn add_files(unit: &Unit, directory: &str, lowering: &mut Lowering<'_>) {
    for file in unit.files(directory) {
        lowering.file(&file.path, file.contents, Mode::PUBLIC, &unit.at);
    }
}

fn add_to_config(unit: Unit, lowering: &mut Lowering<'_>) {
    if !unit.enabled && !unit.masked && unit.files("").is_empty() {
        return;
    }
    if lowering.config.units.iter().any(|other| other.name == unit.name) {
        lowering.found.error(
            Code::PathConflict,
            &unit.at,
            format!("{} is defined twice", unit.name),
            "join the two",
        );
    } else {
        lowering.config.units.push(unit);
    }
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
