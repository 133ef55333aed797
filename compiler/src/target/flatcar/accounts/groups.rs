//! Creates groups and adds memberships. No membership that the image has is ever replaced.

use super::{Accounts, is_image_group};
use crate::node::{self, users};
use crate::shell;
use crate::target::flatcar::{Lowering, image};
use indexmap::IndexSet;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::yaml::Yaml;

/// A user's `groups` field.
pub fn of_user(value: &Yaml, found: &mut Diagnostics) -> IndexSet<String> {
    let listed: Vec<String> = users::groups(value).into_iter().map(|group| group.name).collect();
    let names: IndexSet<String> = listed.iter().cloned().collect();
    let has_gap =
        value.as_str().is_some_and(|text| text.split(',').any(|name| name.trim().is_empty()));
    if has_gap || names.len() < listed.len() {
        found.error(
            Code::GroupClash,
            &value.at,
            "a group here is empty or repeated",
            "list each group once",
        );
    }
    names
}

pub fn settle(accounts: &mut Accounts, lowering: &mut Lowering<'_>) {
    let mut referenced: IndexSet<String> = IndexSet::new();
    for group in lowering.get("groups").map(users::groups).unwrap_or_default() {
        lowering.found.take(node::parse_account(&group.name, &group.at));
        for member in &group.members {
            if accounts.knows_user(member) {
                accounts.named(member, &group.at).user.groups.push(group.name.clone());
            } else {
                let message = format!("there is no user `{member}` to add to `{}`", group.name);
                lowering.found.warning(
                    Code::UnknownAccount,
                    &group.at,
                    message,
                    "declare it under `users`",
                );
            }
        }
        referenced.insert(group.name);
    }

    for account in accounts.users.values_mut() {
        let exists = account.exists_in_image();
        let (user, at) = (&mut account.user, &account.at);
        let groups: IndexSet<String> = user.groups.drain(..).collect();
        if let Some(primary) =
            user.primary_group.as_ref().filter(|primary| groups.contains(*primary))
        {
            let message = format!(
                "`{primary}` is both {}'s primary group and one of its `groups`",
                user.name
            );
            lowering.found.error(Code::GroupClash, at, message, "take it out of `groups`");
        }
        for group in user.primary_group.iter().chain(&groups) {
            lowering.found.take(node::parse_account(group, at));
            referenced.insert(group.clone());
        }
        for group in groups {
            // Ignition would replace an existing user's groups, and cannot see the system's.
            if exists || image::SYSTEM_GROUPS.contains(&group.as_str()) {
                lowering.file(
                    &format!("/etc/userdb/{}:{group}.membership", user.name),
                    "{}\n",
                    Mode::PUBLIC,
                    at,
                );
            } else {
                user.groups.push(group);
            }
        }
    }

    for account in accounts.users.values_mut().filter(|account| !account.exists_in_image()) {
        let user = &mut account.user;
        let name = user.name.as_str();
        if user.primary_group.is_none()
            && !user.no_user_group
            && (referenced.contains(name) || is_image_group(name))
        {
            let message = format!(
                "the group `{name}` exists before this user, whose own group would take that name"
            );
            lowering.found.error(
                Code::GroupClash,
                &account.at,
                message,
                format!("give the user `primary_group: {name}`"),
            );
        }
        if let Some(primary) =
            user.primary_group.take_if(|primary| image::SYSTEM_GROUPS.contains(&primary.as_str()))
        {
            user.no_user_group = true;
            accounts.commands.push(shell::join(["usermod", "--gid", &primary, name]));
        }
    }
    // Ignition 2.14 stops the boot when it is told to create a group that exists.
    referenced.retain(|name| !is_image_group(name));
    accounts.created_groups.extend(referenced.iter().cloned());
    lowering.config.groups.extend(referenced);
}
