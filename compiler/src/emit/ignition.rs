//! Writes the lowered config as Butane 1.0.0 or as Ignition 3.3.0, which every supported Flatcar reads.

use super::gzip::gzip;
use crate::lower::flatcar::config::{Config, Directory, Filesystem, Link, Unit, User};
use crate::model::File;
use base64::prelude::{BASE64_STANDARD, Engine};
use pilotlight_protocol::file::{AccountName, Owner};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Yaml};
use serde_json::{Value, json};

/// Below this, gzip saves less than it costs to try.
const WORTH_COMPRESSING: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Butane,
    Ignition,
}

pub fn butane(config: &Config, at: &Location) -> Yaml {
    let header = vec![("variant", json!("flatcar")), ("version", json!("1.0.0"))];
    yaml::from_json(&Dialect::Butane.document(header, config), at)
}

pub fn json(config: &Config) -> String {
    let header = vec![("ignition", json!({"version": "3.3.0"}))];
    serde_json::to_string(&Dialect::Ignition.document(header, config)).unwrap_or_default() + "\n"
}

impl Dialect {
    fn document(self, mut sections: Vec<(&str, Value)>, config: &Config) -> Value {
        let Config { groups, users, filesystems, directories, files, links, units } = config;
        let passwd = [
            ("groups", groups.iter().map(|name| json!({"name": name})).collect()),
            ("users", users.iter().map(|user| self.user(user)).collect()),
        ];
        let link =
            |link: &Link| json!({"path": link.path, "target": link.target, "overwrite": true});
        let storage = [
            (
                "filesystems",
                filesystems.iter().map(|filesystem| self.filesystem(filesystem)).collect(),
            ),
            (
                "directories",
                directories.iter().map(|directory| self.directory(directory)).collect(),
            ),
            ("files", files.iter().map(|file| self.file(file)).collect()),
            ("links", links.iter().map(link).collect()),
        ];
        let systemd = [("units", units.iter().map(|unit| self.unit(unit)).collect())];
        sections.push(("passwd", self.object(passwd)));
        sections.push(("storage", self.object(storage)));
        sections.push(("systemd", self.object(systemd)));
        self.object(sections)
    }

    fn directory(self, Directory { path, owner }: &Directory) -> Value {
        self.object([("path", json!(path))].into_iter().chain(ownership(owner)))
    }

    /// Leaves out what is null, false or empty. Keys are given in Butane's spelling.
    fn object<'a>(self, fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
        let says_something = |(_, value): &(&str, Value)| match value {
            Value::Null | Value::Bool(false) => false,
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            _ => true,
        };
        fields
            .into_iter()
            .filter(says_something)
            .map(|(key, value)| (self.spell(key), value))
            .collect()
    }

    fn spell(self, key: &str) -> String {
        let mut spelt = key.to_owned();
        while let Some((before, after)) = spelt.split_once('_').filter(|_| self == Self::Ignition) {
            let (first, rest) = after.split_at_checked(1).unwrap_or_default();
            spelt = format!("{before}{}{rest}", first.to_ascii_uppercase());
        }
        spelt
    }

    fn user(self, user: &User) -> Value {
        self.object([
            ("name", json!(user.name)),
            ("password_hash", json!(user.password_hash)),
            ("uid", json!(user.uid)),
            ("gecos", json!(user.gecos)),
            ("home_dir", json!(user.home)),
            ("shell", json!(user.shell)),
            ("primary_group", json!(user.primary_group)),
            ("groups", json!(user.groups)),
            ("system", json!(user.system)),
            ("no_create_home", json!(user.no_create_home)),
            ("no_user_group", json!(user.no_user_group)),
            ("no_log_init", json!(user.no_log_init)),
            ("ssh_authorized_keys", json!(user.ssh_keys)),
        ])
    }

    fn filesystem(self, filesystem: &Filesystem) -> Value {
        self.object([
            ("device", json!(filesystem.device)),
            ("format", json!(filesystem.format)),
            ("label", json!(filesystem.label)),
            ("options", json!(filesystem.options)),
            ("wipe_filesystem", json!(filesystem.wipe)),
        ])
    }

    fn file(self, file: &File) -> Value {
        let resource = self.resource(&file.content);
        let content = if file.append {
            ("append", Value::Array(vec![resource]))
        } else {
            ("contents", resource)
        };
        // This spec ignores the special bits; a step sets them.
        let fields = [
            ("path", json!(file.path)),
            ("mode", json!(file.mode.bits() & 0o777)),
            ("overwrite", json!(!file.append)),
        ];
        self.object(fields.into_iter().chain(ownership(&file.owner)).chain([content]))
    }

    fn resource(self, content: &[u8]) -> Value {
        if let Some(text) = std::str::from_utf8(content)
            .ok()
            .filter(|text| self == Self::Butane && !text.contains('\0'))
        {
            return json!({"inline": text});
        }
        let compressed = (content.len() >= WORTH_COMPRESSING).then(|| gzip(content));
        match compressed.filter(|compressed| compressed.len() < content.len()) {
            Some(compressed) => json!({"compression": "gzip", "source": data_url(&compressed)}),
            None => json!({"source": data_url(content)}),
        }
    }

    fn unit(self, unit: &Unit) -> Value {
        let drop_ins = unit
            .drop_ins
            .iter()
            .map(|drop_in| json!({"name": drop_in.name, "contents": drop_in.contents}));
        self.object([
            ("name", json!(unit.name)),
            ("enabled", json!(unit.enabled)),
            ("mask", json!(unit.masked)),
            ("contents", json!(unit.contents)),
            ("dropins", drop_ins.collect()),
        ])
    }
}

fn ownership(owner: &Owner) -> [(&'static str, Value); 2] {
    // A new file is root's anyway, and so is all that Flatcar has to append to.
    let named =
        |name: &AccountName| if name.is_root() { Value::Null } else { json!({"name": name}) };
    [("user", named(&owner.user)), ("group", named(&owner.group))]
}

/// The shorter of percent-encoding and base64.
fn data_url(content: &[u8]) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.!~*'()".contains(&byte);
    let escapes = content.iter().filter(|byte| !is_plain(**byte)).count();
    if content.len() + 2 * escapes > ";base64".len() + content.len().div_ceil(3) * 4 {
        return format!("data:;base64,{}", BASE64_STANDARD.encode(content));
    }
    let mut url = "data:,".to_owned();
    for &byte in content {
        if is_plain(byte) {
            url.push(byte.into());
        } else {
            url += &format!("%{byte:02X}");
        }
    }
    url
}
