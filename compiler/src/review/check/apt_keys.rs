//! apt sources whose key cannot work.

use crate::model::apt::Source;
use crate::model::template::is_placeholder;
use crate::model::{File, Node};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use std::collections::HashMap;

const ARMOUR: &str = "-----BEGIN PGP";

pub fn check(node: &Node, found: &mut Diagnostics) {
    if node.apt.sources.is_empty() {
        return;
    }
    let files: HashMap<&str, &File> =
        node.files.iter().map(|file| (file.path.as_str(), file)).collect();
    for source in &node.apt.sources {
        check_key(source, found);
        for path in signed_by(&source.lines) {
            check_path(path, files.get(path).copied(), source, node, found);
        }
    }
}

fn check_key(source: &Source, found: &mut Diagnostics) {
    let mut refuse = |problem: &str, fix: &str| found.error(Code::AptKey, &source.at, problem, fix);
    let is_id = |id: &str| {
        let digits = id.trim_start_matches("0x").replace(' ', "");
        [8, 16, 40, 64].contains(&digits.len()) && digits.chars().all(|c| c.is_ascii_hexdigit())
    };
    match (&source.key, &source.key_id) {
        (Some(key), _) if is_placeholder(key) => {}
        (Some(key), _) if !key.contains(ARMOUR) => refuse(
            "`key` is no armoured PGP key",
            "paste the key itself, and not its URL, as a `|` block",
        ),
        (Some(key), _) if key.lines().count() < 4 => {
            refuse("this key is cut short, or has lost its line breaks", "write it as a `|` block")
        }
        (None, Some(id)) if !is_id(id) && !is_placeholder(id) => {
            refuse("`keyid` is no fingerprint", "give its 40 hexadecimal digits")
        }
        (None, None) if source.lines.contains("$KEY_FILE") => {
            refuse("this source has `$KEY_FILE`, and no key", "add `key` or `keyid`")
        }
        _ => {}
    }
}

/// In a line's options, or as a field of a deb822 stanza.
fn signed_by(lines: &str) -> impl Iterator<Item = &str> {
    let after = lines.split("signed-by=").skip(1).chain(lines.split("Signed-By: ").skip(1));
    after
        .filter_map(|rest| rest.split([' ', ']', ',', '\n']).next())
        .filter(|path| path.starts_with('/') && !path.contains('$') && !is_placeholder(path))
}

fn check_path(
    path: &str,
    file: Option<&File>,
    source: &Source,
    node: &Node,
    found: &mut Diagnostics,
) {
    let name = path.rsplit('/').next().unwrap_or(path);
    let has_key = source.key.is_some() || source.key_id.is_some();
    let is_made_by_cloud_init = ["/etc/apt/trusted.gpg.d/", "/etc/apt/cloud-init.gpg.d/"]
        .iter()
        .any(|directory| path.starts_with(directory));
    let is_the_images = ["debian-", "ubuntu-"].iter().any(|start| name.starts_with(start));
    let mentions = |list: &Option<_>| {
        list.as_ref().is_some_and(|list: &crate::model::commands::CommandList| list.mentions(name))
    };
    let (is_certain, problem, fix) = match file {
        Some(file) if file.content.starts_with(ARMOUR.as_bytes()) && !path.ends_with(".asc") => (
            true,
            "is an armoured key, which apt reads only from a file that ends in .asc",
            "rename it",
        ),
        Some(file) if file.defer && !node.packages.list.is_empty() => (
            false,
            "is deferred, and so is written after the packages are installed",
            "remove its `defer`",
        ),
        Some(_) => return,
        None if is_made_by_cloud_init || is_the_images || mentions(&node.commands.bootcmd) => {
            return;
        }
        None if mentions(&node.commands.runcmd) => (
            false,
            "is made by `runcmd`, after cloud-init has run apt",
            "give the source a `key`, and write `signed-by=$KEY_FILE`",
        ),
        None if has_key => {
            (true, "is not where cloud-init puts this source's key", "write `signed-by=$KEY_FILE`")
        }
        None => (
            false,
            "is not written by this config",
            "give the source a `key`, and write `signed-by=$KEY_FILE`, unless the image has that file",
        ),
    };
    found.finding(is_certain, Code::AptKey, &source.at, format!("{path} {problem}"), fix);
}
