//! One entry of `users`.

use super::{Account, Accounts, passwords};
use crate::node::users::{self, User};
use crate::node::{self, fields};
use crate::shell;
use crate::target::flatcar::{Lowering, image, keys};
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::yaml::{Mapping, Value, Yaml};

#[rustfmt::skip]
const FIELDS: &[&str] = &[
    "name", "gecos", "homedir", "shell", "uid", "primary_group", "groups", "create_groups", "system", "no_create_home",
    "no_user_group", "no_log_init", "passwd", "hashed_passwd", "plain_text_passwd", "lock_passwd", "sudo",
    "ssh_authorized_keys", "expiredate", "inactive", "default",
];
const REFUSED: &[(&str, &str)] = &[
    ("ssh_import_id", "Flatcar cannot fetch keys by name; list them in `ssh_authorized_keys`"),
    ("coreos_ssh_import_github", "list the keys in `ssh_authorized_keys`"),
    ("coreos_ssh_import_github_users", "list the keys in `ssh_authorized_keys`"),
    ("coreos_ssh_import_url", "list the keys in `ssh_authorized_keys`"),
    ("ssh_redirect_user", "Flatcar gives the cloud's keys to core alone"),
    ("doas", "Flatcar has no doas"),
    ("selinux_user", "Ignition cannot set it"),
    ("snapuser", "Flatcar has no snap"),
];

