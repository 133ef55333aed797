//! Decides who writes each of the author's files: Ignition, systemd-tmpfiles, or a step.

use super::accounts::Accounts;
use super::config::{Directory, RULES_PATH};
use super::{Lowering, paths, systemd};
use crate::image::flatcar as image;
use crate::lower::late_files::{self, LateFile};
use crate::lower::work::Phase;
use crate::model::files::{File, collision};
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use pilotlight_protocol::file::{Mode, NodePath, Owner};
use pilotlight_source::diagnostic::Code;
use pilotlight_source::location::Located;
use std::collections::{BTreeMap, HashSet};

/// systemd reads no longer line.
const RULE_BYTES: usize = 1024 * 1024;

pub fn lower(accounts: &Accounts, mount_points: &[NodePath], lowering: &mut Lowering<'_>) {
    for file in lowering.authors_files {
        accounts.check_owner(file, lowering.found);
    }
    let mut late = Vec::new();
    let mut directories: BTreeMap<String, Owner> = BTreeMap::new();
    let homes: HashSet<&str> = accounts.homes().map(|home| home.path).collect();
    let mount_points: HashSet<&str> = mount_points.iter().map(NodePath::as_str).collect();
    for file in lowering.authors_files {
        if lowering.is_sealed(file)
            && paths::is_writable(&file.as_written(), &homes, lowering.found)
            && !file.append
        {
            lowering.late.push(Located::new(file.written_path().clone(), &file.at));
        }
    }
    for writes in by_path(lowering).into_values() {
        let Some(first) = writes.first() else { continue };
        if !paths::is_writable(first, &homes, lowering.found) {
            continue;
        }
        let is_secret = first.path.is_within("/run") && lowering.request.first_boot_run_files;
        if is_secret || needs_booted_node(&writes, accounts, &mount_points) {
            for file in writes {
                lowering.late.push(Located::new(file.path.clone(), &file.at));
                late.push(LateFile { file, keep_copy: !is_secret });
            }
            continue;
        }
        let Some(file) = writes.into_iter().reduce(append) else { continue };
        // A user cannot work in a home whose subdirectories are root's.
        if let Some(home) =
            accounts.home_of(file.owner.user.as_str()).filter(|home| file.path.is_within(home))
        {
            for parent in file.path.parents().take_while(|parent| *parent != home) {
                directories.insert(parent.to_owned(), file.owner.clone());
            }
        }
        add(file, lowering);
    }
    for (path, owner) in directories {
        lowering.config.directories.push(Directory { path, owner });
    }
    let copies =
        late_files::add(late, Phase::Files, "write_files", &mut lowering.work, lowering.found);
    lowering.config.files.extend(copies);
}

/// Whether neither Ignition nor tmpfiles can make these writes, which are all to one path.
fn needs_booted_node(writes: &[File], accounts: &Accounts, mount_points: &HashSet<&str>) -> bool {
    let (Some(first), Some(last)) = (writes.first(), writes.last()) else { return false };
    let path = &first.path;
    let is_mounted_over =
        path.parents().chain([path.as_str()]).any(|above| mount_points.contains(above));
    if path.is_within("/tmp")
        || (last.defer && is_mounted_over)
        || writes.iter().any(|file| file.download.is_some())
    {
        true
    } else if path.is_within("/run") {
        first.append || first.execution.generator.is_some()
    } else {
        (first.append && image::SYMLINKS.contains(&path.as_str()))
            || accounts.is_unknown_to_ignition(&last.owner)
    }
}

/// The writes to each path, in order. `/var/run` is `/run`, and a generator is its staged script.
fn by_path(lowering: &mut Lowering<'_>) -> IndexMap<NodePath, Vec<File>> {
    let mut writes: IndexMap<NodePath, Vec<File>> = IndexMap::new();
    for file in lowering.authors_files {
        if lowering.is_sealed(file) {
            continue;
        }
        let mut file = file.as_written();
        if let Some(rest) = file.path.as_str().strip_prefix("/var/run/")
            && let Ok(in_run) = NodePath::try_from(format!("/run/{rest}"))
        {
            file.path = in_run;
        }
        let earlier = writes.entry(file.path.clone()).or_default();
        match earlier.first() {
            // The model has refused any other repeat.
            Some(first) if !file.append && file.path.is_within("/run") => {
                lowering.found.push(collision(&file.path, &file.at, &first.at));
            }
            Some(_) if !file.append => {}
            _ => earlier.push(file),
        }
    }
    writes
}

/// As in cloud-init, an append sets the mode and owner too.
fn append(mut earlier: File, later: File) -> File {
    let mut content = Vec::from(std::mem::take(&mut earlier.content));
    content.extend_from_slice(&later.content);
    earlier.content = content.into();
    File { mode: later.mode, owner: later.owner, ..earlier }
}

/// What Ignition writes under `/run` would be mounted over.
fn add(file: File, lowering: &mut Lowering<'_>) {
    if file.path.is_within("/run") {
        lowering.runtime.push(file);
    } else {
        lowering.config.files.push(file);
    }
}

/// Hands our own files to Ignition, with the rules for everything under `/run`.
pub fn add_generated(lowering: &mut Lowering<'_>) {
    for file in std::mem::take(&mut lowering.work.files) {
        add(file, lowering);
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
            lowering.at,
        ));
    }
}
