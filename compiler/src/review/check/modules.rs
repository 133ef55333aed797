//! A list of modules in user-data replaces the image's list for that stage, and does not add to it.

use super::nodes::Job;
use super::route::Route;
use crate::model::document::Settings;
use crate::model::key::Stage;
use crate::model::template::is_placeholder;
use crate::model::{Node, keys};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;
use std::collections::HashSet;

const LISTS: [(Stage, &str); 3] = [
    (Stage::Init, "cloud_init_modules"),
    (Stage::Config, "cloud_config_modules"),
    (Stage::Final, "cloud_final_modules"),
];
/// Images differ in the stage of these, so one list alone cannot be sure to drop them.
const IN_EITHER_STAGE: &[&str] =
    &["set_passwords", "disk_setup", "mounts", "package_update_upgrade_install", "ssh_import_id"];

struct Need<'a> {
    what: String,
    module: &'static str,
    stage: Stage,
    at: &'a Location,
}

pub fn check(node: &Node, settings: &Settings, job: &Job<'_>, found: &mut Diagnostics) {
    let lists: Vec<(Stage, &str, &Yaml)> = LISTS
        .iter()
        .filter_map(|(stage, key)| Some((*stage, *key, settings.merged.get(key)?)))
        .collect();
    let listed: HashSet<String> = lists
        .iter()
        .flat_map(|(.., list)| list.as_list().unwrap_or_default())
        .filter_map(module_name)
        .collect();
    // A vendor's own merge rules may add to the image's list.
    if lists.is_empty()
        || settings.written.get("merge_how").or(settings.written.get("merge_type")).is_some()
        || listed.iter().any(|name| is_placeholder(name))
    {
        return;
    }
    for Need { what, module, stage, at } in needs(node, settings, job) {
        if let Some((_, key, _)) =
            lists.iter().find(|(own, ..)| *own == stage).filter(|_| !listed.contains(module))
        {
            let message = format!(
                "`{key}` replaces the image's list, and lacks `{module}`, which {what} needs"
            );
            let is_certain = !IN_EITHER_STAGE.contains(&module) || lists.len() == LISTS.len();
            found.finding(
                is_certain,
                Code::ModuleDropped,
                &at.start(),
                message,
                format!("add `{module}` to that list, or remove the list"),
            );
        }
    }
}

/// An entry is a name, a list that starts with one, or a map with a `name`.
fn module_name(entry: &Yaml) -> Option<String> {
    let name =
        entry.as_list().map_or(entry.get("name").or(Some(entry)), <[Yaml]>::first)?.as_str()?;
    Some(name.trim().trim_start_matches("cc_").trim_end_matches(".py").replace('-', "_"))
}

fn needs<'a>(node: &'a Node, settings: &'a Settings, job: &Job<'_>) -> Vec<Need<'a>> {
    let mut needs = Vec::new();
    let mut need = |what: &str, module, stage, at| {
        needs.push(Need { what: what.to_owned(), module, stage, at })
    };
    for (key, value) in settings.written.iter() {
        let is_off = value.is_null_or_empty_list() || value.spelling() == Some("false");
        if let Some(row) =
            key.as_str().and_then(keys::find).filter(|row| !is_off && row.name != "autoinstall")
            && let Some(module) = row.module
        {
            need(&format!("`{}`", row.name), module.name, module.stage, &key.at);
            if row.name == "runcmd" {
                need("`runcmd`", "scripts_user", Stage::Final, &key.at);
            }
        }
    }
    let is_built = job.route == Route::Built;
    if let Some(file) = node.files.iter().find(|file| !file.defer && (is_built || !file.runs())) {
        need("this file", "write_files", Stage::Init, &file.at);
    }
    if let Some(file) = node.files.iter().find(|file| file.defer) {
        need("this file", "write_files_deferred", Stage::Final, &file.at);
    }
    let script = node.files.iter().find(|file| file.runs()).map(|file| ("this script", &file.at));
    if let Some((what, at)) = script.or(job.agent.is_present().then_some(("the agent", &node.at))) {
        need(what, "scripts_user", Stage::Final, at);
        if is_built {
            need(what, "runcmd", Stage::Config, at);
        }
    }
    needs
}
