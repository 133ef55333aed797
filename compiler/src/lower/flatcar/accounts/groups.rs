//! Creates groups and adds memberships. No membership that the image has is ever replaced.

use super::{Account, Accounts};
use crate::image::flatcar as image;
use crate::lower::flatcar::Lowering;
use crate::model::groups::Group;
use crate::shell;
use indexmap::IndexSet;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::Code;

pub fn lower(groups: &[Group], accounts: &mut Accounts, lowering: &mut Lowering<'_>) {
    let mut named: IndexSet<String> = IndexSet::new();
    for Group { name, members, at } in groups {
        for member in members {
            if accounts.knows_user(member) {
                accounts.named(member, at).user.groups.push(name.clone());
            } else {
                let message = format!("there is no user `{member}` to add to `{name}`");
                lowering.found.warning(
                    Code::UnknownAccount,
                    at,
                    message,
                    "declare it under `users`",
                );
            }
        }
        named.insert(name.clone());
    }
    for account in accounts.users.values_mut() {
        named.extend(account.user.primary_group.clone());
        named.extend(account.user.groups.iter().cloned());
        warn_of_sudo_group(account, lowering);
        divide_memberships(account, lowering);
    }
    for account in accounts.users.values_mut().filter(|account| !account.exists_in_image()) {
        check_own_group(account, &named, lowering);
        // Ignition cannot see the system's groups, so the booted node sets such a one.
        let user = &mut account.user;
        if let Some(primary) =
            user.primary_group.take_if(|group| image::SYSTEM_GROUPS.contains(&group.as_str()))
        {
            user.no_user_group = true;
            accounts.commands.push(shell::join(["usermod", "--gid", &primary, &user.name]));
        }
    }
    // Ignition 2.14 stops the boot when it is told to create a group that exists.
    named.retain(|name| !image::has_group(name));
    accounts.created_groups.extend(named.iter().cloned());
    lowering.config.groups.extend(named);
}

/// Debian asks the members of `sudo` for their password, and Flatcar does not. A rule of the user's own
/// comes later in sudo's config, and so decides.
fn warn_of_sudo_group(account: &Account, lowering: &mut Lowering<'_>) {
    let name = &account.user.name;
    let is_member =
        account.user.groups.iter().chain(&account.user.primary_group).any(|group| group == "sudo");
    let covers_all = |rule: &String| {
        rule.replace(' ', "").starts_with("ALL=(ALL") && rule.trim_end().ends_with("ALL")
    };
    let has_own_rule = account.sudo.iter().any(covers_all);
    let is_expected = lowering.follows_coreos || account.exists_in_image();
    if is_member && !has_own_rule && !is_expected {
        let message =
            format!("on Flatcar, the group `sudo` lets {name} become root with no password");
        let fix = "add `sudo: ALL=(ALL) ALL` to have the password asked for";
        lowering.found.warning(Code::Differs, &account.at, message, fix);
    }
}

/// Ignition would replace an existing user's groups, and cannot see the system's. Those memberships
/// become files for systemd's user database.
fn divide_memberships(account: &mut Account, lowering: &mut Lowering<'_>) {
    let exists = account.exists_in_image();
    let Account { user, at, .. } = account;
    let groups: IndexSet<String> = user.groups.drain(..).collect();
    if let Some(primary) = user.primary_group.as_ref().filter(|primary| groups.contains(*primary)) {
        let message =
            format!("`{primary}` is both {}'s primary group and one of its `groups`", user.name);
        lowering.found.error(Code::GroupClash, at, message, "take it out of `groups`");
    }
    for group in groups {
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

/// Ignition creates all groups before any user, so even a later user's `groups` can be in the way.
fn check_own_group(account: &Account, named: &IndexSet<String>, lowering: &mut Lowering<'_>) {
    let name = &account.user.name;
    let is_taken = named.contains(name) || image::has_group(name);
    if account.gets_own_group() && is_taken && !lowering.found.has(Code::GroupClash, &account.at) {
        let message = format!(
            "on Flatcar, the group `{name}` exists before this user, whose own group would take that name"
        );
        lowering.found.error(
            Code::GroupClash,
            &account.at,
            message,
            format!("give the user `primary_group: {name}`"),
        );
    }
}
