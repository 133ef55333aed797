//! Files whose owner or home does not exist when they are written.

use super::image_hints::is_for_google;
use super::scripts::Scripts;
use crate::model::Node;
use crate::model::commands::added_accounts;
use crate::model::user::User;
use crate::{image, limits};
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest};
use std::cell::LazyCell;
use std::collections::HashSet;

/// cloud-init writes files before it makes users and installs packages, unless they are deferred.
pub fn check_deferral(node: &Node, found: &mut Diagnostics) {
    let homes: HashSet<String> =
        node.users.declared().filter(|user| user.name != "root").map(User::home).collect();
    let mut created: HashSet<&str> = node.users.names().collect();
    created.extend(node.groups.iter().map(|group| group.name.as_str()));
    let is_for_google = LazyCell::new(|| is_for_google(node));
    let added_early = node.commands.accounts_added_early();
    let is_absent = |name: &&str| !image::is_usual_account(name) && !added_early.contains(name);

    for file in node.files.iter().filter(|file| !file.defer) {
        let (path, fix) = (&file.path, "add `defer: true`");
        let owners = [file.owner.user.as_str(), file.owner.group.as_str()];
        if let Some(name) = owners.into_iter().find(is_absent) {
            let when = if created.contains(name) {
                "is created only later"
            } else {
                "may come only later, from a package or as the default user"
            };
            let message = format!("{path} belongs to `{name}`, which {when}");
            found.finding(
                created.contains(name) && !*is_for_google,
                Code::NeedsDefer,
                &file.at,
                message,
                fix,
            );
            continue;
        }
        for home in path.parents() {
            let (above, name) = home.rsplit_once('/').unwrap_or_default();
            if homes.contains(home) || above == "/home" {
                if is_absent(&name) {
                    let message = format!(
                        "{path} is written before its user exists, which leaves {home} to root"
                    );
                    found.finding(homes.contains(home), Code::NeedsDefer, &file.at, message, fix);
                }
                break;
            }
        }
    }
}

/// A package may bring any account, so this is a guess from the packages' names.
pub fn check_existence(node: &Node, scripts: &Scripts<'_>, found: &mut Diagnostics) {
    let added = added_accounts(scripts.calls());
    let declared: HashSet<&str> = node.users.names().collect();
    let mut judged: HashSet<&str> = HashSet::new();
    for file in &node.files {
        let name = file.owner.user.as_str();
        if declared.contains(name) || !judged.insert(name) {
            continue;
        }
        let is_expected = image::is_usual_account(name)
            || image::DEFAULT_USERS.contains(&name)
            // The model has warned of a name that is only nearly a declared one.
            || (judged.len() <= limits::OWNER_GUESSES && nearest(name, node.users.names()).is_some())
            || node.packages.list.iter().any(|package| package.name.contains(name))
            || scripts.has_gaps()
            || added.contains(name);
        if !is_expected {
            let message =
                format!("{} belongs to `{name}`, whom this config does not create", file.path);
            let fix = "add it to `users`, unless the image or a package has it";
            found.warning(Code::UnknownAccount, &file.at, message, fix);
        }
    }
}
