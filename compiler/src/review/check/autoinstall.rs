//! The answers for Ubuntu's installer. They have keys of their own, and a cloud-config within them.

use super::nodes::{self, Job};
use super::route::Route;
use super::values::report_unknown_key;
use super::{Checker, network_config, shell};
use crate::input;
use crate::model::agent::Agent;
use crate::model::keys;
use crate::model::template::is_placeholder;
use crate::request::Request;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::fields;
use pilotlight_source::yaml::{Value, Yaml};

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "active-directory", "apt", "codecs", "debconf-selections", "drivers", "early-commands", "error-commands", "identity",
    "interactive-sections", "kernel", "kernel-crash-dumps", "keyboard", "late-commands", "locale", "network", "oem",
    "packages", "proxy", "refresh-installer", "reporting", "shutdown", "snaps", "source", "ssh", "storage", "timezone",
    "ubuntu-advantage", "ubuntu-pro", "updates", "user-data", "version", "zdevs",
];
const SECTIONS: &[(&str, &[&str])] = &[
    ("identity", &["realname", "username", "hostname", "password", "groups"]),
    ("ssh", &["install-server", "authorized-keys", "allow-pw"]),
    ("keyboard", &["layout", "variant", "toggle"]),
];

/// Whether a file without a header is an `autoinstall.yaml`, which the installer reads by itself.
pub fn stands_alone(root: &Yaml) -> bool {
    let is_named_so = root.at.file.contains("autoinstall");
    let has_answers = KEYS.iter().any(|key| keys::find(key).is_none() && root.get(key).is_some());
    (is_named_so && root.get("autoinstall").is_some())
        || (root.get("version").is_some() && has_answers)
}

pub fn check(section: &Yaml, checker: &mut Checker<'_>, found: &mut Diagnostics) {
    let Some(map) = fields::map(section, "autoinstall", found) else { return };
    if map.get("version").map(|version| &version.value) != Some(&Value::Int(1)) {
        let at = map.get("version").unwrap_or(section).at.start();
        found.error(
            Code::MissingKey,
            &at,
            "the installer needs `version: 1` here",
            "write that, with no quotes",
        );
    }
    for (key, value) in map.iter() {
        let name = key.spelling().unwrap_or_default();
        if !KEYS.contains(&name) {
            report_unknown(key, "autoinstall", KEYS, found);
        } else if !value.is_null() {
            check_section(name, value, checker, found);
        }
    }
}

fn report_unknown(key: &Yaml, section: &str, known: &[&str], found: &mut Diagnostics) {
    let name = key.spelling().unwrap_or_default();
    let message = format!("the installer has no `{name}` in `{section}`");
    if section == "autoinstall" && keys::find(name).is_some() {
        found.error(
            Code::MisplacedKey,
            &key.at,
            message,
            "move it under `user-data`, which is the new system's cloud-config",
        );
    } else {
        report_unknown_key(key, message, known, found);
    }
}

fn check_section(name: &str, value: &Yaml, checker: &mut Checker<'_>, found: &mut Diagnostics) {
    if let Some((_, known)) = SECTIONS.iter().find(|(own, _)| *own == name) {
        for (key, _) in fields::map(value, name, found).into_iter().flat_map(|map| map.iter()) {
            if !known.contains(&key.spelling().unwrap_or_default()) {
                report_unknown(key, name, known, found);
            }
        }
    }
    match name {
        "identity" => check_identity(value, found),
        // An early installer needed `network` twice, and later ones still take that.
        "network" => network_config::check_network(value.get("network").unwrap_or(value), found),
        "early-commands" | "late-commands" | "error-commands" => check_commands(name, value, found),
        "user-data" => check_user_data(value, checker, found),
        "packages" | "snaps" | "interactive-sections" => drop(fields::list(value, name, found)),
        _ => {}
    }
}

fn check_identity(identity: &Yaml, found: &mut Diagnostics) {
    for key in ["username", "hostname", "password"] {
        if identity.as_map().is_some_and(|map| map.entry(key).is_none()) {
            found.error(
                Code::MissingKey,
                &identity.at,
                format!("`identity` has no `{key}`"),
                "add it",
            );
        }
    }
    if let Some(password) = identity.get("password")
        && password.spelling().is_some_and(|text| {
            text.len() > 1 && !text.starts_with(['$', '!', '*']) && !is_placeholder(text)
        })
    {
        found.error(
            Code::PlainPassword,
            &password.at,
            "the installer takes a password's hash here",
            "give the output of `openssl passwd -6`",
        );
    }
}

/// Each runs in a shell of its own.
fn check_commands(name: &str, list: &Yaml, found: &mut Diagnostics) {
    for command in fields::list(list, name, found) {
        match &command.value {
            Value::Text(text) => shell::check_syntax(text, &command.at, found),
            Value::List(_) => {}
            _ => found.error(
                Code::CommandIsMap,
                &command.at,
                format!("YAML reads this command as {}", command.kind()),
                "put all of it in quotes",
            ),
        }
    }
}

/// The installer adds a user of its own to it, so it is a part of the whole, as a snippet is.
fn check_user_data(value: &Yaml, checker: &mut Checker<'_>, found: &mut Diagnostics) {
    let mut built = Diagnostics::default();
    let mut document = input::document_of(value.clone(), &mut built);
    document.settings.remove("autoinstall");
    let job = Job {
        request: &Request::default(),
        agent: &Agent::None,
        route: Route::Snippet,
        server: None,
    };
    nodes::check_document(document, built, &job, checker, found);
}
