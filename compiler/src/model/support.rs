//! Holds a document's top-level keys against what the table says of its target.

use super::document::{Settings, visit_texts};
use super::key::{Key, Origin, Support};
use super::keys;
use super::platform::Platform;
use super::problems::Problems;
use super::template::refuse_token;
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest, suggest};
use pilotlight_source::yaml::{Mapping, Yaml};

/// The keys for the topics to parse. Each other key is reported, or left to cloud-init.
pub fn supported_keys(settings: &Settings, platform: Platform, problems: &mut Problems) -> Mapping {
    let found = &mut problems.refused;
    let mut supported = settings.merged.clone();
    match platform {
        Platform::CloudInit => {
            for (key, _) in settings.written.iter() {
                warn_if_unknown(key, found);
            }
            supported.remove("coreos");
        }
        Platform::Flatcar => {
            supported.retain(|key, _| is_converted(key, platform, |row| row.flatcar, found))
        }
        Platform::Script => {
            supported.retain(|key, _| is_converted(key, platform, |row| row.script, found))
        }
    }
    supported
}

/// An image may have a module of its own for the key, so it is passed on.
fn warn_if_unknown(key: &Yaml, found: &mut Diagnostics) {
    let name = key.spelling().unwrap_or_default();
    match keys::find(name).map(|row| row.origin) {
        Some(Origin::CloudInit | Origin::Pilotlight) => {}
        Some(Origin::Retired(place)) => {
            let message = format!("`{name}` is deprecated");
            found.warning(Code::Deprecated, &key.at, message, format!("use `{place}`"));
        }
        Some(Origin::Coreos) | None => {
            let fix = suggest(name, &keys::current_names());
            found.warning(
                Code::UnknownKey,
                &key.at,
                format!("cloud-init has no key `{name}`"),
                fix,
            );
        }
    }
}

fn is_converted(
    key: &Yaml,
    platform: Platform,
    support: fn(&Key) -> Support,
    found: &mut Diagnostics,
) -> bool {
    let name = key.spelling().unwrap_or_default();
    match keys::find(name).map(support) {
        Some(Support::Converted(_)) => return true,
        Some(Support::AlreadyTrue(reason)) => {
            found.note(Code::AlreadyTrue, &key.at, format!("`{name}` needs nothing: {reason}"));
        }
        Some(Support::Refused(reason)) => found.push(platform.refusal(name, reason, &key.at)),
        None => {
            let mut fix = format!("remove it, or pass --skip {name}");
            if let Some(likely) = nearest(name, keys::current_names()) {
                fix = format!("did you mean `{likely}`? If not, {fix}");
            }
            found.error(
                Code::UnknownKey,
                &key.at,
                format!("cloud-config has no key `{name}`"),
                fix,
            );
        }
    }
    false
}

/// On Flatcar, Ignition needs most values before the node boots and its placeholders can be filled.
pub fn refuse_unfillable(supported: &Mapping, found: &mut Diagnostics) {
    for (key, value) in supported.iter() {
        if !keys::find(key.spelling().unwrap_or_default()).is_some_and(|row| row.is_fillable) {
            visit_texts(value, &mut |text, at| refuse_token(text, at, found));
        }
    }
}
