//! The configured user, and the SSH keys that let people in.

use crate::input::choices::{self, Choices};
use crate::input::merge::{merge, named_user};
use crate::input::{Context, skip};
use crate::model::Document;
use crate::model::own::Edition;
use crate::model::users::Users;
use pilotlight_protocol::file::Owner;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::fields::Fields;
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::Located;
use pilotlight_source::ssh_key::{NotAKey, SshKey};
use pilotlight_source::yaml::{Mapping, Yaml};
use std::collections::HashSet;
use std::path::Path;

pub fn add(document: &mut Document, choices: &Choices, context: &mut Context<'_>) {
    let default_directory = context.host.expand_home(Path::new("~/.ssh"));
    let directory = match &choices.ssh_pub_path {
        Some(given) => context.found.take(choices::directory(given)),
        None if context.history.edition == Edition::Second => None,
        None => Some(default_directory.as_path()).filter(|directory| directory.is_dir()),
    };
    let files = directory.map(|directory| {
        let read = |found: &mut Diagnostics| context.disk.read_matching(directory, ".pub", found);
        context.cache.ssh_keys.get(directory.to_owned(), context.found, read)
    });
    let Located { value: Owner { user, .. }, at } = &choices.owner;

    if skip::takes(if user.is_root() { "ssh_authorized_keys" } else { "users" }, at, context) {
        return;
    }
    let mut keys = Vec::new();
    let mut lines = HashSet::new();
    for (_, file) in files.iter().flat_map(|files| files.iter()) {
        for key in
            read_keys(file, context.found).into_iter().filter(|key| lines.insert(key.line.clone()))
        {
            context.found.note(
                Code::SshKey,
                &file.at,
                format!("adding {} for {user}", key.fingerprint),
            );
            keys.push(key);
        }
    }
    if user.is_root() {
        document.root_keys = keys;
        return;
    }

    let has_own_keys = Users::in_settings(&document.settings, at)
        .declared()
        .any(|own| own.name == user.as_str() && (!own.ssh_keys.is_empty() || own.imports_keys));
    if keys.is_empty()
        && !has_own_keys
        && directory.is_none()
        && context.history.edition == Edition::Second
    {
        let fix = "name a directory of *.pub files with --ssh-pub-path, or give the user keys in cloud-config.yaml";
        context.found.error(
            Code::NoSshKey,
            at,
            format!("nobody could log in as {user}, who has no key"),
            fix,
        );
    } else if keys.is_empty() && !has_own_keys {
        let searched =
            choices.ssh_pub_path.as_ref().map_or(&default_directory, |given| &given.value);
        let message = format!(
            "nobody could log in: root is disabled, and {} has no key for {user}",
            searched.display()
        );
        let fix = "put a *.pub file there, or name another directory with --ssh-pub-path";
        context.found.error(Code::NoSshKey, at, message, fix);
    }
    add_user(&mut document.settings, &choices.owner, &keys, context.found);
}

/// An entry of the same name in `cloud-config.yaml` is merged over ours.
fn add_user(
    settings: &mut Mapping,
    owner: &Located<Owner>,
    keys: &[SshKey],
    found: &mut Diagnostics,
) {
    let Located { value: Owner { user, group }, at } = owner;
    let mut groups = vec!["docker"];
    if !group.is_root() && group != user && !groups.contains(&group.as_str()) {
        groups.push(group.as_str());
    }
    let mut entry = Mapping::default();
    entry.set("name", Yaml::new(user.as_str(), at));
    entry.set("lock_passwd", Yaml::new(true, at));
    entry.set("shell", Yaml::new("/bin/bash", at));
    entry.set("groups", Yaml::list(groups, at));
    entry.set("sudo", Yaml::list(["ALL=(ALL) NOPASSWD:ALL"], at));
    if !keys.is_empty() {
        entry.set("ssh_authorized_keys", Yaml::list(keys.iter().map(|key| key.line.as_str()), at));
    }

    // `sudo: null` or a string of groups is the author's whole word on that field.
    if let Some(own) = named_user(settings, user.as_str()) {
        let own = Fields::new(own.as_map(), "users", at).with_dashes();
        for field in own.all() {
            if field.name() != "name" && field.value.as_list().is_none() {
                entry.remove(&own.usual_spelling(field.name()));
            }
        }
    }
    let mut ours = Mapping::default();
    ours.set("users", Yaml::list([entry], at));
    merge(settings, ours, found);
}

fn read_keys(file: &SourceFile, found: &mut Diagnostics) -> Vec<SshKey> {
    let text = file.text().unwrap_or_default();
    if text.contains("PRIVATE KEY") {
        let fix = "replace it with the output of `ssh-keygen -y -f KEY`";
        found.error(Code::BadSshKey, &file.at, "this is a private key", fix);
        return Vec::new();
    }
    let mut keys = Vec::new();
    let lines = text
        .lines()
        .map(str::trim)
        .enumerate()
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    for (index, line) in lines {
        let at = file.at.at(index + 1, 1);
        match SshKey::parse(line) {
            Ok(key) => keys.push(key),
            Err(NotAKey::Certificate) => {
                found.note(
                    Code::Ignored,
                    &at,
                    "a certificate has no place in authorized_keys, and is left out",
                );
            }
            Err(NotAKey::Damaged) => {
                let fix = "copy it again, whole and on one line";
                found.error(
                    Code::BadSshKey,
                    &at,
                    "this key is cut short, damaged, or run together with another",
                    fix,
                );
            }
            Err(NotAKey::Other) => {
                let fix = "move the file away, or convert it with `ssh-keygen -i`";
                found.warning(
                    Code::BadSshKey,
                    &file.at,
                    "what is no OpenSSH public key here is left out",
                    fix,
                );
            }
        }
    }
    if text.trim().is_empty() {
        found.warning(Code::BadSshKey, &file.at, "this file is empty or not text", "move it away");
    }
    keys
}
