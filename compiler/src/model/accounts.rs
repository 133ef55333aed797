//! The rules that take several users and groups together.

use super::commands::Commands;
use super::groups::{Group, is_refused_everywhere};
use super::problems::Problems;
use super::shape::is_digits;
use super::template::is_placeholder;
use super::user::User;
use super::users::Users;
use crate::image::{self, Image, debian};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

/// Goes through the users in the order in which cloud-init creates them. Each fails `useradd` if
/// its own group, or its id, is taken by then.
pub fn check(users: &Users, groups: &[Group], commands: &Commands, problems: &mut Problems) {
    let mut created: HashMap<&str, &Location> = HashMap::new();
    for group in groups {
        created.entry(&group.name).or_insert(&group.at);
    }
    let mut done: HashSet<&str> = HashSet::new();
    let mut uids: HashMap<u32, &str> = HashMap::from([(0, "root")]);
    let early_users = OnceCell::new();
    let is_added_early =
        |name: &str| early_users.get_or_init(|| commands.users_added_early()).contains(name);
    for user in in_order(users) {
        let name = user.name.as_str();
        let is_new = done.insert(name) && !user.is_default();
        // cloud-init creates a primary group only for a user who has other groups too.
        if user.needs_existing_groups.is_none() && !user.groups.value.is_empty() {
            for group in user.all_groups().filter(|group| !done.contains(group) || *group == name) {
                created.entry(group).or_insert(&user.groups.at);
            }
        }
        // `useradd` does not run for a user who is there already.
        if !is_new || image::all_have_user(name) || is_added_early(name) {
            continue;
        }
        check_groups_exist(user, &created, &done, commands, &mut problems.cloud_init);
        check_against_images(user, problems);
        if let Some(uid) = &user.creation.uid
            && let Some(other) = uids.insert(uid.value, name)
        {
            let message = format!("this is the id of `{other}` too, so `useradd` fails");
            problems.fatal.error(
                Code::BadValue,
                &uid.at,
                message,
                "give each user an id of its own",
            );
        }
        if user.creation.makes_own_group() {
            let group_at = created.get(name).copied();
            check_own_group(user, group_at, problems);
        }
    }
    if users.default_user.as_ref().is_none_or(User::is_default) && users.keeps_default() {
        check_default_group(&created, &done, &mut problems.cloud_init);
    }
}

/// What `useradd` takes on other images, and so is no error.
fn check_against_images(user: &User, problems: &mut Problems) {
    let name = user.name.as_str();
    let release = if !debian::takes_user_name(name) {
        Some("Debian 13")
    } else {
        (name.len() > debian::LONGEST_USER_NAME).then_some("Debian 12")
    };
    // The other targets refuse all such names by themselves.
    if let Some(release) = release.filter(|_| !is_placeholder(name) && !is_refused_everywhere(name))
    {
        let message =
            format!("on {release}, `useradd` refuses this name, and no later user is made");
        let fix = "use at most 32 letters, digits, `_`, `.` or `-`, and not digits alone";
        problems.cloud_init.warning(Code::BadName, &user.at, message, fix);
    }
    if let Some(uid) = &user.creation.uid
        && debian::FIXED_USER_IDS.contains(&uid.value)
    {
        let message = "on Debian and Ubuntu, a system account has this id, so `useradd` fails";
        problems.debian_like.warning(Code::BadValue, &uid.at, message, "use an id from 1000 up");
    }
}

/// A user who is named twice is created once, with the fields of the entry that has them. The
/// default user comes last.
fn in_order(users: &Users) -> Vec<&User> {
    let mut described: HashMap<&str, &User> = HashMap::new();
    for user in users.declared().filter(|user| user.has_fields) {
        described.entry(&user.name).or_insert(user);
    }
    let mut ordered = Vec::new();
    for user in users.declared() {
        let full = described.get(user.name.as_str()).filter(|_| !user.has_fields);
        ordered.push(full.copied().unwrap_or(user));
    }
    ordered
}

/// cloud-init does not create a group under `create_groups: false`, nor a primary group for a user
/// with no other. An image of the author's own may have it, so this is no error.
fn check_groups_exist(
    user: &User,
    created: &HashMap<&str, &Location>,
    users: &HashSet<&str>,
    commands: &Commands,
    found: &mut Diagnostics,
) {
    for group in user.all_groups() {
        let exists = created.contains_key(group)
            || (users.contains(group) && group != user.name)
            || image::any_has_group(group)
            || is_digits(group)
            || is_placeholder(group)
            || commands.accounts_added_early().contains(group);
        if !exists {
            let message = format!(
                "cloud-init does not create the group `{group}`, so unless the image has it, `useradd` fails and no later user is made"
            );
            let fix = format!("add `{group}` to the top-level `groups`");
            found.warning(Code::UnknownAccount, &user.at, message, fix);
        }
    }
}

/// `group_at` is where the config creates a group with the user's name before the user.
fn check_own_group(user: &User, group_at: Option<&Location>, problems: &mut Problems) {
    let name = user.name.as_str();
    let fix = format!("give the user `primary_group: {name}`, or choose another name");
    let clashes = |image: &&Image| {
        !image.users.contains(&name) && (group_at.is_some() || image.groups.contains(&name))
    };
    let images: Vec<&str> =
        image::WITH_CLOUD_INIT.iter().filter(clashes).map(|image| image.name).collect();
    if images.is_empty() {
        return;
    }
    if group_at.is_some() && !image::any_has_user(name) {
        let message = format!(
            "the group `{name}` exists before this user, whose own group would take that name"
        );
        let mut fix = format!("take `{name}` out of `groups`");
        if !user.groups.value.iter().any(|group| group == name) {
            fix += &format!(", or give the user `primary_group: {name}`");
        }
        return problems.fatal.error(Code::GroupClash, &user.at, message, fix);
    }
    let message = format!(
        "on {}, the group `{name}` exists before this user, so `useradd` fails",
        images.join(" and ")
    );
    // A name such as `admin` is taken on one image, and the usual choice on another.
    if images.len() == image::WITH_CLOUD_INIT.len() {
        problems.debian_like.warning(Code::GroupClash, &user.at, message, fix);
    } else {
        problems.debian_like.note(Code::GroupClash, &user.at, message);
    }
}

/// The default user's own group may have been created for another user by then.
fn check_default_group(
    created: &HashMap<&str, &Location>,
    users: &HashSet<&str>,
    found: &mut Diagnostics,
) {
    for image in image::WITH_CLOUD_INIT {
        let name = image.default_user;
        if let Some(at) = created.get(name).filter(|_| !users.contains(name)) {
            let message = format!(
                "on {}, this creates the group `{name}` before the default user of that name, so `useradd` fails",
                image.name
            );
            found.warning(Code::GroupClash, at, message, "use another group, such as `users`");
        }
    }
}
