//! `pilotlight explain`: the final node, and where each part of it came from.

mod choices;
mod rows;
mod timing;

use super::mask::{self, Mask};
use crate::emit::{self, Artefact};
use crate::input::Host;
use crate::model::keys;
use crate::pipeline;
use crate::request::{Decryption, Request};
use pilotlight_protocol::terminal::printable;
use pilotlight_source::diagnostic::{Code, Diagnostics, suggest};
use pilotlight_source::location::Location;
use rows::Row;
use serde_json::json;

/// `only` is a path or a directory on the node, a key, a package or a step.
pub fn explain(
    request: &Request,
    only: Option<&str>,
    as_json: bool,
    host: &Host,
    found: &mut Diagnostics,
) -> Option<String> {
    let request =
        &Request { keeps_history: true, decryption: Decryption::Never, ..request.clone() };
    let compiled = pipeline::compile_one(request, host, found).filter(|_| !found.has_errors())?;
    let bytes = match &compiled.artefact {
        Artefact::File { bytes, .. } => bytes.clone(),
        Artefact::Directory(files) => files.iter().flat_map(|(_, bytes)| bytes.clone()).collect(),
    };
    let mut mask = Mask::new(host);
    for value in compiled.node.environment.secret_values() {
        mask.learn_secret(value);
    }
    mask.learn_list(&mask::secret_list(&compiled.lowered).unwrap_or_default());
    let mut rows = rows::of(&compiled, compiled.request.target.platform(), &mask);
    if let Some(only) = only {
        let names: Vec<String> = rows.iter().map(|row| row.name.clone()).collect();
        rows.retain(|row| row.is_about(only));
        if rows.is_empty() {
            let fix = suggest(only, &names.iter().map(String::as_str).collect::<Vec<_>>());
            found.error(
                Code::MissingPath,
                &Location::new(only),
                "the node has no such file, key, package or step",
                fix,
            );
            return None;
        }
    }
    let (size, packed) = (bytes.len(), emit::gzip(&bytes).len());
    if as_json {
        return Some(format!(
            "{:#}\n",
            json!({"version": 1, "bytes": size, "gzip_bytes": packed, "parts": rows})
        ));
    }
    let mut text = printable(&table(&rows));
    if let Some(key) = only.and_then(keys::find) {
        text += &format!("`{}`: {}.\n", key.name, key.description);
    }
    Some(text + &format!("The output has {size} bytes, and {packed} as gzip.\n"))
}

fn table(rows: &[Row]) -> String {
    let mut text = String::new();
    for group in rows.chunk_by(|one, other| one.kind == other.kind) {
        let title = group.first().map(|row| row.kind.to_uppercase()).unwrap_or_default();
        let width = |part: fn(&Row) -> &String| {
            group.iter().map(|row| part(row).chars().count()).max().unwrap_or(0).clamp(7, 48)
        };
        let (name, detail, layer) =
            (width(|row| &row.name), width(|row| &row.detail), width(|row| &row.layer));
        text +=
            &format!("{title:name$}  {:detail$}  {:>7}  {:layer$}  WHEN\n", "", "BYTES", "LAYER");
        for row in group {
            text += &format!(
                "{:name$}  {:detail$}  {:>7}  {:layer$}  {}\n",
                row.name, row.detail, row.bytes, row.layer, row.when
            );
            for shadowed in &row.shadows {
                text += &format!("    shadows {shadowed}\n");
            }
        }
        text.push('\n');
    }
    text
}
