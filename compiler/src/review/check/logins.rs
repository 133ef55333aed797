//! Whether anybody could log in.

use super::commands;
use crate::node::users::{self, User};
use crate::node::{Node, fields, password};
use crate::request::Provider;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::ssh_key::{NotAKey, SshKey};
use pilotlight_source::yaml::Yaml;

const PASSWORDS: [&str; 3] = ["passwd", "hashed_passwd", "plain_text_passwd"];

pub fn check(node: &Node, found: &mut Diagnostics) {
    let users = users::declared(&node.settings);
    let lists = users
        .iter()
        .map(|user| &user.fields)
        .chain([&node.settings])
        .filter_map(|map| map.get("ssh_authorized_keys"));
    lists
        .flat_map(|list| list.as_list().unwrap_or(std::slice::from_ref(list)))
        .for_each(|key| check_key(key, found));

    for user in &users {
        for (name, value) in ["passwd", "hashed_passwd"]
            .into_iter()
            .filter_map(|name| Some((name, user.fields.get(name)?)))
        {
            check_hash(
                value,
                name,
                "give the output of `mkpasswd`, or use `plain_text_passwd`",
                found,
            );
        }
        let password = PASSWORDS
            .iter()
            .find_map(|name| user.fields.get(name))
            .filter(|value| value.as_str().is_none_or(|text| !text.starts_with(['!', '*'])));
        if let Some(password) =
            password.filter(|_| is_locked(user) && node.settings.get("coreos").is_none())
        {
            found.warning(
                Code::LockedPassword,
                &password.at,
                format!("this password of `{}` stays locked", user.name),
                "add `lock_passwd: false`",
            );
        }
    }
    let changes = node
        .settings
        .get("chpasswd")
        .and_then(|section| section.get("users")?.as_list())
        .unwrap_or_default();
    let needs_password =
        |change: &&Yaml| change.get("type").is_some_and(|kind| kind.as_str() != Some("RANDOM"));
    for change in
        changes.iter().filter(needs_password).filter(|change| change.get("password").is_none())
    {
        found.error(
            Code::MissingKey,
            &change.at,
            "this entry of `chpasswd.users` has no `password`",
            "add one, or use `type: RANDOM`",
        );
    }
    let hashes = changes
        .iter()
        .filter(|change| change.get("type").is_none_or(|kind| kind.as_str() == Some("hash")));
    for hash in hashes.filter_map(|change| change.get("password")) {
        check_hash(hash, "password", "give the output of `mkpasswd`, or add `type: text`", found);
    }
}

/// Something that a template engine has yet to fill in.
fn is_placeholder(text: &str) -> bool {
    text.starts_with('<')
        || text.contains("${")
        || text.contains("{{")
        || text.contains(crate::node::template::TOKEN_START)
        || (text.starts_with('$') && !text.contains(' ') && text.matches('$').count() == 1)
}

fn check_key(entry: &Yaml, found: &mut Diagnostics) {
    let Some(text) = entry.as_str() else { return };
    if text.contains("PRIVATE KEY") {
        return found.error(
            Code::BadSshKey,
            &entry.at,
            "this is a private key",
            "give the output of `ssh-keygen -y -f KEY`, and treat this key as leaked",
        );
    }
    let lines =
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut problems =
        lines.map(SshKey::parse).filter(|key| !matches!(key, Ok(_) | Err(NotAKey::Certificate)));
    let message = match problems.next().unwrap_or(Err(NotAKey::Certificate)) {
        Ok(_) | Err(NotAKey::Certificate) => return,
        Err(_) if is_placeholder(text) => "this is a placeholder, and no SSH key",
        Err(NotAKey::Damaged) => "this key is cut short or damaged",
        Err(NotAKey::Other) => "this is no SSH public key",
    };
    found.finding(
        !is_placeholder(text),
        Code::BadSshKey,
        &entry.at,
        message,
        "copy the line of a *.pub file, whole",
    );
}

