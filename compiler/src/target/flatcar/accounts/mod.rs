//! Users, groups, passwords and SSH access.

mod groups;
mod passwords;
mod ssh;
mod user;

use super::{Lowering, Phase, config, image};
use crate::node::File;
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
    /// Its `groups` hold every membership that is asked for, until `groups::settle` divides them.
    user: config::User,
    home: String,
    sudo: Vec<String>,
    password_login: bool,
    at: Location,
}

impl Account {
    fn new(name: &str, at: &Location) -> Self {
        let home = if name == "root" { "/root".to_owned() } else { format!("/home/{name}") };
        let user = config::User { name: name.to_owned(), ..config::User::default() };
        Self { user, home, sudo: Vec::new(), password_login: false, at: at.clone() }
    }

    fn exists_in_image(&self) -> bool {
        is_image_user(&self.user.name)
    }
}

fn is_image_user(name: &str) -> bool {
    image::LOCAL_USERS.contains(&name) || image::SYSTEM_USERS.contains(&name)
}

fn is_image_group(name: &str) -> bool {
    image::LOCAL_GROUPS.contains(&name) || image::SYSTEM_GROUPS.contains(&name)
}

pub fn lower(lowering: &mut Lowering<'_>) -> Accounts {
    let mut accounts = Accounts {
        users: IndexMap::new(),
        created_groups: HashSet::new(),
        default_user: "core".to_owned(),
        commands: Vec::new(),
    };
    user::read_all(&mut accounts, lowering);
    groups::settle(&mut accounts, lowering);
    passwords::chpasswd(&mut accounts, lowering);
    ssh::lower(&mut accounts, lowering);
    lowering.work.commands(
        Phase::System,
        "users",
        include_str!("../shell/random-password.sh"),
        &accounts.commands,
        &lowering.node.at,
    );
    for account in accounts.users.values_mut() {
        let name = account.user.name.clone();
        if !image::SYSTEM_USERS.contains(&name.as_str()) {
            let stays = config::User {
                name,
                no_user_group: account.user.no_user_group,
                primary_group: account.user.primary_group.clone(),
                ..config::User::default()
            };
            lowering.config.users.push(std::mem::replace(&mut account.user, stays));
        }
    }
    accounts
}

impl Accounts {
    fn named(&mut self, name: &str, at: &Location) -> &mut Account {
        self.users.entry(name.to_owned()).or_insert_with(|| Account::new(name, at))
    }

    fn knows_user(&self, name: &str) -> bool {
        self.users.contains_key(name) || is_image_user(name)
    }

    fn knows_group(&self, name: &str) -> bool {
        let has_own_group = |account: &Account| {
            !account.user.no_user_group
                && account.user.primary_group.is_none()
                && !account.exists_in_image()
        };
        self.created_groups.contains(name)
            || is_image_group(name)
            || self.users.get(name).is_some_and(has_own_group)
    }

    pub fn homes(&self) -> impl Iterator<Item = (&str, &str)> {
        let declared =
            self.users.iter().map(|(name, account)| (name.as_str(), account.home.as_str()));
        declared.chain(
            [("core", "/home/core"), ("root", "/root")]
                .into_iter()
                .filter(|(name, _)| !self.users.contains_key(*name)),
        )
    }

    pub fn home_of(&self, user: &str) -> Option<&str> {
        self.homes().find(|(name, _)| *name == user && user != "root").map(|(_, home)| home)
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
