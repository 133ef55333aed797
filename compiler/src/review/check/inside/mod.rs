//! What is inside the files that a config delivers, each judged by its path.

mod known;
mod ordering;
mod programs;
mod sshd;
mod units;

use super::files::has_known_content;
use super::named_paths::NamedPaths;
use crate::model::history::History;
use crate::model::{File, Node, Platform};
use crate::syntax::{data, netplan, sudoers, tables};
use known::Known;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use std::collections::HashSet;

/// A file's text, as far as it is known before the node boots.
pub struct Text<'a> {
    pub file: &'a File,
    pub text: &'a str,
    /// Nothing comes before it in its file, and nothing after.
    pub is_whole: bool,
}

/// Directories that pass over a file unless its name has this ending.
const ENDINGS: &[(&str, &str)] = &[
    ("/etc/netplan", ".yaml"),
    ("/etc/ssh/sshd_config.d", ".conf"),
    ("/etc/sysctl.d", ".conf"),
    ("/etc/tmpfiles.d", ".conf"),
];
/// Programs here take no comments in their JSON. Many others do.
const STRICT_JSON: &[&str] = &["/etc/docker", "/etc/cni", "/etc/containers"];

pub fn check(node: &Node, history: &History, platform: Platform, found: &mut Diagnostics) {
    let appended: HashSet<&str> =
        node.files.iter().filter(|file| file.append).map(|file| file.path.as_str()).collect();
    let mut texts = Vec::new();
    for file in node.files.iter().filter(|file| has_known_content(file)) {
        let bytes = history.templates.get(file.path.as_str()).map_or(&*file.content, Vec::as_slice);
        if let Ok(text) = str::from_utf8(bytes) {
            texts.push(Text { file, text, is_whole: !appended.contains(file.path.as_str()) });
        }
    }
    let (known, named) = (Known::of(node), NamedPaths::of(node));
    for text in &texts {
        check_name(text.file, &named, found);
        if let Some(check) = syntax_of(text) {
            let mut inner = Diagnostics::default();
            check(text.text, &mut inner);
            known.report(text, inner, found);
        }
    }
    sshd::check(&texts, node, platform, &known, found);
    units::check(&texts, node, platform, &known, found);
}

fn syntax_of(text: &Text<'_>) -> Option<fn(&str, &mut Diagnostics)> {
    let path = &text.file.path;
    let (directory, name) = (path.parents().next().unwrap_or_default(), path.name());
    let is_template = text.text.contains("{{") || text.text.contains("{%");
    Some(match (directory, name.rsplit_once('.').map_or("", |(_, ending)| ending)) {
        _ if text.text.starts_with("#!") => return None,
        ("/etc/sudoers.d", "") => sudoers::check,
        ("/etc/cron.d", _) => tables::system_crontab,
        ("/var/spool/cron" | "/var/spool/cron/crontabs", _) => tables::user_crontab,
        ("/etc", _) if name == "sudoers" => sudoers::check,
        ("/etc", _) if name == "crontab" => tables::system_crontab,
        ("/etc", _) if name == "fstab" => tables::fstab,
        ("/etc", _) if name == "sysctl.conf" => tables::sysctl,
        (_, "conf") if directory.ends_with("/sysctl.d") => tables::sysctl,
        (_, "conf") if directory.ends_with("/tmpfiles.d") => tables::tmpfiles,
        _ if !text.is_whole => return None,
        ("/etc/netplan", "yaml") => netplan::check_file,
        (_, "json")
            if has_comments(text.text)
                && !STRICT_JSON.iter().any(|strict| path.is_within(strict)) =>
        {
            return None;
        }
        (_, "json") => data::json,
        // Telegraf and others fill in `$NAME` before they read the file.
        (_, "toml") if text.text.contains("= $") => return None,
        (_, "toml") if !is_template => data::toml,
        (_, "yaml" | "yml") if !is_template => data::yaml,
        _ => return None,
    })
}

fn has_comments(text: &str) -> bool {
    text.lines().any(|line| {
        line.contains(" // ")
            || ["//", "/*", "#"].iter().any(|start| line.trim_start().starts_with(start))
    })
}

fn check_name(file: &File, named: &NamedPaths<'_>, found: &mut Diagnostics) {
    let (directory, name) = (file.path.parents().next().unwrap_or_default(), file.path.name());
    if name.to_ascii_lowercase().starts_with("readme") {
        return;
    }
    let ending = ENDINGS.iter().find(|(own, ending)| *own == directory && !name.ends_with(ending));
    let (is_certain, fix) = match (directory, ending) {
        (_, Some((_, ending))) => {
            (name.ends_with(".yml"), format!("make its name end in {ending}"))
        }
        ("/etc/sudoers.d", _) if name.contains('.') => {
            (true, "take the dot out of its name".to_owned())
        }
        ("/etc/cron.d", _) if name.contains('.') => {
            (false, "take the dot out of its name, for Debian's cron".to_owned())
        }
        _ => return,
    };
    // A command may yet rename it.
    if !named.has(name) {
        found.finding(
            is_certain,
            Code::Ignored,
            &file.at,
            format!("what reads {directory} passes over a file of this name"),
            fix,
        );
    }
}
