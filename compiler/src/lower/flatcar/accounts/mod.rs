//! Users, groups, passwords and SSH access.

mod groups;
mod passwords;
mod ssh;
mod user;

use super::{Lowering, config};
use crate::image::flatcar as image;
use crate::lower::work::Phase;
use crate::model::File;
use crate::model::groups::Group;
use crate::model::passwords::Passwords;
use crate::model::ssh::Ssh;
use crate::model::user::usual_home;
use crate::model::users::Users;
use indexmap::IndexMap;
use pilotlight_protocol::file::Owner;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use std::collections::HashSet;

/// Everyone whom the config names, by name.
pub struct Accounts {
    users: IndexMap<String, Account>,
    created_groups: HashSet<String>,
    /// Who gets the top-level keys and password.
    default_user: String,
    /// Commands for what only the booted node can do.
    commands: Vec<String>,
}

struct Account {
    /// Its `groups` hold every membership that is asked for, until `groups::lower` divides them.
    user: config::User,
    home: String,
    sudo: Vec<String>,
    password_login: bool,
    at: Location,
}

pub struct Home<'a> {
    pub user: &'a str,
    pub path: &'a str,
}

impl Account {
    fn new(name: &str, at: &Location) -> Self {
        let user = config::User { name: name.to_owned(), ..config::User::default() };
        Self {
            user,
            home: usual_home(name),
            sudo: Vec::new(),
            password_login: false,
            at: at.clone(),
        }
    }

    fn exists_in_image(&self) -> bool {
        image::has_user(&self.user.name)
    }

    fn gets_own_group(&self) -> bool {
        !self.user.no_user_group && self.user.primary_group.is_none() && !self.exists_in_image()
    }
}

pub fn lower(
    users: &Users,
    groups: &[Group],
    passwords: &Passwords,
    ssh: &Ssh,
    lowering: &mut Lowering<'_>,
) -> Accounts {
    let mut accounts = Accounts {
        users: IndexMap::new(),
        created_groups: HashSet::new(),
        default_user: image::IMAGE.default_user.to_owned(),
        commands: Vec::new(),
    };
    user::lower(users, &mut accounts, lowering);
    groups::lower(groups, &mut accounts, lowering);
    passwords::lower(passwords, &mut accounts, lowering);
    ssh::lower(ssh, &mut accounts, lowering);
    let functions = include_str!("../shell/random-password.sh");
    lowering.work.commands(Phase::System, "users", functions, &accounts.commands, lowering.at);
    for (name, account) in &accounts.users {
        // Ignition's `usermod` cannot see these, and would create them a second time.
        if !image::SYSTEM_USERS.contains(&name.as_str()) {
            lowering.config.users.push(account.user.clone());
        }
    }
    accounts
}

fn warn_not_applied(user: &str, field: &str, at: &Location, found: &mut Diagnostics) {
    let message = format!("Flatcar has the user `{user}` already, so `{field}` is not applied");
    found.warning(Code::Ignored, at, message, "remove it, or choose another name");
}

/// For a key or a password, which such a user could never use.
fn refuse_for_system_user(user: &str, at: &Location, found: &mut Diagnostics) {
    if image::SYSTEM_USERS.contains(&user) {
        let message = format!("`{user}` is a read-only system account on Flatcar");
        found.error(Code::BadName, at, message, "choose another name");
    }
}

impl Accounts {
    fn named(&mut self, name: &str, at: &Location) -> &mut Account {
        self.users.entry(name.to_owned()).or_insert_with(|| Account::new(name, at))
    }

    fn knows_user(&self, name: &str) -> bool {
        self.users.contains_key(name) || image::has_user(name)
    }

    fn knows_group(&self, name: &str) -> bool {
        self.created_groups.contains(name)
            || image::has_group(name)
            || self.users.get(name).is_some_and(Account::gets_own_group)
    }

    pub fn homes(&self) -> impl Iterator<Item = Home<'_>> {
        let declared = self.users.iter().map(|(user, account)| Home { user, path: &account.home });
        let in_image =
            [Home { user: "core", path: "/home/core" }, Home { user: "root", path: "/root" }];
        declared.chain(in_image.into_iter().filter(|home| !self.users.contains_key(home.user)))
    }

    /// `None` for root, who can work in any directory.
    pub fn home_of(&self, user: &str) -> Option<&str> {
        if user == "root" {
            return None;
        }
        match self.users.get(user) {
            Some(account) => Some(&account.home),
            None => (user == "core").then_some("/home/core"),
        }
    }

    pub fn is_unknown_to_ignition(&self, owner: &Owner) -> bool {
        image::SYSTEM_USERS.contains(&owner.user.as_str())
            || image::SYSTEM_GROUPS.contains(&owner.group.as_str())
    }

    pub fn check_owner(&self, file: &File, found: &mut Diagnostics) {
        let Owner { user, group } = &file.owner;
        let unknown = match (self.knows_user(user.as_str()), self.knows_group(group.as_str())) {
            (true, true) => return,
            (false, _) => format!("user `{user}`"),
            (true, false) => format!("group `{group}`"),
        };
        let message = format!(
            "{} belongs to the {unknown}, which neither Flatcar nor this config has",
            file.path
        );
        found.error(
            Code::UnknownAccount,
            &file.at,
            message,
            "declare it under `users` or `groups`, or choose another owner",
        );
    }
}
