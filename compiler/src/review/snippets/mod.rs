//! The snippets that `serve` lists for a profile, as cloud-init takes them.

mod merge;

use super::check::{self, Kind};
use super::secrets::{self, Veil};
use crate::input::{self, Disk, Host, SourceFile, disk};
use crate::limits::SNIPPETS;
use crate::target::write_yaml;
use pilotlight_protocol::snippet::{self, is_valid_name};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::text::{UTF8_BOM, is_utf16};
use pilotlight_source::yaml::{self, Charset, Mapping, Value, Yaml};
use pilotlight_system::redact::MASK;
use std::path::{Path, PathBuf};

/// `directory` is one profile's, or holds profiles, or is the server's static directory.
pub fn check(
    directory: &Path,
    check_one: &mut dyn FnMut(&SourceFile, &mut Diagnostics),
    found: &mut Diagnostics,
) {
    for profile in profiles(directory, found) {
        let files = served(&profile, found);
        for file in &files {
            check_one(file, found);
            check_secrets(file, found);
        }
        let merged = Yaml::new(merge_all(&files, found), &disk::location(&profile));
        check::check_lock_out(&input::node_of(merged), None, found);
    }
}

/// `explain --snippets`: the one cloud-config that a node ends up with.
pub fn merged(directory: &Path, host: &Host, found: &mut Diagnostics) -> Option<String> {
    let at = disk::location(directory);
    let Ok([profile]) = <[PathBuf; 1]>::try_from(profiles(directory, found)) else {
        found.error(
            Code::UnknownInput,
            &at,
            "this holds several profiles",
            "name one profile's directory",
        );
        return None;
    };
    let files = served(&profile, found);
    // What is lost on the way is for `check` to judge.
    let mut merged = merge_all(&files, &mut Diagnostics::default());
    merged.get_mut("write_files").into_iter().for_each(hide_encoded_secrets);
    let merged = Yaml::new(merged, &at);
    let text = found.take(write_yaml(&merged, Charset::Utf8))?;
    Some(
        Veil::new(host)
            .lines(&text)
            .fold("#cloud-config\n".to_owned(), |text, line| text + &line + "\n"),
    )
}

fn hide_encoded_secrets(files: &mut Yaml) {
    let Value::List(entries) = &mut files.value else { return };
    for entry in entries {
        let alone = Yaml::map([("write_files", vec![entry.clone()].into())], &entry.at);
        let is_secret = input::node_of(alone)
            .files
            .iter()
            .any(|file| !file.inline && secrets::is_in(&file.content));
        if let (Value::Map(fields), true) = (&mut entry.value, is_secret) {
            fields.set("content", Yaml::new(MASK, &entry.at));
        }
    }
}

fn profiles(directory: &Path, found: &mut Diagnostics) -> Vec<PathBuf> {
    let inner = Some(directory.join(snippet::DIRECTORY)).filter(|inner| inner.is_dir());
    let root = inner.as_deref().unwrap_or(directory);
    let mut entries = disk::list(root).unwrap_or_default();
    entries.retain(|entry| !entry.name.starts_with('.'));
    if inner.is_none() && (entries.is_empty() || entries.iter().any(|entry| !entry.path.is_dir())) {
        return vec![root.to_owned()];
    }
    let (profiles, others): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|entry| entry.path.is_dir() && is_valid_name(&entry.name));
    for entry in others {
        let fix = "put snippets in a profile's directory, named with ASCII letters, digits, `.`, `_` and `-`";
        found.error(
            Code::SnippetSkipped,
            &disk::location(&entry.path),
            "this is no profile that the server can list",
            fix,
        );
    }
    profiles.into_iter().map(|entry| entry.path).collect()
}

fn served(profile: &Path, found: &mut Diagnostics) -> Vec<SourceFile> {
    let (mut disk, mut files) = (Disk::default(), Vec::new());
    let entries = found.take(disk::list(profile)).unwrap_or_default();
    if entries.len() > SNIPPETS {
        let message = format!("this profile has over {SNIPPETS} snippets");
        found.error(Code::Limit, &disk::location(profile), message, "join some of them");
        return files;
    }
    for entry in entries {
        let at = disk::location(&entry.path);
        // Kubernetes keeps a ConfigMap's real files under such names.
        if entry.name.starts_with("..") || entry.name.starts_with(".git") {
            continue;
        } else if entry.name.starts_with('.') || entry.path.is_dir() {
            found.warning(
                Code::SnippetSkipped,
                &at,
                "the server skips hidden files and directories",
                "rename or move it, if it is meant for nodes",
            );
        } else if !is_valid_name(&entry.name) {
            found.error(
                Code::SnippetSkipped,
                &at,
                "the server skips this name",
                "use only ASCII letters, digits, `.`, `_` and `-`",
            );
        } else {
            files.extend(found.take(disk.read(&entry.path)));
        }
    }
    files
}

fn check_secrets(file: &SourceFile, found: &mut Diagnostics) {
    let fix = "have the node fetch it with a credential of its own, and change this one if it was ever served";
    let text = file.text().unwrap_or_default();
    for (index, (line, secret)) in secrets::scan(&text).enumerate() {
        if let Some(before) =
            secret.filter(|secret| secret.is_reportable).and_then(|secret| line.get(..secret.start))
        {
            found.warning(
                Code::PublicSecret,
                &file.at.at(index + 1, before.chars().count() + 1),
                "this looks like a secret, and snippets are public",
                fix,
            );
        }
    }
    let Ok(document) = yaml::read(&text, &file.at) else { return };
    for encoded in input::node_of(document.root)
        .files
        .iter()
        .filter(|file| !file.inline && secrets::is_in(&file.content))
    {
        let message = format!(
            "once decoded, {} holds what looks like a secret, and snippets are public",
            encoded.path
        );
        found.warning(Code::PublicSecret, &encoded.at, message, fix);
    }
}

fn merge_all(files: &[SourceFile], found: &mut Diagnostics) -> Mapping {
    let mut merged = Mapping::default();
    for file in
        files.iter().filter(|file| !file.bytes.starts_with(UTF8_BOM) && !is_utf16(&file.bytes))
    {
        let text = file.text().unwrap_or_default();
        let settings = match check::kind(&text) {
            Kind::CloudConfig => yaml::read(&text, &file.at).ok().map(|document| document.root),
            Kind::Template => input::render_alone(&text, &file.at).or_else(|| {
                found.warning(
                    Code::Unchecked,
                    &file.at,
                    "this template is left out of the merge",
                    "keep to plain hostnames, ids and addresses in it",
                );
                None
            }),
            _ => None,
        };
        if let Some(Yaml { value: Value::Map(settings), at, .. }) = settings {
            merge::add(&mut merged, settings, &at, found);
        }
    }
    merged
}
