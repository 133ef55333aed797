//! A list in the user-data replaces the same list in the cloud's vendor-data, and in the image's settings.
//! Where the author has no such list and we add one, the node still has to get the one that ours hides.

use super::Edit;
use super::commands::KEEP_FAILURE;
use crate::model::Node;
use crate::shell::without_comments;

const SCRIPT_PATH: &str = "/run/pilotlight/vendor.sh";
const START: &str = "mkdir -p /run/pilotlight; cat >/run/pilotlight/vendor.sh <<'@END@'\n";

pub fn restore(node: &Node, has_files: bool, edits: &mut Vec<Edit>) {
    let adds_to = |list: &str| {
        edits.iter().any(|edit| {
            matches!(edit, Edit::Prepend { key, .. } | Edit::Append { key, .. } if *key == list)
        })
    };
    let hides_files = node.files.is_empty() && has_files;
    // The deferred ones among those files need an entry in `runcmd`.
    let hides_runcmd = node.commands.runcmd.is_none() && (hides_files || adds_to("runcmd"));
    if !(hides_runcmd || hides_files || (node.commands.bootcmd.is_none() && adds_to("bootcmd"))) {
        return;
    }
    let run = |arguments: &str| format!("sh {SCRIPT_PATH} {arguments} {KEEP_FAILURE}");
    let mut early = format!("{START}{}@END@", without_comments(include_str!("hidden.sh")));
    let mut late = Vec::new();
    if node.commands.bootcmd.is_none() {
        early += &format!("\n{}", run("bootcmd"));
    }
    if hides_files {
        early += &format!("\n{}", run("write_files"));
        late.push(run("write_files deferred"));
    }
    if hides_runcmd {
        late.push(run("runcmd"));
    }
    if !late.is_empty() {
        // Another part of the user-data may have replaced our `bootcmd`.
        let guarded = late.iter().map(|command| format!("[ ! -e {SCRIPT_PATH} ] || {command}"));
        edits.push(Edit::Prepend { key: "runcmd", entries: guarded.collect() });
    }
    edits.push(Edit::Prepend { key: "bootcmd", entries: vec![early] });
}

/// Whether `restore` wrote this entry.
pub fn is_ours(entry: &str) -> bool {
    entry.starts_with(START) || entry.starts_with(&format!("[ ! -e {SCRIPT_PATH} ] || "))
}
