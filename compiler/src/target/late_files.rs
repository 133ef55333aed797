//! Files that a step puts in place, from a stored copy.

use super::work::{Phase, Work};
use crate::node::{File, fields};
use crate::shell;
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::yaml::Yaml;

pub struct LateFile {
    pub file: File,
    pub keep_copy: bool,
}

/// Adds the step `name`, and returns the copies that have to be stored for it.
pub fn add(
    files: Vec<LateFile>,
    phase: Phase,
    name: &'static str,
    work: &mut Work,
    found: &mut Diagnostics,
) -> Vec<File> {
    let (mut commands, mut copies) = (Vec::new(), Vec::new());
    for (index, LateFile { file, keep_copy }) in files.into_iter().enumerate() {
        let stored = NodePath::own(&format!("{name}/{index}"));
        let how = if file.append { "append" } else { "write" };
        let place = shell::join([
            "place",
            how,
            stored.as_str(),
            file.path.as_str(),
            &file.owner.to_string(),
            &file.mode.to_string(),
        ]);
        commands.push(
            match file.download.as_ref().and_then(|source| fetch(source, stored.as_str(), found)) {
                Some(fetch) if file.content.is_empty() => format!("{fetch} && {place}"),
                Some(fetch) => format!(
                    "{fetch} || echo 'pilotlight: using the inline content instead'\n{place}"
                ),
                None => place,
            },
        );
        commands.extend((!keep_copy).then(|| format!("shred -n 1 -u {stored}")));
        copies.push(File::plain(stored, file.content, Mode::PRIVATE, &file.at));
    }
    if let Some(first) = copies.first() {
        work.commands(phase, name, include_str!("shell/place.sh"), &commands, &first.at);
    }
    copies
}

fn fetch(source: &Yaml, stored: &str, found: &mut Diagnostics) -> Option<String> {
    let map = fields::map(source, "source", found)?;
    fields::only(map, "source", &["uri", "headers"], found);
    let Some(uri) = fields::text(map, "uri", found)
        .filter(|uri| uri.contains("://") && !uri.contains(char::is_control))
    else {
        found.error(Code::BadValue, &source.at, "this `source` has no URL", "add `uri: https://…`");
        return None;
    };
    let mut words = vec!["fetch".to_owned(), stored.to_owned(), uri.to_owned()];
    for (name, value) in map
        .get("headers")
        .and_then(|headers| fields::map(headers, "headers", found))
        .into_iter()
        .flat_map(|headers| headers.iter())
    {
        let header = format!(
            "{}: {}",
            name.spelling().unwrap_or_default(),
            fields::line(value, "header", found)?
        );
        words.push(header);
    }
    Some(shell::join(words.iter().map(String::as_str)))
}
