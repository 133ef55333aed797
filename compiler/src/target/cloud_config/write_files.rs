//! The `write_files` list.

use crate::node::{File, Node, users};
use crate::target::gzip::gzip;
use base64::prelude::{BASE64_STANDARD, Engine};
use pilotlight_protocol::file::{NodePath, Owner};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::yaml::{Value, Yaml};
use std::collections::HashSet;

/// Each file, and whether it has to wait until users and packages exist.
pub fn with_deferral<'a>(
    files: impl Iterator<Item = &'a File>,
    node: &Node,
) -> Vec<(&'a File, bool)> {
    let created = CreatedAccounts::of(node);
    let mut deferred: HashSet<&NodePath> = HashSet::new();
    let judge = |file: &'a File| {
        let in_new_home = file.path.parents().any(|parent| created.homes.contains(parent));
        // What is appended must not come before what it is appended to.
        let defer = file.defer
            || in_new_home
            || created.includes(&file.owner)
            || deferred.contains(&file.path);
        deferred.extend(defer.then_some(&file.path));
        (file, defer)
    };
    files.map(judge).collect()
}

pub fn entries<'a>(
    files: impl Iterator<Item = &'a File>,
    node: &Node,
    found: &mut Diagnostics,
) -> Vec<Yaml> {
    let mut entries = Vec::new();
    for (file, defer) in with_deferral(files, node) {
        let (path, owner) = (file.written_path().as_str(), file.written_owner());
        if defer && !owner.is_root() && file.path.is_within("/etc/apt") {
            let message =
                format!("{path} belongs to {owner}, so it is written only after apt has run");
            found.warning(Code::LateFile, &file.at, message, "give it the owner root:root");
        }

        let (encoding, content) = encode(&file.content);
        let fields = [
            ("path", Some(path.into())),
            ("owner", Some(owner.to_string().into())),
            ("permissions", Some(file.written_mode().to_string().into())),
            ("append", file.append.then_some(Value::Bool(true))),
            ("defer", defer.then_some(Value::Bool(true))),
            ("source", file.download.clone().map(Value::from)),
            ("encoding", encoding.map(Value::from)),
            // With a `source`, any content would be a fallback that hides a failed download.
            ("content", (file.download.is_none() || !content.is_empty()).then(|| content.into())),
        ];
        entries.push(Yaml::map(
            fields.into_iter().filter_map(|(key, value)| Some((key, value?))),
            &file.at,
        ));
    }
    entries
}

/// Accounts and homes that don't exist yet when cloud-init writes its first batch of files.
struct CreatedAccounts {
    names: HashSet<String>,
    homes: HashSet<String>,
}

impl CreatedAccounts {
    fn of(node: &Node) -> Self {
        let mut created = Self { names: HashSet::new(), homes: HashSet::new() };
        let mut groups: Vec<users::Group> =
            node.settings.get("groups").map(users::groups).unwrap_or_default();
        for user in users::declared(&node.settings).into_iter().filter(|user| user.name != "root") {
            let own_groups =
                ["groups", "primary_group"].into_iter().filter_map(|key| user.fields.get(key));
            groups.extend(own_groups.flat_map(users::groups));
            created.homes.insert(user.home());
            created.names.insert(user.name);
        }
        created
            .names
            .extend(groups.into_iter().map(|group| group.name).filter(|name| name != "root"));
        created
    }

    fn includes(&self, owner: &Owner) -> bool {
        self.names.contains(owner.user.as_str()) || self.names.contains(owner.group.as_str())
    }
}

/// Text stays text.
fn encode(content: &[u8]) -> (Option<&'static str>, String) {
    match std::str::from_utf8(content) {
        Ok(text) if !text.contains('\0') => (None, text.to_owned()),
        _ => match gzip(content) {
            compressed if compressed.len() < content.len() / 10 * 9 => {
                (Some("gz+b64"), BASE64_STANDARD.encode(compressed))
            }
            _ => (Some("b64"), BASE64_STANDARD.encode(content)),
        },
    }
}
