//! cloud-init syncs nothing. A power cut can therefore keep its note that a module has run, and lose
//! what the module wrote. Each such note has a line of text, which is lost along with the rest.

use super::history::HARMLESS_TO_CUT;
use super::messages;

const NOTES: &str = "/var/lib/cloud/instance/sem";

/// An error, if a note of this instance is empty.
pub fn error() -> Option<String> {
    let mut modules = Vec::new();
    for entry in std::fs::read_dir(NOTES).ok()?.flatten() {
        let name = entry.file_name().to_string_lossy().replace('-', "_");
        if let Some(module) = name.strip_prefix("config_")
            && !HARMLESS_TO_CUT.contains(&module)
            && entry.metadata().is_ok_and(|file| file.len() == 0)
        {
            modules.push(module.to_owned());
        }
    }
    modules.sort();
    let text = format!(
        "a power cut has lost what these modules wrote, and they are not run again: {}",
        modules.join(", ")
    );
    (!modules.is_empty()).then(|| messages::plain(&text))
}
