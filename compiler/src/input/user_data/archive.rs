//! The parts of a `#cloud-config-archive`, which is a list in YAML.

use super::parts::{Part, Parts, Role};
use super::start_of;
use crate::input::{Kind, kind};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::files::SourceFile;
use pilotlight_source::yaml::{self, Value, Yaml};

pub fn add_entries(archive: &Part, parts: &mut Parts<'_>) -> Option<()> {
    let (text, at) = (archive.text(parts.found)?, &archive.file.at);
    let document = yaml::read(&text, at).map_err(|mut error| {
        error.at = at.within(&error.at);
        error
    });
    let mut root = parts.found.take(document)?.root;
    root.move_within(at);
    for entry in fields::list(&root, "the archive", parts.found) {
        if let Some(part) = part_of(entry, parts.found) {
            parts.add(part)?;
        }
    }
    Some(())
}

fn part_of(entry: &Yaml, found: &mut Diagnostics) -> Option<Part> {
    let map = Fields::new(entry.as_map(), "this entry of the archive", &entry.at);
    let text = |name| map.get(name).and_then(Yaml::spelling).map(str::to_owned);
    let Some(content) = entry.as_map().map_or(Some(entry), |_| map.get("content")) else {
        found.error(
            Code::MissingKey,
            &entry.at,
            "this entry has no `content`",
            "add it, or check the indentation",
        );
        return None;
    };
    let file = match &content.value {
        Value::Text(text) => {
            SourceFile { at: content.at.clone(), bytes: text.clone().into_bytes() }
        }
        Value::Binary(bytes) => SourceFile { at: content.at.start(), bytes: bytes.clone() },
        _ => {
            return found.take(Err(Diagnostic::wrong_type(
                content,
                "content",
                "a string: start it with `|`",
            )));
        }
    };
    // Here a type counts for more than the first line, and an entry that has neither is cloud-config.
    let role = match (text("type"), kind(&start_of(&file.bytes))) {
        _ if map.get("launch-index").is_some() => Role::ForLaunchIndex,
        (Some(content_type), _) => Role::of(&content_type.to_ascii_lowercase(), b""),
        (None, Kind::Unknown | Kind::Mime) => Role::Known(Kind::CloudConfig),
        (None, kind) => Role::Known(kind),
    };
    let merge_type = text("Merge-Type").or_else(|| text("X-Merge-Type"));
    let filename = text("filename");
    for field in map.unasked() {
        if !["type", "launch-index", "X-Merge-Type"].contains(&field.name()) {
            let message =
                format!("`{}` becomes a header of the part, which nothing reads", field.name());
            found.warning(
                Code::Ignored,
                &field.key.at,
                message,
                "move it into `content`, or remove it",
            );
        }
    }
    Some(Part { role, file, filename, merge_type })
}
