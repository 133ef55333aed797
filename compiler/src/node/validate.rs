//! Checks that hold on every target.

use super::environment::PREFIX;
use super::{File, Node};
use crate::diagnostic::{Code, Diagnostics};
use std::collections::HashMap;

/// Where the Plan and the agent's state live.
const OWN_DIRECTORY: &str = "/var/lib/pilotlight";

pub fn validate(node: &Node, found: &mut Diagnostics) {
    check_paths(&node.files, found);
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
