//! Guesses which image a config is for, from the keys and the programs that it uses.

use super::scripts::mentions_any;
use crate::model::document::Settings;
use crate::model::{File, Node};

/// The family of distributions. `Debian` includes Ubuntu.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Debian,
    Other,
    Unknown,
}

pub fn family(node: &Node, settings: &Settings) -> Family {
    let hints = |keys: &[&str], words: &[&str]| {
        keys.iter().any(|key| settings.written.get(key).is_some()) || mentions_any(node, words)
    };
    if hints(
        &["yum_repos", "zypper", "rh_subscription", "apk_repos"],
        &["dnf ", "yum ", "zypper ", "apk add"],
    ) {
        Family::Other
    } else if hints(&["apt", "apt_sources", "snap"], &["apt-get ", "apt install"]) {
        Family::Debian
    } else {
        Family::Unknown
    }
}

/// Google's images make accounts by themselves, and its container image makes users before files.
pub fn is_for_google(node: &Node) -> bool {
    let signs = [
        "docker-credential-gcr",
        "gcplogs",
        "gcr.io",
        "gcr-online",
        "google-",
        "metadata.google.internal",
    ];
    let has_sign = |file: &File| {
        str::from_utf8(&file.content).is_ok_and(|text| signs.iter().any(|sign| text.contains(sign)))
    };
    mentions_any(node, &signs) || node.files.iter().any(has_sign)
}
