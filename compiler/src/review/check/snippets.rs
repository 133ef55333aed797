//! What is checked for snippets besides each one as a file.

use super::lock_out;
use crate::input;
use crate::model::{self, Platform};
use crate::review::mask;
use crate::review::snippets::merge_all;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::files::{self, SourceFile};
use pilotlight_source::yaml::{self, Yaml};
use std::path::Path;

const FIX: &str = "have the node fetch it with a credential of its own, and change this one if it was ever served";

/// Reports what one snippet takes from another, and whether anybody could log in after all of them.
pub fn check_merged(profile: &Path, snippets: &[SourceFile], found: &mut Diagnostics) {
    let merged = Yaml::new(merge_all(snippets, found), &files::location(profile));
    let parsed =
        model::parse(input::document_of(merged, &mut Diagnostics::default()), Platform::CloudInit);
    lock_out::check(&parsed.node, None, found);
}

pub fn check_secrets(file: &SourceFile, found: &mut Diagnostics) {
    let text = file.text().unwrap_or_default();
    for (index, (line, secret)) in mask::scan(&text).enumerate() {
        if let Some(secret) = secret.filter(|secret| secret.is_reportable)
            && let Some(before) = line.get(..secret.start)
        {
            let at = file.at.at(index + 1, before.chars().count() + 1);
            found.warning(
                Code::PublicSecret,
                &at,
                "this looks like a secret, and snippets are public",
                FIX,
            );
        }
    }
    let Ok(document) = yaml::read(&text, &file.at) else { return };
    for file in input::document_of(document.root, &mut Diagnostics::default()).files {
        if !file.inline && mask::has_secret(&file.content) {
            let message = format!(
                "once decoded, {} holds what looks like a secret, and snippets are public",
                file.path
            );
            found.warning(Code::PublicSecret, &file.at, message, FIX);
        }
    }
}
