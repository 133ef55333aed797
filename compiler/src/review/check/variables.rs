//! In edition 1, variables reach commands and the files of `write_files/` that ask for envsubst. Anywhere
//! else in a cloud-config, their names are plain text.

use crate::model::Node;
use crate::model::document::{Settings, visit_texts};
use crate::model::environment::PREFIX;
use crate::model::own;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;

pub fn check(node: &Node, settings: &Settings, found: &mut Diagnostics) {
    let mut look = |text: &str, at: &Location| {
        let references = [format!("${PREFIX}"), format!("${{{PREFIX}")];
        if let Some(offset) = references.iter().filter_map(|start| text.find(start)).min() {
            let place = at.within(&at.after(text.get(..offset).unwrap_or_default()));
            let fix = "write the value out, or add `pilotlight: {edition: 2}`, which fills it in";
            found.warning(Code::UnfilledVariable, &place, "nothing fills this variable in", fix);
        }
    };
    for (key, value) in settings.written.iter() {
        if !["runcmd", "bootcmd", own::KEY].contains(&key.as_str().unwrap_or_default()) {
            visit_texts(value, &mut look);
        }
    }
    // A script gets its variables when it runs, and a command may fill any file in.
    let is_filled_later = super::scripts::mentions_any(node, &["envsubst"]);
    for file in node
        .files
        .iter()
        .filter(|file| file.inline && !file.content.starts_with(b"#!") && !is_filled_later)
    {
        look(&String::from_utf8_lossy(&file.content), file.text_at());
    }
}
