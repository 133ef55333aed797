//! The snippets that `serve` lists for a profile, as cloud-init takes them.

use super::mask::{self, Mask};
use crate::emit::write_yaml;
use crate::input::user_data::merge::{self, Piece};
use crate::input::{self, Host, Kind};
use crate::limits::SNIPPETS;
use crate::model::write_files;
use pilotlight_protocol::snippet::{self, is_valid_name};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::files::{self, SourceFile};
use pilotlight_source::text::{UTF8_BOM, is_utf16};
use pilotlight_source::yaml::{self, Charset, Mapping, Value, Yaml};
use pilotlight_system::redact::MASK;
use std::path::{Path, PathBuf};

/// `explain --snippets`: the one cloud-config that a node ends up with.
pub fn merged(directory: &Path, host: &Host, found: &mut Diagnostics) -> Option<String> {
    let at = files::location(directory);
    let Ok([profile]) = <[PathBuf; 1]>::try_from(profiles(directory, found)) else {
        found.error(
            Code::UnknownInput,
            &at,
            "this holds several profiles",
            "name one profile's directory",
        );
        return None;
    };
    let files = served(&profile, host, found);
    // What is lost on the way is for `check` to judge.
    let mut merged = merge_all(&files, &mut Diagnostics::default());
    if let Some(Yaml { value: Value::List(entries), .. }) = merged.get_mut("write_files") {
        for entry in entries {
            hide_encoded_secret(entry);
        }
    }
    let text = found.take(write_yaml(&Yaml::new(merged, &at), Charset::Utf8))?;
    let mut shown = format!("{}\n", input::HEADER);
    for line in Mask::new(host).lines(&text) {
        shown += &line;
        shown.push('\n');
    }
    Some(shown)
}

fn hide_encoded_secret(entry: &mut Yaml) {
    let file = write_files::parse_entry(entry, false, &mut Diagnostics::default());
    if file.is_some_and(|file| !file.inline && mask::has_secret(&file.content))
        && let Value::Map(fields) = &mut entry.value
    {
        fields.set("content", Yaml::new(MASK, &entry.at));
    }
}

/// `directory` is one profile's, or holds profiles, or is the server's static directory.
pub fn profiles(directory: &Path, found: &mut Diagnostics) -> Vec<PathBuf> {
    let inner = Some(directory.join(snippet::DIRECTORY)).filter(|inner| inner.is_dir());
    let root = inner.as_deref().unwrap_or(directory);
    let mut entries = files::list(root).unwrap_or_default();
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
            &files::location(&entry.path),
            "this is no profile that the server can list",
            fix,
        );
    }
    profiles.into_iter().map(|entry| entry.path).collect()
}

pub fn served(profile: &Path, host: &Host, found: &mut Diagnostics) -> Vec<SourceFile> {
    let (mut disk, mut files) = (host.disk(), Vec::new());
    let entries = found.take(files::list(profile)).unwrap_or_default();
    if entries.len() > SNIPPETS {
        let message = format!("this profile has over {SNIPPETS} snippets");
        found.error(Code::Limit, &files::location(profile), message, "join some of them");
        return files;
    }
    for entry in entries {
        let at = files::location(&entry.path);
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

pub fn merge_all(files: &[SourceFile], found: &mut Diagnostics) -> Mapping {
    let mut merged = Mapping::default();
    for file in
        files.iter().filter(|file| !file.bytes.starts_with(UTF8_BOM) && !is_utf16(&file.bytes))
    {
        let text = file.text().unwrap_or_default();
        let settings = match input::kind(&text) {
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
            merge::add(&mut merged, settings, None, Piece::Snippet, &at, found);
        }
    }
    merged
}
