//! User-data, plain or in any of the forms that `--provider` packs it into.

use super::{Meaning, damaged};
use crate::input::{self, SourceFile, from_base64, gunzip};
use crate::node::template::Template;
use crate::review::check::{Kind, kind};
use pilotlight_source::diagnostic::{Diagnostic, Diagnostics};

const GZIP: &[u8] = b"\x1f\x8b";
const GZIP_IN_BASE64: &[u8] = b"H4sI";
const MIME_PART: &str = "Content-Type: application/x-gzip\nContent-Transfer-Encoding: base64\n\n";

pub fn is_user_data(bytes: &[u8]) -> bool {
    bytes.starts_with(GZIP)
        || bytes.starts_with(GZIP_IN_BASE64)
        || kind(&String::from_utf8_lossy(bytes)) != Kind::Unknown
}

fn decompress(SourceFile { at, bytes }: SourceFile) -> Result<SourceFile, Diagnostic> {
    let part = str::from_utf8(&bytes)
        .ok()
        .filter(|text| text.starts_with("MIME-Version:"))
        .and_then(|text| text.split_once(MIME_PART));
    let bytes = match part {
        Some((_, part)) => {
            let encoded = part
                .trim_end()
                .strip_suffix("--=_part--")
                .ok_or_else(|| damaged(&at, "MIME message"))?;
            gunzip(&from_base64(encoded.as_bytes(), &at)?, &at)?
        }
        None if bytes.starts_with(GZIP) => gunzip(&bytes, &at)?,
        None if bytes.starts_with(GZIP_IN_BASE64) => gunzip(&from_base64(&bytes, &at)?, &at)?,
        None => bytes,
    };
    Ok(SourceFile { at, bytes })
}

pub fn read(file: SourceFile, meaning: &mut Meaning, found: &mut Diagnostics) {
    let Some(file) = found.take(decompress(file)) else { return };
    if matches!(kind(&String::from_utf8_lossy(&file.bytes)), Kind::Script | Kind::Other) {
        return meaning.add("text", "user-data", [], file.bytes);
    }
    if kind(&String::from_utf8_lossy(&file.bytes)) == Kind::Unknown {
        meaning.add(
            "header",
            "is missing or damaged, so that cloud-init ignores the file",
            [],
            Vec::new(),
        );
    }
    let Some(mut node) = input::load_as_it_is(file, found) else { return };
    if let Template::Unresolved { text, .. } = node.template {
        return meaning.add("text", "user-data", [], text.into_bytes());
    }
    for (key, value) in node.settings.iter() {
        let name = key.spelling().unwrap_or_default();
        match value
            .as_list()
            .filter(|_| name == "packages")
            .and_then(|list| list.iter().map(|entry| entry.as_str()).collect::<Option<Vec<_>>>())
        {
            Some(packages) => packages
                .into_iter()
                .for_each(|package| meaning.add("package", package, [], Vec::new())),
            None => meaning.add_value("key", name, value, found),
        }
    }
    node.files.sort_by_key(|file| file.defer);
    for file in node.files {
        let path = file.path.as_str();
        if !file.append {
            meaning.items.remove(&("file", path.to_owned()));
        }
        let flags = [("append", file.append && !meaning.has_file(path)), ("defer", file.defer)];
        let flags = flags
            .into_iter()
            .filter(|(_, is_set)| *is_set)
            .map(|(name, _)| (name, "true".to_owned()));
        let properties = [("mode", file.mode.to_string()), ("owner", file.owner.to_string())]
            .into_iter()
            .chain(flags);
        meaning.add(
            "file",
            path,
            properties.map(|(name, value)| (name.to_owned(), value)),
            file.content,
        );
        file.download.iter().for_each(|source| meaning.add_value("download", path, source, found));
    }
}
