//! What an editor asks about files as they are typed. Nothing here runs a config's local scripts.

mod fixes;
mod keys;

pub use super::check::effect_of;
pub use fixes::{Fix, fix};
pub use keys::{Completion, completions, hover};

use super::check;
use crate::input::{self, Host, Kind, kind};
use crate::request::Request;
use pilotlight_source::diagnostic::Diagnostic;
use std::path::{Path, PathBuf};

/// With `-` for `_`, and in lower case.
const USER_DATA_NAMES: &[&str] =
    &["cloud-config", "cloud-init", "cloudconfig", "user-data", "userdata", "vendor-data"];

/// An editor or a hook sends every file, and most have nothing to do with us. A name alone proves nothing,
/// and the text may not be valid YAML just now, so this looks at how its lines start.
pub fn is_ours(path: &Path, text: &str) -> bool {
    let name =
        path.file_name().unwrap_or_default().to_string_lossy().to_lowercase().replace('_', "-");
    let text = text.trim_start_matches('\u{feff}');
    let top_keys: Vec<&str> =
        text.lines().filter_map(|line| Some(line.split_once(':')?.0)).collect();
    let has_key = |keys: &[&str]| keys.iter().any(|key| top_keys.contains(key));
    let is_for_a_module =
        |key: &&str| crate::model::keys::find(key).is_some_and(|key| key.module.is_some());

    let has_header =
        matches!(kind(text), Kind::CloudConfig | Kind::Template | Kind::Archive | Kind::Boothook);
    let is_user_data = USER_DATA_NAMES.iter().any(|word| name.contains(word))
        && !has_key(&["apiVersion", "jobs", "variant"])
        && (top_keys.iter().any(is_for_a_module) && !name.ends_with(".md")
            || (name.replace('-', "").contains("userdata")
                && matches!(kind(text), Kind::Script | Kind::Mime)));
    let is_in_a_seed = (name == "network-config" && has_key(&["version", "network"]))
        || (name == "meta-data" && has_key(&["instance-id", "local-hostname"]));
    let is_inventory = match name.as_str() {
        "inventory.yaml" | "inventory.yml" => has_key(&["config", "machines"]),
        _ => has_key(&["config"]) && has_key(&["machines"]),
    };
    let is_spec = text.contains("cloudInit:") && input::is_spec(text);
    has_header
        || is_user_data
        || is_in_a_seed
        || is_inventory
        || is_spec
        || check::is_in_directory(path)
}

/// `host` has the text of the files that are open.
pub fn findings(paths: &[PathBuf], host: &Host) -> Vec<Diagnostic> {
    check::findings(paths, &Request { skips_local_scripts: true, ..Request::default() }, host)
}

/// Whether the table of keys describes this file.
pub fn is_cloud_config(path: &Path, text: &str) -> bool {
    let body = input::without_jinja_header(text.trim_start_matches('\u{feff}'));
    kind(body) == Kind::CloudConfig || path.ends_with("cloud-config.yaml")
}
