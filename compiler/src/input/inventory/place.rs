//! Finds the inventory that belongs to a directory.

use crate::input::Host;
use pilotlight_source::yaml::{self, Yaml};
use std::path::{Path, PathBuf};

pub const USUAL_NAME: &str = "inventory.yaml";

/// The inventory that a directory stands for. One that names no `config` is only for `serve`.
pub fn inside(directory: &Path, host: &Host) -> Option<PathBuf> {
    let path = directory.join(USUAL_NAME);
    let file = host.disk().read(&path).ok()?;
    // One that cannot be read must be reported, and not passed over.
    let root = file.text().ok().and_then(|text| yaml::read(&text, &file.at).ok());
    root.is_none_or(|document| !configs(&document.root).is_empty()).then_some(path)
}

/// The inventory beside a config directory, if it builds that directory.
pub fn that_builds(directory: &Path, host: &Host) -> Option<PathBuf> {
    let wanted = directory.canonicalize().ok()?;
    let above = if directory.file_name().is_some() {
        directory.parent()?.to_owned()
    } else {
        directory.join("..")
    };
    let file = host.disk().read(&above.join(USUAL_NAME)).ok()?;
    let root = yaml::read(&file.text().ok()?, &file.at).ok()?.root;
    let is_wanted =
        |config: &&str| above.join(config).canonicalize().is_ok_and(|path| path == wanted);
    configs(&root).iter().any(is_wanted).then(|| above.join(USUAL_NAME))
}

fn configs(root: &Yaml) -> Vec<&str> {
    let Some(machines) = root.get("machines").and_then(Yaml::as_list) else { return Vec::new() };
    let groups = root.get("groups").and_then(Yaml::as_map).into_iter().flat_map(|map| map.iter());
    let entries = [root].into_iter().chain(groups.map(|(_, group)| group)).chain(machines);
    entries.filter_map(|entry| entry.get("config")?.spelling()).collect()
}
