//! Writes the lowered config as Butane 1.0.0 or as Ignition 3.3.0, which every supported Flatcar reads.

use super::config::{Config, Filesystem, Unit, User};
use crate::node::File;
use crate::target::gzip::gzip;
use crate::target::write_yaml;
use base64::prelude::{BASE64_STANDARD, Engine};
use pilotlight_protocol::file::{AccountName, Owner};
use pilotlight_source::diagnostic::Diagnostic;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset};
use serde_json::{Value, json};

/// Below this, gzip saves less than it costs to try.
const WORTH_COMPRESSING: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Butane,
    Ignition,
}

impl Config {
    pub fn butane(&self, at: &Location) -> Result<String, Diagnostic> {
        let header = [("variant", json!("flatcar")), ("version", json!("1.0.0"))];
        write_yaml(&yaml::from_json(&self.document(header, Dialect::Butane), at), Charset::Utf8)
    }

    pub fn ignition(&self) -> String {
        let document =
            self.document([("ignition", json!({"version": "3.3.0"}))], Dialect::Ignition);
        serde_json::to_string(&document).unwrap_or_default() + "\n"
    }

    fn document<const N: usize>(&self, header: [(&str, Value); N], dialect: Dialect) -> Value {
        let directories = self.directories.iter().map(|(path, owner)| {
            dialect.object([("path", json!(path))].into_iter().chain(ownership(owner)))
        });
        let links = self
            .links
            .iter()
            .map(|link| json!({"path": link.path, "target": link.target, "overwrite": true}));
        let passwd = [
            ("groups", self.groups.iter().map(|name| json!({"name": name})).collect()),
            ("users", self.users.iter().map(|user| dialect.user(user)).collect()),
        ];
        let storage = [
            (
                "filesystems",
                self.filesystems.iter().map(|filesystem| dialect.filesystem(filesystem)).collect(),
            ),
            ("directories", directories.collect()),
            ("files", self.files.iter().map(|file| dialect.file(file)).collect()),
            ("links", links.collect()),
        ];
        let systemd = [("units", self.units.iter().map(|unit| dialect.unit(unit)).collect())];
        let sections = [
            ("passwd", dialect.object(passwd)),
            ("storage", dialect.object(storage)),
            ("systemd", dialect.object(systemd)),
        ];
        dialect.object(header.into_iter().chain(sections))
    }
}

impl Dialect {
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
            .map(|(name, contents)| json!({"name": name, "contents": contents}));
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
    content.iter().fold("data:,".to_owned(), |mut url, &byte| {
        if is_plain(byte) {
            url.push(byte.into())
        } else {
            url += &format!("%{byte:02X}")
        }
        url
    })
}
