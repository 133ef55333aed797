//! Whether anybody could log in.

use super::image_hints::is_for_google;
use super::scripts::mentions_any;
use crate::model::passwords::Change;
use crate::model::template::is_placeholder;
use crate::model::user::User;
use crate::model::{File, Node};
use crate::request::Provider;
use pilotlight_source::diagnostic::{Code, Diagnostics};

/// Shell with one of these may well let somebody in.
const OTHER_WAYS_IN: &[&str] = &[
    "authorized_keys",
    "chpasswd",
    "--stdin",
    "usermod -p",
    "ssh-import-id",
    "tailscale",
    "ssm-agent",
];

pub fn check(node: &Node, provider: Option<Provider>, found: &mut Diagnostics) {
    let ssh = &node.ssh;
    let has_own_keys = !ssh.root_keys.is_empty() || !ssh.authorized_keys.is_empty();
    let refuses_all_keys = ssh.refuses_cloud_keys.as_ref().filter(|_| !has_own_keys);
    // The cloud's keys go to the default user, and to root unless that is disabled.
    let root_is_open = match &ssh.disable_root {
        Some(disabled) => !disabled.value,
        None => matches!(provider, Some(Provider::Hetzner | Provider::Digitalocean)),
    };
    let has_default = node.users.keeps_default();
    let has_a_way_in = (refuses_all_keys.is_none() && (has_default || root_is_open))
        || (has_default && ssh.imports_keys)
        || node.users.declared().any(can_log_in)
        || node.passwords.changes.iter().any(|change| is_for_a_user_who_exists(change, node))
        // On GCE, the guest agent makes accounts of its own.
        || provider == Some(Provider::Gce)
        || node.files.iter().any(lets_keys_in)
        || mentions_any(node, OTHER_WAYS_IN);
    if has_a_way_in {
        return;
    }
    if let Some(at) = refuses_all_keys {
        let message = "this refuses the cloud's keys, and nobody has a key or a usable password";
        found.error(Code::LockOut, at, message, "add `ssh_authorized_keys`");
    } else if let Some(at) = &node.users.drops_default {
        let message = "this replaces the default user, and gives nobody a key or a usable password";
        let fix = "add `- default` to the list, or give a user `ssh_authorized_keys`";
        found.finding(!is_for_google(node), Code::LockOut, at, message, fix);
    }
}

fn can_log_in(user: &User) -> bool {
    // A template may put a whole list of users there.
    (!user.has_fields && is_placeholder(&user.name))
        || !user.ssh_keys.is_empty()
        || user.imports_keys
        || (!user.password.is_locked && user.password.given.is_some())
}

/// Any name may be the default user's.
fn is_for_a_user_who_exists(change: &Change, node: &Node) -> bool {
    let is_named =
        |name: &str| name == "root" || node.users.names().any(|declared| declared == name);
    node.users.keeps_default() || change.user.as_deref().is_some_and(is_named)
}

fn lets_keys_in(file: &File) -> bool {
    file.path.as_str().contains("authorized_")
        || (file.path.is_within("/etc/ssh/sshd_config.d")
            && String::from_utf8_lossy(&file.content).contains("TrustedUserCAKeys"))
}
