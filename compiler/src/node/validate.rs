//! Checks that hold on every target.

use super::environment::PREFIX;
use super::{File, Node, fields, users};
use crate::limits;
use pilotlight_protocol::file::OWN_DIRECTORY;
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest};
use pilotlight_source::yaml::{Mapping, Value, Yaml};
use std::collections::{HashMap, HashSet};

pub fn validate(node: &Node, found: &mut Diagnostics) {
    check_paths(&node.files, found);
    check_shapes(&node.settings, found);
    check_passwd_fields(&node.settings, found);
    check_owners(node, found);
    if node
        .files
        .iter()
        .filter(|file| file.execution.run || file.execution.generator.is_some())
        .count()
        > limits::SCRIPTS
    {
        found.error(
            Code::Limit,
            &node.at,
            format!("over {} files run on the node", limits::SCRIPTS),
            "join some of the scripts",
        );
    }
    for (name, at) in node.environment.prefixed_only() {
        let message = format!(
            "the node gets {PREFIX}{name} only, since `{name}` is reserved or no shell name"
        );
        found.note(Code::VariableNotExported, at, message);
    }
}

fn check_paths(files: &[File], found: &mut Diagnostics) {
    let mut by_path: HashMap<&str, &File> = HashMap::with_capacity(files.len());
    for file in files {
        for path in std::iter::once(&file.path).chain(&file.execution.generator) {
            match by_path.insert(path.as_str(), file) {
                Some(earlier) if !file.append => {
                    let message = format!("{path} is also written by {}", earlier.at);
                    let fix = "keep one of the two, or give the later one `append: true`";
                    found.error(Code::PathConflict, &file.at, message, fix);
                }
                _ => {}
            }
        }
    }
    for file in files {
        if let Some(parent) = file.path.parents().find_map(|parent| by_path.get(parent)) {
            let message = format!(
                "{} lies beneath {}, which {} makes a file",
                file.path, parent.path, parent.at
            );
            found.error(Code::PathConflict, &file.at, message, "rename one of the two");
        }
        let above_ours = OWN_DIRECTORY
            .strip_prefix(file.path.as_str())
            .is_some_and(|rest| rest.starts_with('/'));
        if file.path.is_within(OWN_DIRECTORY) || above_ours {
            let message = format!("{} collides with {OWN_DIRECTORY}, which is reserved", file.path);
            found.error(Code::PathConflict, &file.at, message, "choose another path");
        }
    }
}

/// The keys that we add to. One bad entry makes cloud-init drop the whole list, and ours with it.
fn check_shapes(settings: &Mapping, found: &mut Diagnostics) {
    for key in ["bootcmd", "runcmd", "packages", "mounts"] {
        let entries =
            settings.get(key).map(|list| fields::list(list, key, found)).unwrap_or_default();
        let is_command =
            |entry: &&Yaml| matches!(entry.value, Value::Text(_) | Value::List(_) | Value::Null);
        for entry in entries.iter().filter(|entry| key.ends_with("cmd") && !is_command(entry)) {
            found.push(fields::not_a_command(entry, key));
        }
    }
    let mut names = HashSet::new();
    for user in users::listed(settings)
        .iter()
        .filter(|user| !user.fields.is_empty() && !names.insert(user.name.clone()))
    {
        let message =
            format!("the user `{}` is listed twice, and cloud-init would mix the two", user.name);
        found.error(Code::BadName, &user.at, message, "join the two entries");
    }
}

/// `useradd` would fail, and cloud-init would then make none of the later users.
fn check_passwd_fields(settings: &Mapping, found: &mut Diagnostics) {
    for user in users::declared(settings) {
        for (key, value) in ["gecos", "homedir", "shell"]
            .into_iter()
            .filter_map(|key| Some((key, user.fields.get(key)?)))
        {
            if value
                .spelling()
                .is_some_and(|text| text.contains(|c: char| c == ':' || c.is_control()))
            {
                found.error(
                    Code::BadValue,
                    &value.at,
                    format!(
                        "`{key}` has a colon or control character, which /etc/passwd cannot hold"
                    ),
                    "remove it",
                );
            }
        }
    }
}

/// Any name may come with the image or a package, so only one that is nearly a declared name is suspect.
fn check_owners(node: &Node, found: &mut Diagnostics) {
    let declared = users::declared(&node.settings);
    for file in node.files.iter().filter(|file| !file.owner.user.is_root()) {
        let name = file.owner.user.as_str();
        if let Some(likely) = nearest(name, declared.iter().map(|user| user.name.as_str()))
            .filter(|likely| *likely != name)
        {
            let message = format!("this config creates no user `{name}` to own {}", file.path);
            found.warning(
                Code::UnknownAccount,
                &file.at,
                message,
                format!("did you mean `{likely}`?"),
            );
        }
    }
}
