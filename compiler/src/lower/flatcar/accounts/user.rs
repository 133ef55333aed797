//! The entries of `users` and `user`.

use super::{Account, Accounts, passwords, refuse_for_system_user, warn_not_applied};
use crate::image::flatcar as image;
use crate::lower::flatcar::Lowering;
use crate::model::groups::parse_account;
use crate::model::user::{Creation, User};
use crate::model::users::Users;
use crate::shell;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::{Located, Location};
use std::collections::HashSet;

pub fn lower(users: &Users, accounts: &mut Accounts, lowering: &mut Lowering<'_>) {
    if let Some(user) = &users.default_user
        && !user.is_default()
        && user.name != accounts.default_user
    {
        accounts.default_user.clone_from(&user.name);
        // cloud-init's default user may do anything, and so may one that takes its place.
        if user.sudo.is_none() {
            accounts.named(&user.name, &user.at).sudo.push("ALL=(ALL) NOPASSWD:ALL".to_owned());
        }
    }
    for user in users.default_user.iter().chain(&users.listed) {
        if user.is_default() && !user.has_fields {
            continue;
        }
        let name =
            if user.is_default() { accounts.default_user.clone() } else { user.name.clone() };
        // The model has refused any other name.
        if parse_account(&name, &user.at).is_ok() {
            let commands = add(user, accounts.named(&name, &user.at), lowering);
            accounts.commands.extend(commands);
        }
    }
    for account in accounts.users.values() {
        write_sudoers(account, lowering);
    }
}

/// Returns the commands that the booted node has to run for this user.
fn add(user: &User, account: &mut Account, lowering: &mut Lowering<'_>) -> Vec<String> {
    let User {
        creation,
        groups,
        needs_existing_groups,
        password,
        sudo,
        ssh_keys,
        expires_on,
        inactive_days,
        at,
        // `account` has the real name of a user called `default`.
        name: _,
        has_fields: _,
        // Its fields are among the unmodelled ones, which are refused.
        imports_keys: _,
    } = user;
    let name = account.user.name.clone();
    if account.exists_in_image() {
        set_creation(&for_existing_user(creation, &name, lowering.found), account, at, lowering);
    } else {
        set_creation(creation, account, at, lowering);
    }
    passwords::of_user(password, account, lowering);

    let distinct: HashSet<&String> = groups.value.iter().collect();
    if distinct.len() < groups.value.len() {
        lowering.found.error(
            Code::GroupClash,
            &groups.at,
            "a group here is repeated",
            "list each group once",
        );
    }
    account.user.groups.extend(groups.value.iter().cloned());
    if let Some(at) = needs_existing_groups {
        let reason = "a missing group would stop the boot, so groups are always created";
        lowering.refuse("users.create_groups", reason, at);
    }
    if let Some(key) = ssh_keys.first() {
        refuse_for_system_user(&name, &key.at, lowering.found);
    }
    account.user.ssh_keys.extend(ssh_keys.iter().map(|key| key.value.clone()));
    account.sudo.extend(sudo.iter().flatten().cloned());

    let mut commands = Vec::new();
    for (option, field) in [("--expiredate", expires_on), ("--inactive", inactive_days)] {
        if let Some(field) = field {
            commands.push(shell::join(["usermod", option, &field.value, &name]));
        }
    }
    commands
}

