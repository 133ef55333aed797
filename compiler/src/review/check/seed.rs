//! A NoCloud seed, as a directory or an image, and its `meta-data` and `vendor-data`.

use super::route::Route;
use super::{Checker, network_config, user_data};
use crate::emit::nocloud::{self, SEED_FILES};
use crate::model::keys;
use crate::model::template::is_placeholder;
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest};
use pilotlight_source::fields;
use pilotlight_source::files::{self, SourceFile};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Yaml};
use std::path::Path;

const META_DATA_KEYS: [&str; 6] =
    ["instance-id", "local-hostname", "public-keys", "network-interfaces", "dsmode", "seedfrom"];
/// The keys of meta-data that name the node.
const NAME_KEYS: [&str; 2] = ["instance-id", "local-hostname"];

pub fn is_directory(path: &Path) -> bool {
    ["user-data", "meta-data"].iter().any(|name| path.join(name).is_file())
}

pub fn is_image(file: &SourceFile) -> bool {
    nocloud::is_image(&file.bytes)
}

pub fn is_meta_data(root: &Yaml) -> bool {
    NAME_KEYS.iter().any(|key| root.get(key).is_some())
}

pub fn check_directory(path: &Path, checker: &mut Checker<'_>, found: &mut Diagnostics) {
    let mut seed = Vec::new();
    for entry in found.take(files::list(path)).unwrap_or_default() {
        let stem = entry.name.split('.').next().unwrap_or_default();
        if let Some(name) = SEED_FILES.into_iter().find(|name| *name == entry.name) {
            seed.extend(found.take(checker.host.disk().read(&entry.path)).map(|file| (name, file)));
        } else if let Some(likely) =
            nearest(stem, SEED_FILES).filter(|likely| !path.join(likely).exists())
        {
            let at = files::location(&entry.path);
            found.error(
                Code::Ignored,
                &at,
                "cloud-init reads no file of this name",
                format!("call it `{likely}`"),
            );
        }
    }
    check_files(seed, &files::location(path), checker, found);
}

pub fn check_image(image: SourceFile, checker: &mut Checker<'_>, found: &mut Diagnostics) {
    let Some(seed) = found.take(nocloud::read_image(image.bytes, &image.at)) else { return };
    let file = |(name, bytes)| {
        (name, SourceFile { at: Location::new(format!("{} ({name})", image.at)), bytes })
    };
    check_files(seed.into_iter().map(file).collect(), &image.at, checker, found);
}

fn check_files(
    seed: Vec<(&str, SourceFile)>,
    at: &Location,
    checker: &mut Checker<'_>,
    found: &mut Diagnostics,
) {
    for needed in ["meta-data", "user-data"] {
        if seed.iter().all(|(name, _)| *name != needed) {
            let message =
                format!("this seed has no `{needed}`, so cloud-init passes over all of it");
            found.error(Code::MissingPath, at, message, "add that file, even if it is empty");
        }
    }
    for (name, file) in seed {
        checker.sources.keep(&file);
        match name {
            "meta-data" => check_meta_data(&file, found),
            "network-config" => network_config::check(&file, found),
            "vendor-data" => check_vendor_data(file, checker, found),
            _ if file.bytes.trim_ascii().is_empty() => {}
            _ => user_data::check(file, Path::new(""), Route::AsItIs, checker, found),
        }
    }
}

/// Like a snippet, it is only a part of what the node gets.
pub fn check_vendor_data(file: SourceFile, checker: &mut Checker<'_>, found: &mut Diagnostics) {
    if !file.bytes.trim_ascii().is_empty() {
        user_data::check(file, Path::new(""), Route::Snippet, checker, found);
    }
}

/// Any other key is kept for templates to use.
pub fn check_meta_data(file: &SourceFile, found: &mut Diagnostics) {
    let Some(text) = found.take(file.text()) else { return };
    let Some(document) =
        found.take(yaml::read(&text, &file.at)).filter(|document| !document.root.is_null())
    else {
        return;
    };
    let Some(map) = fields::map(&document.root, "meta-data", found) else { return };
    for (key, value) in map.iter() {
        let name = key.spelling().unwrap_or_default();
        let likely = nearest(name, META_DATA_KEYS).filter(|likely| map.entry(likely).is_none());
        if let Some(likely) = likely {
            found.warning(
                Code::UnknownKey,
                &key.at,
                format!("cloud-init reads no `{name}` in meta-data"),
                format!("did you mean `{likely}`?"),
            );
        } else if keys::find(name).is_some_and(|key| key.module.is_some()) && name != "hostname" {
            found.warning(
                Code::MisplacedKey,
                &key.at,
                format!("`{name}` has no effect in meta-data"),
                "move it to user-data",
            );
        } else if NAME_KEYS.contains(&name) {
            check_name(name, value, found);
        }
    }
}

fn check_name(key: &str, value: &Yaml, found: &mut Diagnostics) {
    let Some(text) = fields::scalar(value, key, found).filter(|text| !is_placeholder(text)) else {
        return;
    };
    if key == "local-hostname"
        && (value.as_str().is_none() || text.trim().contains(char::is_whitespace))
    {
        found.error(
            Code::BadValue,
            &value.at,
            "this is no host name",
            "give one word, and put a number in quotes",
        );
    }
}
