//! A unit's program that cannot run from where it lies.

use super::units::{Unit, Units};
use crate::image::flatcar;
use crate::model::mounts::Entry;
use crate::model::{Node, Platform};
use crate::review::check::named_paths::NamedPaths;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use std::collections::{HashMap, HashSet};
use std::path::Path;

struct Obstacle {
    is_certain: bool,
    problem: String,
    fix: &'static str,
}

pub fn check(units: &Units, node: &Node, platform: Platform, found: &mut Diagnostics) {
    let paths: HashSet<&str> = node.files.iter().map(|file| file.path.as_str()).collect();
    let scripts: HashMap<&str, &str> = node
        .files
        .iter()
        .filter(|file| file.path.name().ends_with(".sh"))
        .map(|file| (file.path.name(), file.path.as_str()))
        .collect();
    let mut no_exec = Vec::new();
    for entry in node.mounts.iter().flat_map(|mounts| &mounts.value) {
        if let Entry::Mount(mount) = entry
            && mount.options.split(',').any(|option| option == "noexec")
        {
            no_exec.push(mount.point.as_str());
        }
    }
    let named = NamedPaths::of(node);
    for unit in units.values() {
        for setting in unit.settings.iter().filter(|setting| setting.is_command()) {
            let program = setting.program();
            let name = program.rsplit('/').next().unwrap_or(program);
            let elsewhere =
                scripts.get(name).filter(|_| !paths.contains(program) && !named.has(name));
            let misplaced = elsewhere.map(|path| Obstacle {
                is_certain: false,
                problem: format!("the config delivers it as {path}"),
                fix: "use the same path in both places",
            });
            if let Some(Obstacle { is_certain, problem, fix }) =
                obstacle(program, unit, &no_exec, platform).or(misplaced)
            {
                // With a `-`, the unit goes on without it.
                let is_fatal = is_certain && !setting.value.starts_with('-');
                found.finding(
                    is_fatal,
                    Code::MissingProgram,
                    &setting.at,
                    format!("{program} cannot run, as {problem}"),
                    fix,
                );
            }
        }
    }
}

fn obstacle(program: &str, unit: &Unit, no_exec: &[&str], platform: Platform) -> Option<Obstacle> {
    let is_in = |directories: &[&str]| {
        directories.iter().any(|directory| Path::new(program).starts_with(directory))
    };
    let is_on = |key: &str| ["yes", "true", "on", "1", "tmpfs"].contains(&unit.value(key));
    let (is_flatcar, name) =
        (platform == Platform::Flatcar, program.rsplit('/').next().unwrap_or(program));
    let move_it = "move it to /opt/bin";
    let (is_certain, problem, fix) = if is_in(no_exec) {
        (true, "this config mounts its file system noexec", move_it)
    } else if is_flatcar && is_in(&["/etc"]) {
        (true, "Flatcar mounts /etc noexec", "put `/bin/bash` before it, or move it to /opt/bin")
    } else if is_flatcar && flatcar::ABSENT_PROGRAMS.contains(&name) && !is_in(&["/opt", "/home"]) {
        (false, "Flatcar lacks it", "run it in a container")
    } else if !is_flatcar && is_in(&["/run", "/var/run"]) {
        (false, "Debian and Ubuntu mount /run noexec", move_it)
    } else if is_in(&["/tmp", "/var/tmp"]) && (is_on("PrivateTmp") || is_on("DynamicUser")) {
        (true, "this unit gets an empty /tmp of its own", move_it)
    } else if is_in(&["/home", "/root"])
        && is_on("ProtectHome")
        && unit.values("BindPaths").chain(unit.values("BindReadOnlyPaths")).next().is_none()
    {
        (true, "`ProtectHome` hides it", move_it)
    } else if is_in(&["/root"]) && !["", "root", "0"].contains(&unit.value("User")) {
        (false, "only root may enter /root", move_it)
    } else {
        return None;
    };
    Some(Obstacle { is_certain, problem: problem.to_owned(), fix })
}