fn check_hash(value: &Yaml, name: &str, fix: &str, found: &mut Diagnostics) {
    let text = value.spelling().unwrap_or_default().trim();
    if !(text.is_empty() || text.starts_with(['!', '*']) || password::is_hash(text)) {
        found.finding(
            !is_placeholder(text),
            Code::PlainPassword,
            &value.at,
            format!("`{name}` takes a hash, and this is none"),
            fix,
        );
    }
}

fn is_locked(user: &User) -> bool {
    user.fields.get("lock_passwd").and_then(Yaml::spelling).and_then(fields::truth) != Some(false)
}

/// The users whom `chpasswd` names.
fn changed_passwords(node: &Node) -> Vec<String> {
    let entries = |key: &str| {
        let list = node.settings.get("chpasswd").and_then(|section| section.get(key));
        list.map(|list| list.as_list().unwrap_or(std::slice::from_ref(list))).unwrap_or_default()
    };
    let pairs = entries("list")
        .iter()
        .filter_map(Yaml::as_str)
        .flat_map(str::lines)
        .filter_map(|pair| pair.trim().split(':').next());
    entries("users")
        .iter()
        .filter_map(|entry| entry.get("name")?.as_str())
        .chain(pairs)
        .map(str::to_owned)
        .collect()
}

/// The cloud's keys go to the default user, and to root unless that is disabled.
pub fn check_lock_out(node: &Node, provider: Option<Provider>, found: &mut Diagnostics) {
    let flag = |key: &str| {
        node.settings.get(key).or(node.defaults.get(key)).map(|flag| flag.value != false.into())
    };
    let has_own_keys =
        !node.root_keys.is_empty() || node.settings.get("ssh_authorized_keys").is_some();
    let gets_keys = has_own_keys || flag("allow_public_ssh_keys") != Some(false);
    let root_is_usual = matches!(provider, Some(Provider::Hetzner | Provider::Digitalocean));
    let has_default = users::keeps_default(&node.settings);
    let root_is_open = !flag("disable_root").unwrap_or(!root_is_usual);
    let can_log_in = |user: &User| {
        let is_given =
            |name: &str| user.fields.get(name).is_some_and(|value| value.as_list() != Some(&[]));
        is_given("ssh_authorized_keys")
            || is_given("ssh_import_id")
            || is_given("snapuser")
            || (!is_locked(user) && PASSWORDS.into_iter().any(is_given))
    };
    let declared = users::declared(&node.settings);
    let changed = changed_passwords(node);
    let sets_password = changed.iter().any(|name| {
        has_default || name == "root" || declared.iter().any(|user| user.name == *name)
    }) || (has_default
        && ["password", "ssh_import_id"].iter().any(|key| node.settings.get(key).is_some()));
    let shell = commands::all_text(node);
    // On GCE, the guest agent makes accounts of its own.
    let has_another_way = provider == Some(Provider::Gce)
        || node.files.iter().any(|file| {
            file.path.as_str().contains("authorized_")
                || file.path.is_within("/etc/ssh/sshd_config.d")
                    && file.content.windows(8).any(|word| word == b"TrustedU")
        })
        || [
            "authorized_keys",
            "chpasswd",
            "--stdin",
            "usermod -p",
            "ssh-import-id",
            "tailscale",
            "ssm-agent",
        ]
        .iter()
        .any(|word| shell.contains(word));
    if (gets_keys && (has_default || root_is_open))
        || sets_password
        || has_another_way
        || declared.iter().any(can_log_in)
    {
        return;
    }
    let (key, message, fix) = if gets_keys {
        (
            "users",
            "this replaces the default user, and gives nobody a key or a usable password",
            "add `- default` to the list, or give a user `ssh_authorized_keys`",
        )
    } else {
        (
            "allow_public_ssh_keys",
            "this refuses the cloud's keys, and nobody has a key or a usable password",
            "add `ssh_authorized_keys`",
        )
    };
    found.error(
        Code::LockOut,
        node.settings.entry(key).map_or(&node.at, |(key, _)| &key.at),
        message,
        fix,
    );
}
