//! Ignition configs, each checked by the real validator.

use crate::programs::fetched;
use crate::project::{Run, gunzip};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

static VALIDATOR: LazyLock<String> = LazyLock::new(|| fetched("ignition-validate"));

pub fn validator(config: &Path) -> Command {
    let mut command = Command::new(&*VALIDATOR);
    command.arg(config);
    command
}

pub struct Ignition(pub Value);

impl Run {
    /// The validator exits 0 after a warning, so it must also stay silent.
    #[track_caller]
    pub fn ignition(&self) -> Ignition {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, self.bytes()).unwrap();
        let said = validator(file.path()).output().unwrap();
        assert!(
            said.status.success() && said.stdout.is_empty() && said.stderr.is_empty(),
            "{said:?}"
        );
        Ignition(serde_json::from_slice(self.bytes()).unwrap())
    }
}

impl Ignition {
    pub fn list(&self, pointer: &str) -> &[Value] {
        self.0.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    #[track_caller]
    fn find(&self, pointer: &str, key: &str, name: &str) -> &Value {
        let entry = self.list(pointer).iter().find(|entry| entry[key] == name);
        entry.unwrap_or_else(|| {
            panic!(
                "no {name} in {:?}",
                self.list(pointer).iter().map(|entry| &entry[key]).collect::<Vec<_>>()
            )
        })
    }

    pub fn paths(&self) -> Vec<&str> {
        self.list("/storage/files").iter().map(|file| file["path"].as_str().unwrap()).collect()
    }

    #[track_caller]
    pub fn file(&self, path: &str) -> &Value {
        self.find("/storage/files", "path", path)
    }

    #[track_caller]
    pub fn user(&self, name: &str) -> &Value {
        self.find("/passwd/users", "name", name)
    }

    #[track_caller]
    pub fn unit(&self, name: &str) -> &Value {
        self.find("/systemd/units", "name", name)
    }

    #[track_caller]
    pub fn content(&self, path: &str) -> String {
        let file = self.file(path);
        String::from_utf8(decode(file.get("contents").unwrap_or(&file["append"][0]))).unwrap()
    }
}

/// The bytes of a resource with a `data:` URL.
pub fn decode(resource: &Value) -> Vec<u8> {
    let source = resource["source"].as_str().unwrap();
    let bytes = match source.strip_prefix("data:;base64,") {
        Some(encoded) => BASE64_STANDARD.decode(encoded).unwrap(),
        None => {
            let mut parts = source.strip_prefix("data:,").unwrap().split('%');
            let start = parts.next().unwrap().bytes();
            let unescape = |part: &str| {
                [&[u8::from_str_radix(&part[..2], 16).unwrap()], &part.as_bytes()[2..]].concat()
            };
            start.chain(parts.flat_map(unescape)).collect()
        }
    };
    if resource["compression"] == "gzip" { gunzip(&bytes) } else { bytes }
}