/// A user may be named twice, as in `user` and in `users`, so an absent field changes nothing.
fn set_creation(
    creation: &Creation,
    account: &mut Account,
    at: &Location,
    lowering: &mut Lowering<'_>,
) {
    let Creation {
        gecos,
        home,
        shell,
        uid,
        primary_group,
        system,
        no_create_home,
        no_user_group,
        no_log_init,
    } = creation;
    let user = &mut account.user;
    if let Some(gecos) = gecos {
        user.gecos = Some(gecos.value.clone());
    }
    if let Some(home) = home {
        user.home = Some(home.value.clone());
        if let Some(path) = lowering.path(home.value.trim_end_matches('/'), at) {
            account.home = path.to_string();
        }
    }
    if let Some(shell) = shell {
        check_shell(shell, lowering);
        user.shell = Some(shell.value.clone());
    }
    if let Some(uid) = uid {
        if uid.value == image::CORE_UID {
            let message = "on Flatcar, this is the id of `core`";
            lowering.found.error(Code::BadValue, &uid.at, message, "use another number");
        }
        user.uid = Some(uid.value);
    }
    if let Some(group) = primary_group {
        user.primary_group = Some(group.value.clone());
    }
    user.system |= system.is_some();
    // coreos-cloudinit gives a system user a home too.
    let makes_home =
        if lowering.follows_coreos { no_create_home.is_none() } else { creation.makes_home() };
    user.no_create_home |= !makes_home;
    user.no_user_group |= no_user_group.is_some();
    user.no_log_init |= no_log_init.is_some();

    let home = format!("{}/", account.home);
    if !user.no_create_home
        && image::READ_ONLY.iter().any(|directory| home.starts_with(&format!("{directory}/")))
    {
        let message = format!("the home {} would be in read-only /usr", account.home);
        lowering.found.error(Code::UnwritablePath, at, message, "put it in /home or /var/lib");
    }
}

/// Like cloud-init, we leave an existing account's basics alone. core stands for the default user,
/// which cloud-init would have created, so it takes a shell and a comment.
fn for_existing_user(creation: &Creation, name: &str, found: &mut Diagnostics) -> Creation {
    let Creation {
        gecos,
        home,
        shell,
        uid,
        primary_group,
        system,
        no_create_home,
        no_user_group,
        no_log_init,
    } = creation;
    let mut ignored = vec![
        ("homedir", home.as_ref().map(|home| &home.at)),
        ("uid", uid.as_ref().map(|uid| &uid.at)),
        ("primary_group", primary_group.as_ref().map(|group| &group.at)),
        ("system", system.as_ref()),
        ("no_create_home", no_create_home.as_ref()),
        ("no_user_group", no_user_group.as_ref()),
        ("no_log_init", no_log_init.as_ref()),
    ];
    let mut kept = Creation::default();
    if name == image::IMAGE.default_user {
        (kept.gecos, kept.shell) = (gecos.clone(), shell.clone());
    } else {
        ignored.push(("gecos", gecos.as_ref().map(|gecos| &gecos.at)));
        ignored.push(("shell", shell.as_ref().map(|shell| &shell.at)));
    }
    for (field, at) in ignored {
        if let Some(at) = at {
            warn_not_applied(name, field, at, found);
        }
    }
    kept
}

fn check_shell(shell: &Located<String>, lowering: &mut Lowering<'_>) {
    let path = &shell.value;
    let is_in_image = path.rsplit('/').next().is_some_and(|name| image::SHELLS.contains(&name));
    if !is_in_image && lowering.authors_file(path).is_none() {
        let message = format!("Flatcar has no {path}, so this user could not log in");
        lowering.found.error(Code::MissingProgram, &shell.at, message, "use /bin/bash");
    }
}

fn write_sudoers(account: &Account, lowering: &mut Lowering<'_>) {
    let Account { user, sudo, password_login, at, .. } = account;
    let name = &user.name;
    let is_plain =
        name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c));
    if !is_plain && (*password_login || !sudo.is_empty()) {
        let message = format!("`{name}` could be read as syntax in sshd's or sudo's config");
        lowering.found.error(
            Code::BadName,
            at,
            message,
            "use lowercase letters, digits, `_` and `-`",
        );
    } else if !sudo.is_empty() {
        let rules: String = sudo.iter().map(|rule| format!("{name} {rule}\n")).collect();
        lowering.file(&format!("/etc/sudoers.d/{name}"), rules, Mode::PRIVATE, at);
    }
}
