//! What cloud-init or Ignition needs before the agent runs. Each function words that for a message.

use crate::model::document::{Settings, visit_texts};
use crate::model::{Node, own};
use pilotlight_protocol::file::NodePath;

const CLOUD_INITS_OWN: [&str; 2] = ["/etc/cloud", "/var/lib/cloud"];
const PACKAGE_MANAGERS_OWN: [&str; 4] = ["/etc/apt", "/etc/dnf", "/etc/yum.repos.d", "/etc/zypp"];
/// What these keys name is used after the secrets are in place.
const LATE_KEYS: [&str; 5] = ["runcmd", own::KEY, "coreos", "final_message", "power_state"];

pub fn key(name: &str) -> String {
    format!("`{name}`, which is applied before the agent runs")
}

/// `None` if the file can wait for the agent.
pub fn file(path: &NodePath, node: &Node, settings: &Settings) -> Option<String> {
    let is_within = |directories: &[&str]| directories.iter().any(|one| path.is_within(one));
    let packages = &node.packages;
    let has_packages = !packages.list.is_empty() || packages.update || packages.upgrade;
    let reader = if is_within(&CLOUD_INITS_OWN) {
        "cloud-init".to_owned()
    } else if has_packages && is_within(&PACKAGE_MANAGERS_OWN) {
        "the package manager".to_owned()
    } else {
        format!("`{}`", key_that_names(path, settings)?)
    };
    Some(format!("{path}, which {reader} reads before the agent runs"))
}

/// Such as `mounts`, with a file of credentials among its options.
fn key_that_names<'a>(path: &NodePath, settings: &'a Settings) -> Option<&'a str> {
    for (key, value) in settings.merged.iter() {
        let (key, mut is_named) = (key.spelling().unwrap_or_default(), false);
        visit_texts(value, &mut |text, _| is_named |= text.contains(path.as_str()));
        if is_named && !LATE_KEYS.contains(&key) {
            return Some(key);
        }
    }
    None
}
