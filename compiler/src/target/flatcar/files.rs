//! Decides who writes each of the author's files: Ignition, systemd-tmpfiles, or a step.

use super::accounts::Accounts;
use super::{Lowering, Phase, image, paths, systemd};
use crate::node::File;
use crate::target::late_files::{self, LateFile};
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use pilotlight_protocol::file::{Mode, NodePath, Owner};
use pilotlight_source::diagnostic::Code;
use std::collections::BTreeMap;

pub const UNIT_DIRECTORY: &str = "/etc/systemd/system";
pub const RULES_PATH: &str = "/etc/tmpfiles.d/60-butane-init-write-files.conf";
/// systemd reads no longer line.
const RULE_BYTES: usize = 1024 * 1024;

pub fn lower(accounts: &Accounts, mount_points: &[NodePath], lowering: &mut Lowering<'_>) {
    lowering.node.files.iter().for_each(|file| accounts.check_owner(file, lowering.found));
    let mut late = Vec::new();
    let mut directories: BTreeMap<String, Owner> = BTreeMap::new();
    for writes in by_path(lowering).into_values() {
        let (Some(first), Some(last)) = (writes.first(), writes.last()) else { continue };
        if !paths::is_writable(first, accounts, lowering.found) {
            continue;
        }
        let in_run = first.path.is_within("/run");
        let is_secret = in_run && lowering.request.first_boot_run_files;
        let needs_booted_node = is_secret
            || first.path.is_within("/tmp")
            || writes.iter().any(|file| file.download.is_some())
            || (first.append && (in_run || image::SYMLINKS.contains(&first.path.as_str())))
            || (last.defer
                && mount_points.iter().any(|point| first.path.is_within(point.as_str())))
            || (in_run && first.execution.generator.is_some())
            || (!in_run && accounts.is_unknown_to_ignition(&last.owner));
        if needs_booted_node {
            late.extend(writes.into_iter().map(|file| LateFile { file, keep_copy: !is_secret }));
            continue;
        }
        let Some(file) = writes.into_iter().reduce(fold) else { continue };
        // A user cannot work in a home whose subdirectories are root's.
        if let Some(home) =
            accounts.home_of(file.owner.user.as_str()).filter(|home| file.path.is_within(home))
        {
            let inside = file.path.parents().take_while(|parent| *parent != home);
            directories.extend(inside.map(|parent| (parent.to_owned(), file.owner.clone())));
        }
        if in_run { &mut lowering.runtime } else { &mut lowering.config.files }.push(file);
    }
    lowering.config.directories = directories.into_iter().collect();
    lowering.late =
        late.iter().map(|late| (late.file.path.clone(), late.file.at.clone())).collect();
    let copies =
        late_files::add(late, Phase::Files, "write_files", &mut lowering.work, lowering.found);
    lowering.config.files.extend(copies);
}

/// The writes to each path, in order. `/var/run` is `/run`, and a generator is its staged script.
fn by_path(lowering: &mut Lowering<'_>) -> IndexMap<NodePath, Vec<File>> {
    let mut writes: IndexMap<NodePath, Vec<File>> = IndexMap::new();
    for file in &lowering.node.files {
        let mut file = file.as_written();
        let in_run = file
            .path
            .as_str()
            .strip_prefix("/var/run/")
            .and_then(|rest| NodePath::try_from(format!("/run/{rest}")).ok());
        file.path = in_run.unwrap_or(file.path);
        let earlier = writes.entry(file.path.clone()).or_default();
        match earlier.first() {
            // Any other repeat was refused for every target.
            Some(first) if !file.append && file.path.is_within("/run") => {
                paths::collision(&file.path, &file.at, &first.at, lowering.found)
            }
            Some(_) if !file.append => {}
            _ => earlier.push(file),
        }
    }
    writes
}

/// As in cloud-init, an append sets the mode and owner too.
fn fold(mut earlier: File, later: File) -> File {
    earlier.content.extend(later.content);
    File { mode: later.mode, owner: later.owner, ..earlier }
}

/// Hands our own files to Ignition, with the rules for everything under `/run`.
pub fn add_generated(lowering: &mut Lowering<'_>) {
    for file in std::mem::take(&mut lowering.work.files) {
        if file.path.is_within("/run") {
            &mut lowering.runtime
        } else {
            &mut lowering.config.files
        }
        .push(file);
    }
    let mut rules = String::new();
    for File { path, content, mode, owner, at, .. } in &lowering.runtime {
        let rule = format!(
            "f+!~ {} {mode} {} {} - {}",
            systemd::tmpfiles_path(path),
            owner.user,
            owner.group,
            BASE64_STANDARD.encode(content)
        );
        if rule.len() >= RULE_BYTES {
            let message = format!(
                "the tmpfiles rule for {path} would reach 1 MiB, which systemd cannot read"
            );
            lowering.found.error(
                Code::Limit,
                at,
                message,
                "move the file out of /run, or pass --first-boot-run-files",
            );
        }
        rules += rule.trim_end();
        rules.push('\n');
    }
    if !rules.is_empty() {
        lowering.config.files.push(File::plain(
            NodePath::fixed(RULES_PATH),
            rules,
            Mode::PRIVATE,
            &lowering.node.at,
        ));
    }
}
