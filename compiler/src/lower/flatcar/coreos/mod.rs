//! The `coreos` key of coreos-cloudinit.

mod units;

use super::config::Unit;
use super::{Lowering, systemd};
use crate::lower::late_files::{self, LateFile};
use crate::lower::work::Phase;
use crate::model::coreos::{Coreos, DropIn, Section, Variable};
use crate::model::{File, template};
use crate::shell;
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_source::location::{Located, Location};

pub fn lower(coreos: &Coreos, lowering: &mut Lowering<'_>) {
    let Coreos { units, update, locksmith, flannel, oem, retired } = coreos;
    for Located { value: name, at } in retired {
        lowering.refuse(&format!("coreos.{name}"), &format!("Flatcar no longer ships {name}"), at);
    }
    if let Some(units) = units {
        units::lower(units, lowering);
    }
    if let Some(update) = update {
        lower_update(update, lowering);
    }
    if let Some(locksmith) = locksmith {
        lower_locksmith(locksmith, lowering);
    }
    if let Some(Section { variables, at }) = flannel {
        let mut content = String::new();
        for Variable { name, value } in variables {
            content +=
                &assignment(&format!("FLANNELD_{}", name.replace("INTERFACE", "IFACE")), value);
        }
        lowering.file("/run/flannel/options.env", content, Mode::PUBLIC, at);
    }
    if let Some(oem) = oem {
        lowering.file("/etc/oem-release", assignments(oem), Mode::PUBLIC, &oem.at);
    }
    add_environment(lowering);
}

/// A line for a file that systemd or a shell reads.
fn assignment(name: &str, value: &str) -> String {
    format!("{name}={}\n", shell::quote(value))
}

fn assignments(section: &Section) -> String {
    section.variables.iter().map(|variable| assignment(&variable.name, &variable.value)).collect()
}

/// The author may have an entry for it in `units` too.
fn locksmith_unit<'a>(at: &Location, lowering: &'a mut Lowering<'_>) -> Option<&'a mut Unit> {
    let (units, name) = (&mut lowering.config.units, "locksmithd.service");
    if units.iter().all(|unit| unit.name != name) {
        units.push(Unit::new(name, None, at));
    }
    units.iter_mut().find(|unit| unit.name == name)
}

fn lower_update(update: &Section, lowering: &mut Lowering<'_>) {
    if update.get("REBOOT_STRATEGY") == Some("off")
        && let Some(unit) = locksmith_unit(&update.at, lowering)
    {
        unit.masked = true;
    }
    let path = NodePath::fixed("/etc/flatcar/update.conf");
    // The image's file names its release channel, which has to stay unless it is set here.
    let append = update.get("GROUP").is_none();
    lowering
        .work
        .files
        .push(File { append, ..File::plain(path, assignments(update), Mode::PUBLIC, &update.at) });
}

fn lower_locksmith(locksmith: &Section, lowering: &mut Lowering<'_>) {
    let mut contents = "[Service]\n".to_owned();
    for Variable { name, value } in &locksmith.variables {
        let prefix = if name.starts_with("WINDOW_") { "REBOOT" } else { "LOCKSMITHD" };
        contents +=
            &format!("Environment={}\n", systemd::quoted(&format!("{prefix}_{name}={value}")));
    }
    if let Some(unit) = locksmith_unit(&locksmith.at, lowering) {
        unit.drop_ins.push(DropIn {
            name: "20-cloudinit.conf".to_owned(),
            contents,
            contents_at: locksmith.at.clone(),
        });
    }
}

/// coreos-cloudinit records the addresses in `/etc/environment`, where units look for them.
fn add_environment(lowering: &mut Lowering<'_>) {
    let path = NodePath::fixed("/etc/environment");
    // As there, the author's own file takes the place of this one.
    if lowering.authors_file(path.as_str()).is_some() {
        return;
    }
    let mut lines = String::new();
    for placeholder in &template::COREOS {
        let name = format!("COREOS_{}", placeholder.name.to_ascii_uppercase());
        if is_mentioned(&name, lowering) {
            lines += &assignment(&name, &placeholder.token());
        }
    }
    if !lines.is_empty() {
        // The image has a symlink there, to which Ignition cannot append.
        let file = File { append: true, ..File::plain(path, lines, Mode::PUBLIC, lowering.at) };
        let files = vec![LateFile { file, keep_copy: true }];
        let work = &mut lowering.work;
        let copies = late_files::add(files, Phase::Files, "environment", work, lowering.found);
        work.files.extend(copies);
    }
}

fn is_mentioned(word: &str, lowering: &Lowering<'_>) -> bool {
    let mut files = lowering.authors_files.iter().chain(&lowering.work.files);
    let mut unit_files = lowering.config.units.iter().flat_map(|unit| unit.files(""));
    files.any(|file| String::from_utf8_lossy(&file.content).contains(word))
        || unit_files.any(|file| file.contents.contains(word))
}
