//! Users, groups, keys and sshd, on a running host.

use super::refuse_other_fields;
use crate::node::users::{self, User};
use crate::node::{self, Node, fields, password};
use crate::shell;
use crate::target::sshd;
use crate::target::work::{Phase, Work};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::ssh_key::SshKey;
use pilotlight_source::yaml::{Mapping, Value, Yaml};

#[rustfmt::skip]
const FIELDS: &[&str] = &[
    "name", "gecos", "homedir", "shell", "uid", "primary_group", "groups", "system", "no_create_home", "passwd", "hashed_passwd",
    "lock_passwd", "sudo", "ssh_authorized_keys",
];

pub fn add(node: &Node, settings: &Mapping, work: &mut Work, found: &mut Diagnostics) {
    let (mut commands, mut memberships) = (Vec::new(), Vec::new());
    for group in settings.get("groups").map(users::groups).unwrap_or_default() {
        found.take(node::parse_account(&group.name, &group.at));
        commands.push(shell::join(["add_group", &group.name]));
        memberships.extend(
            group
                .members
                .iter()
                .map(|member| shell::join(["usermod", "-aG", &group.name, "--", member])),
        );
    }
    let listed = users::listed(settings);
    for user in &listed {
        if user.name == "default" {
            found.note(
                Code::AlreadyTrue,
                &user.at,
                "a running host has whatever default user it has",
            );
        } else if found.take(node::parse_account(&user.name, &user.at)).is_some() {
            add_user(user, &mut commands, found);
        }
    }
    commands.append(&mut memberships);

    let mut root_keys = settings
        .get("ssh_authorized_keys")
        .map(|keys| fields::lines(keys, "ssh_authorized_keys", found))
        .unwrap_or_default();
    root_keys.extend(node.root_keys.iter().map(|key| key.line.as_str()));
    commands.extend(root_keys.iter().map(|key| shell::join(["add_key", "root", key])));

    let passwords =
        settings.get("ssh_pwauth").and_then(|value| sshd::switch(value, "ssh_pwauth", found));
    let mut sshd = sshd::password_logins(passwords).to_owned();
    if let Some(value) = settings
        .get("disable_root")
        .filter(|value| fields::boolean(value, "disable_root", found) == Some(true))
    {
        if listed.iter().any(can_log_in) {
            sshd += "PermitRootLogin no\n";
        } else {
            found.error(
                Code::NoSshKey,
                &value.at,
                "this would lock everyone out, as no other user gets a valid key and a shell",
                "add one, or pass --skip disable_root",
            );
        }
    }
    commands.extend((!sshd.is_empty()).then(|| shell::join(["restrict_sshd", &sshd])));
    work.commands(Phase::System, "users", include_str!("shell/accounts.sh"), &commands, &node.at);
}

fn can_log_in(user: &User) -> bool {
    let shell = user.fields.get("shell").and_then(Yaml::as_str).unwrap_or_default();
    let keys = user.fields.get("ssh_authorized_keys");
    let keys = keys.map(|keys| keys.as_list().unwrap_or(std::slice::from_ref(keys)));
    let is_key = |key: &Yaml| key.as_str().is_some_and(|line| SshKey::parse(line).is_ok());
    let has_shell = !shell.ends_with("/nologin") && !shell.ends_with("/false");
    has_shell
        && !["root", "default"].contains(&user.name.as_str())
        && keys.is_some_and(|keys| keys.iter().any(is_key))
}

fn add_user(user: &User, commands: &mut Vec<String>, found: &mut Diagnostics) {
    let (name, map) = (user.name.as_str(), &user.fields);
    refuse_other_fields(map, "users", FIELDS, found);
    let groups = map.get("groups").map(users::names).unwrap_or_default();
    for group in groups.iter().map(String::as_str).chain(fields::text(map, "primary_group", found))
    {
        found.take(node::parse_account(group, &user.at));
        commands.push(shell::join(["add_group", group]));
    }
    let is_system = fields::flag(map, "system", found) == Some(true);
    let has_home = !is_system && fields::flag(map, "no_create_home", found) != Some(true);
    let mut words = vec!["add_user", name, if has_home { "-m" } else { "-M" }];
    words.extend(is_system.then_some("--system"));
    for (field, option) in [
        ("gecos", "--comment"),
        ("homedir", "--home-dir"),
        ("shell", "--shell"),
        ("uid", "--uid"),
        ("primary_group", "--gid"),
    ] {
        words.extend(
            map.get(field)
                .and_then(|value| fields::line(value, field, found))
                .into_iter()
                .flat_map(|value| [option, value]),
        );
    }
    commands.push(shell::join(words));
    commands.extend(
        (!groups.is_empty()).then(|| shell::join(["usermod", "-aG", &groups.join(","), name])),
    );

    let locks = fields::flag(map, "lock_passwd", found);
    commands.extend((locks == Some(true)).then(|| shell::join(["usermod", "-L", name])));
    let lock = if locks == Some(false) { "" } else { "!" };
    let hash = map.get("hashed_passwd").or(map.get("passwd")).and_then(|value| {
        let hash = fields::line(value, "passwd", found)?;
        found.take(
            password::fits_shadow(hash).then_some(hash).ok_or_else(|| password::no_hash(&value.at)),
        )
    });
    commands.extend(hash.map(|hash| shell::join(["set_hash", name, &format!("{lock}{hash}")])));
    if let Some(rules) = map.get("sudo").filter(|rules| rules.value != Value::Bool(false)) {
        let rules: String = fields::lines(rules, "sudo", found)
            .iter()
            .map(|rule| format!("{name} {rule}\n"))
            .collect();
        // sudo skips a file whose name has a dot.
        commands.push(shell::join([
            "write_private",
            &format!("/etc/sudoers.d/{}", name.replace('.', "_")),
            &rules,
        ]));
    }
    let keys = map
        .get("ssh_authorized_keys")
        .map(|keys| fields::lines(keys, "ssh_authorized_keys", found));
    commands.extend(keys.unwrap_or_default().iter().map(|key| shell::join(["add_key", name, key])));
}
