//! Which files have to wait until users and packages exist.

use crate::model::File;
use crate::model::groups::Group;
use crate::model::users::Users;
use pilotlight_protocol::file::NodePath;
use std::collections::HashSet;

/// Accounts and homes that don't exist yet when cloud-init writes its first batch of files.
pub struct CreatedAccounts<'a> {
    names: HashSet<&'a str>,
    homes: HashSet<String>,
}

impl<'a> CreatedAccounts<'a> {
    pub fn of(users: &'a Users, groups: &'a [Group]) -> Self {
        let mut created = Self { names: HashSet::new(), homes: HashSet::new() };
        for user in users.declared().filter(|user| user.name != "root") {
            created.names.insert(&user.name);
            created.names.extend(user.all_groups());
            created.homes.insert(user.home());
        }
        created.names.extend(groups.iter().map(|group| group.name.as_str()));
        created.names.remove("root");
        created
    }

    fn are_needed_by(&self, file: &File) -> bool {
        self.names.contains(file.owner.user.as_str())
            || self.names.contains(file.owner.group.as_str())
            || (!self.homes.is_empty()
                && file.path.parents().any(|parent| self.homes.contains(parent)))
    }

    /// The files as they are first written, with `defer` set on each that has to wait.
    pub fn defer<'f>(&self, files: impl IntoIterator<Item = &'f File>) -> Vec<File> {
        let mut deferred: HashSet<&NodePath> = HashSet::new();
        let mut written = Vec::new();
        for file in files {
            // What is appended must not come before what it is appended to.
            let defer = file.defer || self.are_needed_by(file) || deferred.contains(&file.path);
            if defer {
                deferred.insert(&file.path);
            }
            written.push(File { defer, ..file.as_written() });
        }
        written
    }
}
