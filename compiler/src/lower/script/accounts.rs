//! Users, groups, keys and sshd, on a running host.

use super::refuse;
use crate::lower::sshd;
use crate::lower::work::{Phase, Work};
use crate::model::groups::Group;
use crate::model::passwords::{Password, UserPassword};
use crate::model::ssh::Ssh;
use crate::model::user::{Creation, User};
use crate::model::users::Users;
use crate::shell;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::ssh_key::SshKey;

/// The table of keys refuses `user`, `ssh_keys` and the other keys of SSH that are not used here.
pub fn add(
    users: &Users,
    groups: &[Group],
    ssh: &Ssh,
    at: &Location,
    work: &mut Work,
    found: &mut Diagnostics,
) {
    let mut commands = Vec::new();
    for group in groups {
        commands.push(shell::join(["add_group", &group.name]));
    }
    for user in &users.listed {
        if !user.is_default() {
            add_user(user, &mut commands, found);
        } else if user.has_fields {
            let message = "a script cannot tell who the host's default user is, so these fields are not applied";
            found.warning(Code::Ignored, &user.at, message, "give the user's real name");
        } else {
            found.note(
                Code::AlreadyTrue,
                &user.at,
                "a running host has whatever default user it has",
            );
        }
    }
    for group in groups {
        for member in &group.members {
            commands.push(shell::join(["usermod", "-aG", &group.name, "--", member]));
        }
    }
    for key in &ssh.authorized_keys {
        commands.push(shell::join(["add_key", "root", &key.value]));
    }
    for key in &ssh.root_keys {
        commands.push(shell::join(["add_key", "root", &key.line]));
    }

    let mut settings = sshd::password_logins(ssh.password_logins).to_owned();
    if let Some(disable_root) = ssh.disable_root.as_ref().filter(|switch| switch.value) {
        settings += "PermitRootLogin no\n";
        if !users.listed.iter().any(can_log_in) {
            let message =
                "this would lock everyone out, as no other user gets a valid key and a shell";
            found.error(
                Code::NoSshKey,
                &disable_root.at,
                message,
                "add one, or pass --skip disable_root",
            );
        }
    }
    if !settings.is_empty() {
        commands.push(shell::join(["restrict_sshd", &settings]));
    }
    work.commands(Phase::System, "users", include_str!("shell/accounts.sh"), &commands, at);
}

fn can_log_in(user: &User) -> bool {
    let shell = user.creation.shell.as_ref().map_or("", |shell| &shell.value);
    let has_shell = !shell.ends_with("/nologin") && !shell.ends_with("/false");
    let has_key = user.ssh_keys.iter().any(|key| SshKey::parse(&key.value).is_ok());
    has_shell && has_key && user.name != "root" && !user.is_default()
}

fn add_user(user: &User, commands: &mut Vec<String>, found: &mut Diagnostics) {
    let User {
        name,
        creation,
        groups,
        needs_existing_groups,
        password,
        sudo,
        ssh_keys,
        expires_on,
        inactive_days,
        at: _,
        has_fields: _,
        // Its fields are among the unmodelled ones, which are refused.
        imports_keys: _,
    } = user;
    if let Some(at) = needs_existing_groups {
        refuse("users.create_groups", at, found);
    }
    for (key, field) in [("users.expiredate", expires_on), ("users.inactive", inactive_days)] {
        if let Some(field) = field {
            refuse(key, &field.at, found);
        }
    }

    for group in
        groups.value.iter().chain(creation.primary_group.as_ref().map(|group| &group.value))
    {
        commands.push(shell::join(["add_group", group]));
    }
    commands.push(useradd(name, creation, found));
    if !groups.value.is_empty() {
        commands.push(shell::join(["usermod", "-aG", &groups.value.join(","), name]));
    }
    set_password(name, password, commands, found);
    if let Some(rules) = sudo.as_ref().filter(|rules| !rules.is_empty()) {
        let content: String = rules.iter().map(|rule| format!("{name} {rule}\n")).collect();
        let path = User::sudoers_path(name);
        commands.push(shell::join(["write_private", &path, &content]));
    }
    for key in ssh_keys {
        commands.push(shell::join(["add_key", name, &key.value]));
    }
}

fn useradd(name: &str, creation: &Creation, found: &mut Diagnostics) -> String {
    let Creation {
        gecos,
        home,
        shell,
        uid,
        primary_group,
        system,
        no_create_home: _,
        no_user_group,
        no_log_init,
    } = creation;
    for (key, switch) in
        [("users.no_user_group", no_user_group), ("users.no_log_init", no_log_init)]
    {
        if let Some(at) = switch {
            refuse(key, at, found);
        }
    }
    let mut words = vec!["add_user", name, if creation.makes_home() { "-m" } else { "-M" }];
    if system.is_some() {
        words.push("--system");
    }
    for (option, field) in [("--comment", gecos), ("--home-dir", home), ("--shell", shell)] {
        if let Some(field) = field {
            words.extend([option, &field.value]);
        }
    }
    let uid = uid.as_ref().map(|uid| uid.value.to_string());
    if let Some(uid) = &uid {
        words.extend(["--uid", uid]);
    }
    if let Some(group) = primary_group {
        words.extend(["--gid", &group.value]);
    }
    shell::join(words)
}

/// The user may exist with a password of its own, which is locked only if the author says so.
fn set_password(
    name: &str,
    password: &UserPassword,
    commands: &mut Vec<String>,
    found: &mut Diagnostics,
) {
    if password.stated_lock == Some(true) {
        commands.push(shell::join(["usermod", "-L", name]));
    }
    let Some(given) = &password.given else { return };
    let Password::Hash(hash) = &given.password else {
        return refuse(&format!("users.{}", given.field), &given.at, found);
    };
    let lock = if password.is_locked { "!" } else { "" };
    commands.push(shell::join(["set_hash", name, &format!("{lock}{hash}")]));
}