pub fn read_all(accounts: &mut Accounts, lowering: &mut Lowering<'_>) {
    let settings = &lowering.node.settings;
    let default_user = users::default_user(settings);
    // cloud-init's default user may do anything, and so may one that takes its place.
    if let Some(user) =
        default_user.as_ref().filter(|user| !["default", "core"].contains(&user.name.as_str()))
    {
        accounts.default_user.clone_from(&user.name);
        if user.fields.entry("sudo").is_none() {
            accounts.named(&user.name, &user.at).sudo.push("ALL=(ALL) NOPASSWD:ALL".to_owned());
        }
    }
    for entry in settings.get("users").and_then(Yaml::as_list).unwrap_or_default() {
        if entry.as_map().is_some()
            && entry.get("name").is_none()
            && entry.get("snapuser").is_none()
        {
            lowering.found.error(Code::BadName, &entry.at, "this user has no `name`", "add one");
        }
    }
    let listed = users::listed(settings);
    for user in default_user
        .iter()
        .chain(&listed)
        .filter(|user| user.name != "default" || !user.fields.is_empty())
    {
        let name =
            if user.name == "default" { accounts.default_user.clone() } else { user.name.clone() };
        if lowering.found.take(node::parse_account(&name, &user.at)).is_some() {
            let commands = read(user, accounts.named(&name, &user.at), lowering);
            accounts.commands.extend(commands);
        }
    }
    for Account { user, sudo, password_login, at, .. } in accounts.users.values() {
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
}

/// Returns the commands that the booted node has to run for this user.
fn read(entry: &User, account: &mut Account, lowering: &mut Lowering<'_>) -> Vec<String> {
    let mut map = entry.fields.clone();
    for (field, reason) in REFUSED {
        let asks_nothing = |value: &Yaml| {
            value.is_null()
                || matches!(value.spelling(), Some("None" | "false" | "False"))
                || value.as_list().is_some_and(<[Yaml]>::is_empty)
        };
        if let Some(value) = map.remove(field).filter(|value| !asks_nothing(value)) {
            keys::refuse(&format!("users.{field}"), reason, &value.at, lowering.found);
        }
    }
    fields::only(&map, "users", FIELDS, lowering.found);
    if account.exists_in_image() {
        drop_creation_fields(&mut map, &account.user.name, lowering.found);
    }
    passwords::of_user(&map, account, lowering);
    let found = &mut *lowering.found;

    let mut line = |key: &str| {
        map.get(key)
            .and_then(|value| fields::line(value, key, found))
            .filter(|text| !text.is_empty())
            .map(str::to_owned)
    };
    let user = &mut account.user;
    (user.gecos, user.home, user.shell, user.primary_group) =
        (line("gecos"), line("homedir"), line("shell"), line("primary_group"));
    if let Some(home) = user
        .home
        .as_deref()
        .and_then(|home| found.take(node::parse_path(home.trim_end_matches('/'), &entry.at)))
    {
        account.home = home.to_string();
    }
    if let Some(shell) = map.get("shell").filter(|_| user.shell.is_some()) {
        check_shell(shell, lowering.node, found);
    }
    let mut flag = |key: &str| fields::flag(&map, key, found) == Some(true);
    (user.system, user.no_user_group, user.no_log_init) =
        (flag("system"), flag("no_user_group"), flag("no_log_init"));
    user.no_create_home = flag("no_create_home") || user.system;
    if !user.no_create_home
        && image::READ_ONLY
            .iter()
            .any(|directory| format!("{}/", account.home).starts_with(&format!("{directory}/")))
    {
        found.error(
            Code::UnwritablePath,
            &entry.at,
            format!("the home {} would be in read-only /usr", account.home),
            "put it in /home or /var/lib",
        );
    }
    if let Some(value) = map.get("uid") {
        user.uid =
            value.spelling().and_then(|uid| uid.parse().ok()).filter(|uid| ![0, 500].contains(uid));
        if user.uid.is_none() {
            found.error(
                Code::BadValue,
                &value.at,
                "this is no free user id",
                "use a number other than root's 0 and core's 500",
            );
        }
    }
    if let Some(value) = map.get("groups") {
        user.groups.extend(super::groups::of_user(value, found));
    }
    if let Some(value) = map
        .get("create_groups")
        .filter(|_| fields::flag(&map, "create_groups", found) == Some(false))
    {
        keys::refuse(
            "users.create_groups",
            "a missing group would stop the boot, so groups are always created",
            &value.at,
            found,
        );
    }
    user.ssh_keys.extend(
        map.get("ssh_authorized_keys")
            .map(|keys| super::ssh::keys(keys, found))
            .unwrap_or_default(),
    );
    if let Some(rules) = map.get("sudo").filter(|rules| rules.value != Value::Bool(false)) {
        let lines = fields::lines(rules, "sudo", found);
        if rules.value == Value::Bool(true) || lines.iter().any(|rule| rule.trim().is_empty()) {
            found.error(
                Code::BadValue,
                &rules.at,
                "this is no sudo rule",
                "write one such as `ALL=(ALL) NOPASSWD:ALL`, or false",
            );
        }
        account.sudo.extend(lines.into_iter().map(str::to_owned));
    }
    ageing(&map, &user.name, found)
}

/// Like cloud-init, we leave an existing account's basics alone. core stands for the default user,
/// which cloud-init would have created, so it takes a shell and a comment.
fn drop_creation_fields(map: &mut Mapping, name: &str, found: &mut Diagnostics) {
    let always = [
        "homedir",
        "uid",
        "primary_group",
        "system",
        "no_create_home",
        "no_user_group",
        "no_log_init",
    ];
    let unless_core = ["gecos", "shell", "passwd"].into_iter().filter(|_| name != "core");
    for field in always.into_iter().chain(unless_core) {
        if let Some(value) =
            map.remove(field).filter(|value| !value.is_null() && value.value != Value::Bool(false))
        {
            found.warning(
                Code::Ignored,
                &value.at,
                format!("Flatcar has the user `{name}` already, so `{field}` is not applied"),
                "remove it, or choose another name",
            );
        }
    }
    for field in ["ssh_authorized_keys", "hashed_passwd", "plain_text_passwd"]
        .into_iter()
        .filter(|_| image::SYSTEM_USERS.contains(&name))
    {
        if let Some(value) = map.get(field) {
            found.error(
                Code::BadName,
                &value.at,
                format!("`{name}` is a read-only system account on Flatcar"),
                "choose another name",
            );
        }
    }
}

fn check_shell(shell: &Yaml, node: &node::Node, found: &mut Diagnostics) {
    let path = shell.spelling().unwrap_or_default();
    let in_image = path.starts_with('/')
        && path.rsplit('/').next().is_some_and(|name| image::SHELLS.contains(&name));
    if !in_image && !node.files.iter().any(|file| file.path.as_str() == path) {
        let message = format!("Flatcar has no {path}, so this user could not log in");
        found.error(Code::MissingProgram, &shell.at, message, "use /bin/bash");
    }
}

fn ageing(map: &Mapping, name: &str, found: &mut Diagnostics) -> Vec<String> {
    let mut commands = Vec::new();
    for (field, option) in [("expiredate", "--expiredate"), ("inactive", "--inactive")] {
        let Some(value) = map.get(field).filter(|value| value.value != Value::Bool(false)) else {
            continue;
        };
        match value
            .spelling()
            .filter(|text| !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == '-'))
        {
            Some(text) => commands.push(shell::join(["usermod", option, text, name])),
            None => {
                let fix =
                    "give `inactive` a number of days, and `expiredate` a date such as 2030-01-31";
                found.error(
                    Code::BadValue,
                    &value.at,
                    format!("`{field}` cannot be {}", value.spelling().unwrap_or(value.kind())),
                    fix,
                );
            }
        }
    }
    commands
}
