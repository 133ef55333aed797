//! Passwords. Only hashes reach the output, and no message shows either.

use super::{Account, Accounts};
use crate::node::password as shadow;
use crate::node::{Node, fields};
use crate::shell;
use crate::target::flatcar::{Lowering, image};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Mapping;
use pilotlight_system::digest::sha256;

enum Password<'a> {
    Hash(&'a str),
    Plain(&'a str),
    Random,
}

pub fn of_user(map: &Mapping, account: &mut Account, lowering: &mut Lowering<'_>) {
    let found = &mut *lowering.found;
    let name = &account.user.name;
    // The first of these wins in cloud-init.
    let given = ["hashed_passwd", "plain_text_passwd", "passwd"]
        .into_iter()
        .find_map(|key| Some((key, map.get(key)?)));
    let hash = given.and_then(|(key, value)| {
        let text = fields::line(value, key, found).filter(|text| !text.is_empty())?;
        let password =
            if key == "plain_text_passwd" { Password::Plain(text) } else { Password::Hash(text) };
        hash(&password, name, lowering.node, &value.at, found)
    });
    let lock = fields::flag(map, "lock_passwd", found);
    account.password_login |= lock == Some(false);
    let Some(hash) = hash else { return };
    let is_locked = hash.starts_with(['!', '*']);
    if let Some((_, value)) = given.filter(|_| is_locked && lock == Some(false)) {
        found.error(
            Code::BadValue,
            &value.at,
            "this hash is locked, and `lock_passwd` is false",
            "give a usable hash, or remove `lock_passwd`",
        );
    }
    // coreos-cloudinit locks nothing.
    let lock = lock.unwrap_or(lowering.node.settings.entry("coreos").is_none());
    account.user.password_hash = Some(if lock && !is_locked { format!("!{hash}") } else { hash });
}

fn hash(
    password: &Password<'_>,
    user: &str,
    node: &Node,
    at: &Location,
    found: &mut Diagnostics,
) -> Option<String> {
    found.take(match password {
        Password::Random => return None,
        Password::Hash(hash) => {
            shadow::fits_shadow(hash).then(|| (*hash).to_owned()).ok_or_else(|| shadow::no_hash(at))
        }
        Password::Plain(text) => {
            let contents = node.files.iter().map(|file| sha256(&file.content));
            shadow::hash(text, &contents.chain([user.to_owned()]).collect::<String>())
                .ok_or_else(|| shadow::too_long(at))
        }
    })
}

/// `chpasswd` and the top-level `password`. Both come after `users`, and unlock the password.
pub fn chpasswd(accounts: &mut Accounts, lowering: &mut Lowering<'_>) {
    let (section, top_level) = (lowering.get("chpasswd"), lowering.get("password"));
    let found = &mut *lowering.found;
    let map = section.and_then(|section| fields::map(section, "chpasswd", found));
    let mut changes = map.map(|map| listed(map, found)).unwrap_or_default();
    let default_user = accounts.default_user.clone();
    match top_level {
        Some(value) if changes.is_empty() => {
            changes.extend(
                fields::line(value, "password", found)
                    .map(|text| (default_user.as_str(), guess(text), &value.at)),
            );
        }
        Some(value) => found.warning(
            Code::Ignored,
            &value.at,
            "as in cloud-init, `chpasswd` is used instead of this",
            "keep one of the two",
        ),
        None => {}
    }
    let expire = map.and_then(|map| fields::flag(map, "expire", found)).unwrap_or(true);
    for (name, password, at) in changes {
        if !accounts.knows_user(name) || image::SYSTEM_USERS.contains(&name) {
            found.error(
                Code::UnknownAccount,
                at,
                "this names no user whose password can be set",
                "declare the user under `users`",
            );
            continue;
        }
        accounts.named(name, at).user.password_hash =
            hash(&password, name, lowering.node, at, found);
        accounts.commands.extend(
            matches!(password, Password::Random).then(|| shell::join(["random_password", name])),
        );
        accounts.commands.extend(expire.then(|| shell::join(["passwd", "--expire", name])));
    }
}

fn listed<'a>(
    map: &'a Mapping,
    found: &mut Diagnostics,
) -> Vec<(&'a str, Password<'a>, &'a Location)> {
    fields::only(map, "chpasswd", &["expire", "users", "list"], found);
    let mut changes = Vec::new();
    for entry in map
        .get("users")
        .map(|users| fields::list(users, "chpasswd.users", found))
        .unwrap_or_default()
    {
        let Some(user) = fields::map(entry, "chpasswd.users entry", found) else { continue };
        fields::only(user, "chpasswd.users", &["name", "password", "type"], found);
        let text = user
            .get("password")
            .and_then(|value| fields::line(value, "password", found))
            .filter(|text| !text.is_empty());
        let password = match (fields::text(user, "type", found), text) {
            (Some("RANDOM"), None) => Some(Password::Random),
            (Some("text"), Some(text)) => Some(Password::Plain(text)),
            (Some("hash") | None, Some(text)) if text.starts_with(['$', '!', '*']) => {
                Some(Password::Hash(text))
            }
            _ => None,
        };
        match fields::text(user, "name", found).zip(password) {
            Some((name, password)) => changes.push((name, password, &entry.at)),
            None => {
                let fix = "give `name` and a hash; or `type: text` and a password; or `type: RANDOM` alone";
                found.error(
                    Code::BadValue,
                    &entry.at,
                    "this entry is incomplete, or its password is no hash",
                    fix,
                );
            }
        }
    }
    let list = map.get("list").map(|list| list.as_list().unwrap_or(std::slice::from_ref(list)));
    for item in list.unwrap_or_default() {
        for line in fields::scalar(item, "chpasswd.list", found)
            .unwrap_or_default()
            .lines()
            .filter(|line| !line.trim().is_empty())
        {
            match line.split_once(':').filter(|(_, text)| !text.is_empty()) {
                Some((name, text)) => changes.push((name.trim(), guess(text), &item.at)),
                None => found.error(
                    Code::BadValue,
                    &item.at,
                    "a line here is not `name:password`",
                    "write one pair a line",
                ),
            }
        }
    }
    changes
}

/// The legacy forms don't say what kind of password they hold.
fn guess(text: &str) -> Password<'_> {
    match text.split('$').collect::<Vec<_>>().as_slice() {
        ["R" | "RANDOM"] => Password::Random,
        ["", "1" | "2a" | "2b" | "2y" | "5" | "6" | "y", _, _, ..] if !text.contains(':') => {
            Password::Hash(text)
        }
        _ => Password::Plain(text),
    }
}
