//! What cloud-init or Ignition needs before the agent runs, and so cannot be sealed. `key` and `file`
//! return the end of the message "… cannot be sealed, since it is in …".

use crate::model::document::{Settings, visit_texts};
use crate::model::{Node, own};
use pilotlight_protocol::file::NodePath;

const CLOUD_INITS_OWN: [&str; 2] = ["/etc/cloud", "/var/lib/cloud"];
const PACKAGE_MANAGERS_OWN: [&str; 4] = ["/etc/apt", "/etc/dnf", "/etc/yum.repos.d", "/etc/zypp"];
/// cloud-init and Ignition add to these. A sealed file would come later, and undo that.
#[rustfmt::skip]
const EDITED: [&str; 9] = [
    "/.ssh/authorized_keys", "/etc/fstab", "/etc/group", "/etc/hosts", "/etc/passwd", "/etc/resolv.conf", "/etc/shadow",
    "/etc/ssh/sshd_config", "/etc/sudoers",
];
/// What these keys name is used after the secrets are in place.
const LATE_KEYS: [&str; 5] = ["runcmd", own::KEY, "coreos", "final_message", "power_state"];

pub fn key(name: &str) -> String {
    format!("`{name}`, which is applied before the agent runs")
}

/// `None` if the file can wait for the agent.
pub fn file(
    path: &NodePath,
    is_replaced: bool,
    node: &Node,
    settings: &Settings,
) -> Option<String> {
    if is_replaced && EDITED.iter().any(|end| path.as_str().ends_with(end)) {
        return Some(format!("{path}, which is added to before the agent runs"));
    }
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
        visit_texts(value, &mut |text, _| is_named |= names(text, path.as_str()));
        if is_named && !LATE_KEYS.contains(&key) {
            return Some(key);
        }
    }
    None
}

/// `/etc/app` does not name `/etc/a`.
fn names(text: &str, path: &str) -> bool {
    let goes_on =
        |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || "._-/".contains(c));
    text.split(path).skip(1).any(|rest| !goes_on(rest))
}
