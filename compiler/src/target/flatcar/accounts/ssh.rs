//! Keys and sshd's drop-ins. sshd takes the first value that it reads, so ours sort before Flatcar's.

use super::Accounts;
use crate::node::fields;
use crate::target::flatcar::Lowering;
use crate::target::sshd;
use indexmap::IndexSet;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::yaml::Yaml;

pub fn keys(value: &Yaml, found: &mut Diagnostics) -> Vec<String> {
    let items = value
        .as_list()
        .unwrap_or(std::slice::from_ref(value))
        .iter()
        .filter(|item| !item.is_null());
    let mut keys = Vec::new();
    for item in items {
        let text = fields::scalar(item, "ssh_authorized_keys", found).unwrap_or_default();
        if text.contains("PRIVATE KEY") {
            found.error(Code::BadSshKey, &item.at, "this is a private key", "give the public one");
        }
        keys.extend(text.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned));
    }
    keys
}

pub fn lower(accounts: &mut Accounts, lowering: &mut Lowering<'_>) {
    let node = lowering.node;
    let mut flag = |key: &str| sshd::switch(lowering.get_or_default(key)?, key, lowering.found);
    let (password_auth, disable_root) = (flag("ssh_pwauth"), flag("disable_root"));

    let mut shared = lowering
        .get("ssh_authorized_keys")
        .map(|value| keys(value, lowering.found))
        .unwrap_or_default();
    shared.extend(node.root_keys.iter().map(|key| key.line.clone()));
    let receivers = [
        Some(accounts.default_user.clone()),
        (disable_root == Some(false)).then(|| "root".to_owned()),
    ];
    for name in receivers.into_iter().flatten().filter(|_| !shared.is_empty()) {
        accounts.named(&name, &node.at).user.ssh_keys.extend(shared.iter().cloned());
    }
    for account in accounts.users.values_mut() {
        // Ignition refuses a repeated key.
        account.user.ssh_keys =
            account.user.ssh_keys.drain(..).collect::<IndexSet<_>>().into_iter().collect();
    }

    let mut settings = sshd::password_logins(password_auth).to_owned();
    // In cloud-init too, keys that are given to root by name work whatever `disable_root` says.
    if disable_root == Some(true)
        && accounts.users.get("root").is_none_or(|root| root.user.ssh_keys.is_empty())
    {
        settings += "PermitRootLogin no\n";
    }
    if !settings.is_empty() {
        lowering.file(
            "/etc/ssh/sshd_config.d/10-pilotlight.conf",
            settings,
            Mode::PRIVATE,
            &node.at,
        );
    }

    let unlocked: Vec<_> =
        accounts.users.values().filter(|account| account.password_login).collect();
    let Some(first) = unlocked.first() else { return };
    if password_auth == Some(false) {
        lowering.found.note(
            Code::Ignored,
            &first.at,
            "with `ssh_pwauth: false`, unlocked passwords work on the console only",
        );
    } else {
        let names: Vec<&str> = unlocked.iter().map(|account| account.user.name.as_str()).collect();
        let content =
            format!("Match User {}\n    PasswordAuthentication yes\nMatch all\n", names.join(","));
        lowering.file(
            "/etc/ssh/sshd_config.d/20-butane-init-password-auth.conf",
            content,
            Mode::PRIVATE,
            &first.at,
        );
    }
}
