//! Keys and sshd's drop-ins. sshd takes the first value that it reads, so ours sort before Flatcar's.

use super::{Account, Accounts};
use crate::lower::flatcar::Lowering;
use crate::lower::sshd;
use crate::model::ssh::Ssh;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::Code;
use std::collections::HashSet;

const PASSWORD_USERS_PATH: &str = "/etc/ssh/sshd_config.d/20-butane-init-password-auth.conf";

pub fn lower(ssh: &Ssh, accounts: &mut Accounts, lowering: &mut Lowering<'_>) {
    let Ssh {
        authorized_keys,
        root_keys,
        password_logins,
        disable_root,
        // These are files, and no matter of accounts.
        host_keys: _,
        // The table of keys refuses these.
        refuses_cloud_keys: _,
        imports_keys: _,
    } = ssh;
    let disable_root = disable_root.as_ref().map(|switch| switch.value);

    let mut shared: Vec<String> = authorized_keys.iter().map(|key| key.value.clone()).collect();
    shared.extend(root_keys.iter().map(|key| key.line.clone()));
    if !shared.is_empty() {
        let default_user = accounts.default_user.clone();
        accounts.named(&default_user, lowering.at).user.ssh_keys.extend(shared.clone());
        if disable_root == Some(false) {
            accounts.named("root", lowering.at).user.ssh_keys.extend(shared);
        }
    }
    for account in accounts.users.values_mut() {
        // Ignition refuses a repeated key.
        let mut seen = HashSet::new();
        account.user.ssh_keys.retain(|key| seen.insert(key.clone()));
    }

    let mut settings = sshd::password_logins(*password_logins).to_owned();
    // In cloud-init too, keys that are given to root by name work whatever `disable_root` says.
    let root_has_keys =
        accounts.users.get("root").is_some_and(|root| !root.user.ssh_keys.is_empty());
    if disable_root == Some(true) && !root_has_keys {
        settings += "PermitRootLogin no\n";
    }
    if !settings.is_empty() {
        lowering.file(sshd::SETTINGS_PATH, settings, Mode::PRIVATE, lowering.at);
    }
    allow_passwords(accounts, *password_logins, lowering);
}

/// Lets in by password those users whose own is unlocked.
fn allow_passwords(
    accounts: &Accounts,
    password_logins: Option<bool>,
    lowering: &mut Lowering<'_>,
) {
    let unlocked: Vec<&Account> =
        accounts.users.values().filter(|account| account.password_login).collect();
    let Some(first) = unlocked.first() else { return };
    if password_logins == Some(false) {
        let message = "with `ssh_pwauth: false`, unlocked passwords work on the console only";
        return lowering.found.note(Code::Ignored, &first.at, message);
    }
    let names: Vec<&str> = unlocked.iter().map(|account| account.user.name.as_str()).collect();
    let content =
        format!("Match User {}\n    PasswordAuthentication yes\nMatch all\n", names.join(","));
    lowering.file(PASSWORD_USERS_PATH, content, Mode::PRIVATE, &first.at);
}
