//! Which of the declared files have to be there before the first step.

use super::add_name;
use crate::image::CLOUD_INIT_SCRIPTS;
use crate::lower::work::Work;
use crate::model::{File, Node, Platform};
use pilotlight_protocol::check::Implied;

/// What is written here is a message to the kernel, or cloud-init's own to tidy up.
const UNCHECKED: &[&str] = &["/dev", "/proc", "/sys", "/var/lib/cloud"];
const REMOVERS: &[&str] = &["rm ", "mv ", "shred ", "unlink ", "-delete", "truncate "];

pub fn add(node: &Node, platform: Platform, implied: &mut Implied) {
    let early = early_removers(node, platform);
    for file in &node.files {
        let path = file.written_path();
        let directory = path.parents().next().unwrap_or("/");
        let may_be_removed =
            early.iter().any(|text| text.contains(directory) || text.as_bytes() == file.content);
        if may_be_removed || UNCHECKED.iter().any(|directory| path.is_within(directory)) {
            continue;
        }
        // A power cut can leave a file without its content, and an empty script succeeds.
        let has_content = !file.content.is_empty() && file.download.is_none();
        let names = if has_content { &mut implied.files } else { &mut implied.empty_files };
        add_name(names, path.as_str(), &file.at);
    }
    if let Some(runcmd) = node.commands.runcmd.as_ref().filter(|list| !list.entries.is_empty()) {
        add_name(&mut implied.files, Work::script_path(runcmd.key).as_str(), &runcmd.at);
    }
}

/// The author's scripts and units that may run before the agent looks, and that remove files. A
/// first-boot unit often deletes its own script, or a token.
fn early_removers(node: &Node, platform: Platform) -> Vec<String> {
    let mut texts: Vec<String> = Vec::new();
    let has_early_scripts = node.files.iter().any(|file| file.path.is_within(CLOUD_INIT_SCRIPTS));
    if platform == Platform::CloudInit && !has_early_scripts {
        return texts;
    }
    let is_code = |file: &&File| {
        file.content.starts_with(b"#!") || file.path.as_str().contains("/systemd/system/")
    };
    for file in node.files.iter().filter(is_code).filter(|file| !file.execution.run) {
        texts.push(String::from_utf8_lossy(&file.content).into_owned());
    }
    for unit in node.coreos_units() {
        texts.extend(unit.contents.clone());
    }
    texts.extend(
        node.commands.bootcmd.iter().flat_map(|list| &list.entries).map(|entry| entry.shown()),
    );
    texts.retain(|text| REMOVERS.iter().any(|word| text.contains(word)));
    texts
}
