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
#[rustfmt::skip]
const TELLING_NAMES: &[&str] = &[
    "autoinstall", "cloud-config", "cloud-init", "cloudconfig", "meta-data", "network-config", "user-data", "userdata",
    "vendor-data",
];

/// An editor sends every YAML file and every script, and most have nothing to do with us.
pub fn is_ours(path: &Path, text: &str) -> bool {
    let name =
        path.file_name().unwrap_or_default().to_string_lossy().to_lowercase().replace('_', "-");
    let is_named = TELLING_NAMES.iter().any(|word| name.contains(word));
    let is_code =
        path.extension().is_some_and(|end| end == "tf" || end == "md" || end == "service");
    let text = text.trim_start_matches('\u{feff}');
    check::is_in_directory(path)
        || (is_named && !is_code)
        || matches!(kind(text), Kind::CloudConfig | Kind::Template | Kind::Archive | Kind::Boothook)
        || input::is_spec(text)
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
