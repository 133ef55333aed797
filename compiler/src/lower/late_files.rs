//! Files that a step puts in place, from a stored copy.

use super::work::{Phase, Work};
use crate::model::File;
use crate::shell;
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_source::diagnostic::Diagnostics;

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
        commands.push(match fetch(&file, stored.as_str(), found) {
            Some(fetch) if file.content.is_empty() => format!("{fetch} && {place}"),
            Some(fetch) => {
                format!("{fetch} || echo 'pilotlight: using the inline content instead'\n{place}")
            }
            None => place,
        });
        if !keep_copy {
            commands.push(format!("shred -n 1 -u {stored}"));
        }
        copies.push(File::plain(stored, file.content, Mode::PRIVATE, &file.at));
    }
    if let Some(first) = copies.first() {
        work.commands(phase, name, include_str!("shell/place.sh"), &commands, &first.at);
    }
    copies
}

/// The command that downloads the file, if it has a `source`.
fn fetch(file: &File, stored: &str, found: &mut Diagnostics) -> Option<String> {
    match &file.download.as_ref()?.request {
        Ok(request) => {
            let mut words = vec!["fetch", stored, &request.url];
            words.extend(request.headers.iter().map(String::as_str));
            Some(shell::join(words))
        }
        Err(mistakes) => {
            for mistake in mistakes {
                found.push(mistake.clone());
            }
            None
        }
    }
}
