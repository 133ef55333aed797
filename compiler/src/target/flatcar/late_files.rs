//! Files that only the booted node can write. Ignition stores each, and a step puts it in place.

use super::{Lowering, Phase};
use crate::diagnostic::{Code, Diagnostics};
use crate::node::{File, fields};
use crate::shell;
use pilotlight_shared::file::Mode;
use pilotlight_shared::yaml::Yaml;

pub struct LateFile {
    pub file: File,
    pub keep_copy: bool,
}

pub fn lower(files: Vec<LateFile>, lowering: &mut Lowering<'_>) {
    let mut commands = Vec::new();
    for (index, LateFile { file, keep_copy }) in files.into_iter().enumerate() {
        let stored = format!("/var/lib/pilotlight/files/{index}");
        let how = if file.append { "append" } else { "write" };
        let mut command = shell::join([
            "place",
            how,
            &stored,
            file.path.as_str(),
            &file.owner.to_string(),
            &file.mode.to_string(),
        ]);
        if let Some(fetch) =
            file.download.as_ref().and_then(|source| fetch(source, &stored, lowering.found))
        {
            command = if file.content.is_empty() {
                format!("{fetch} && {command}")
            } else {
                format!("{fetch} || echo 'pilotlight: using the inline content instead'\n{command}")
            };
        }
        commands.push(command);
        if !keep_copy {
            commands.push(format!("shred -u {stored}"));
        }
        if let Some(path) = lowering.path(&stored, &file.at) {
            lowering.config.files.push(File::plain(path, file.content, Mode::PRIVATE, &file.at));
        }
    }
    lowering.commands(
        Phase::Files,
        "write_files",
        include_str!("shell/place.sh"),
        &commands,
        &lowering.node.at,
    );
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
