//! Who may log in over SSH, and the node's host keys.

use super::problems::Problems;
use super::shape::Quirk::OneOrMany;
use super::shape::Shape::{self, Either, Flag, Map, Old, Text, With};
use super::shape::{FieldShapes, SECRET, SOME_TEXTS, TEXTS};
use super::template::is_placeholder;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::{Located, Location};
use pilotlight_source::ssh_key::{NotAKey, SshKey};
use pilotlight_source::yaml::Yaml;

pub const AUTHORIZED_KEYS: Shape = With(OneOrMany, &SOME_TEXTS);
pub const IMPORT_IDS: Shape = With(OneOrMany, &TEXTS);
pub const PASSWORD_LOGINS: Shape = Either(&[Flag, Old(&Text, "true or false")]);

const HOST_KEY_FIELDS: FieldShapes = &[
    ("rsa_private", SECRET),
    ("rsa_public", Text),
    ("rsa_certificate", Text),
    ("ecdsa_private", SECRET),
    ("ecdsa_public", Text),
    ("ecdsa_certificate", Text),
    ("ed25519_private", SECRET),
    ("ed25519_public", Text),
    ("ed25519_certificate", Text),
];
pub const HOST_KEYS: Shape = Map(HOST_KEY_FIELDS, &[]);

pub struct Ssh {
    /// The lines of the top-level `ssh_authorized_keys`, which are for the default user.
    pub authorized_keys: Vec<Located<String>>,
    /// From `--ssh-pub-path`.
    pub root_keys: Vec<SshKey>,
    /// `None` leaves the image's own setting.
    pub password_logins: Option<bool>,
    pub disable_root: Option<Located<bool>>,
    pub host_keys: Vec<HostKey>,
    /// Where `allow_public_ssh_keys` is, if it is false.
    pub refuses_cloud_keys: Option<Location>,
    /// The node fetches keys for the default user, through `ssh_import_id`.
    pub imports_keys: bool,
}

pub struct HostKey {
    /// Such as `ed25519`.
    pub algorithm: &'static str,
    pub is_private: bool,
    pub text: String,
    pub at: Location,
}

pub fn parse(top: &Fields<'_>, root_keys: Vec<SshKey>, problems: &mut Problems) -> Ssh {
    let mut refuses_cloud_keys = None;
    if problems.flag(top, "allow_public_ssh_keys").is_some_and(|flag| !flag.value) {
        refuses_cloud_keys = top.entry("allow_public_ssh_keys").map(|field| field.key.at.clone());
    }
    Ssh {
        authorized_keys: authorized_keys(top, problems),
        root_keys,
        password_logins: switch(top, "ssh_pwauth", problems).map(|switch| switch.value),
        disable_root: switch(top, "disable_root", problems),
        host_keys: host_keys(top, problems),
        refuses_cloud_keys,
        imports_keys: top.get("ssh_import_id").is_some(),
    }
}

fn switch(top: &Fields<'_>, name: &'static str, problems: &mut Problems) -> Option<Located<bool>> {
    if top.get(name)?.as_str() == Some("unchanged") {
        return None;
    }
    problems.flag(top, name)
}

/// The `ssh_authorized_keys` of the document or of a user, line by line.
pub fn authorized_keys(map: &Fields<'_>, problems: &mut Problems) -> Vec<Located<String>> {
    let name = "ssh_authorized_keys";
    let mut keys = Vec::new();
    let mut items: Vec<&Yaml> = Vec::new();
    if let Some(value) = map.get(name) {
        // For a user, cloud-init also takes a map, whose values are the keys.
        match value.as_map().filter(|_| map.name == "users") {
            Some(by_label) => items.extend(by_label.iter().map(|(_, key)| key)),
            None => items.extend(fields::one_or_many(value)),
        }
    }
    for item in items {
        if item.is_null() {
            continue;
        }
        let Some(text) = fields::scalar(item, name, &mut problems.lost) else { continue };
        if text.contains("PRIVATE KEY") {
            let fix = "give the output of `ssh-keygen -y -f KEY`, and treat this key as leaked";
            problems.lost.error(Code::BadSshKey, &item.at, "this is a private key", fix);
        } else if item.as_str().is_some() {
            advise_on_key(text, &item.at, &mut problems.advice);
        }
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            keys.push(Located::new(line, &item.at));
        }
    }
    keys
}

/// sshd skips a line that is no key, so the rest of the node works.
fn advise_on_key(text: &str, at: &Location, found: &mut Diagnostics) {
    for line in text.lines().map(str::trim) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let message = match SshKey::parse(line) {
            Ok(_) | Err(NotAKey::Certificate) => continue,
            Err(_) if is_placeholder(text) => "this is a placeholder, and no SSH key",
            Err(NotAKey::Damaged) => "this key is cut short or damaged",
            Err(NotAKey::Other) => "this is no SSH public key",
        };
        let fix = "copy the line of a *.pub file, whole";
        return found.finding(!is_placeholder(text), Code::BadSshKey, at, message, fix);
    }
}

fn host_keys(top: &Fields<'_>, problems: &mut Problems) -> Vec<HostKey> {
    let mut keys = Vec::new();
    let Some(map) = top.get("ssh_keys").and_then(|value| problems.fields(value, "ssh_keys")) else {
        return keys;
    };
    for field in map.all() {
        let known = HOST_KEY_FIELDS.iter().find(|(name, _)| *name == field.name());
        if let Some((name, _)) = known
            && let Some((algorithm, half @ ("private" | "public"))) = name.split_once('_')
            && let Some(text) = problems.text(&map, name)
        {
            let at = field.key.at.clone();
            keys.push(HostKey { algorithm, is_private: half == "private", text: text.value, at });
        }
    }
    problems.finish(&map, HOST_KEY_FIELDS);
    keys
}
