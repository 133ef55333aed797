//! A node's default revision: a digest of what it gets, which is the same in any checkout.

use super::Host;
use crate::model::agent::{Agent, Delivery};
use crate::model::environment::Names;
use crate::model::{Document, File};
use crate::request::Request;
use pilotlight_source::yaml::{Mapping, Value, Yaml};
use pilotlight_system::digest::sha256;
use pilotlight_system::http::JOIN_TOKEN;
use pilotlight_system::redact::{Secrets, holds_secret};

struct Description {
    bytes: Vec<u8>,
    masks: Secrets,
}

/// Whoever sees a revision and the config must not be able to test a guess at a secret against it. So
/// the secrets of a SOPS file come with that file's salt, and those from the environment are left out.
pub fn of(document: &Document, request: &Request, agent: &Agent, host: &Host) -> String {
    let mut all = Description { bytes: Vec::new(), masks: outside_secrets(document, host) };
    if !document.environment.held.is_empty() {
        all.text(document.environment.salt.as_deref().unwrap_or_default());
    }
    all.text(&format!("{:?}", (request.target, request.fail_fast, request.first_boot_run_files)));
    all.agent(agent);
    all.map(&document.settings);
    all.map(&document.defaults);
    all.text(&format!("{:?}", document.nameservers));
    for key in &document.root_keys {
        all.text(&key.line);
    }
    for file in &document.files {
        all.file(file);
    }
    for (name, variable) in document.environment.iter() {
        if variable.for_steps != Names::NONE || variable.for_bootcmd != Names::NONE {
            all.text(name);
            all.text(&variable.value);
        }
    }
    if let Some(file) = &document.network_config {
        all.content(&file.bytes);
    }
    format!("{:.12}", sha256(&all.bytes))
}

fn outside_secrets(document: &Document, host: &Host) -> Secrets {
    let mut masks = Secrets::default();
    for (_, value) in host.variables().filter(|(name, _)| holds_secret(name)) {
        masks.add(value.to_str().unwrap_or_default());
    }
    for (name, variable) in
        document.environment.iter().filter(|(_, variable)| variable.at.position.is_none())
    {
        masks.add_variable(name, &variable.value);
        if variable.secret.is_some() {
            masks.add(&variable.value);
        }
    }
    masks
}

impl Description {
    fn text(&mut self, text: &str) {
        let masked = self.masks.mask(text);
        self.raw(masked.as_bytes());
    }

    fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend((bytes.len() as u64).to_le_bytes());
        self.bytes.extend(bytes);
    }

    fn content(&mut self, bytes: &[u8]) {
        match str::from_utf8(bytes) {
            Ok(text) => self.text(text),
            Err(_) => self.raw(bytes),
        }
    }

    fn agent(&mut self, agent: &Agent) {
        let Agent::Present(installation) = agent else { return };
        match &installation.delivery {
            Delivery::Baked => self.text("baked"),
            Delivery::Embedded(binary) => self.text(&binary.sha256),
            Delivery::Download { url, binary } => self.text(&format!("{url} {}", binary.sha256)),
        }
        for setting in installation.settings.iter().filter(|setting| setting.variable != JOIN_TOKEN)
        {
            self.text(&setting.value);
        }
        self.text(installation.report_ca.as_deref().unwrap_or_default());
    }

    fn file(&mut self, file: &File) {
        let File { path, mode, owner, append, defer, execution, .. } = file;
        self.text(&format!("{path} {mode} {owner} {append} {defer} {execution:?}"));
        self.content(&file.content);
        if let Some(download) = &file.download {
            self.value(&download.as_written);
        }
    }

    /// The order of its keys means nothing.
    fn map(&mut self, map: &Mapping) {
        let mut entries: Vec<(&Yaml, &Yaml)> = map.iter().collect();
        entries.sort_by_key(|(key, _)| key.spelling());
        self.text(&format!("a map of {}", entries.len()));
        for (key, value) in entries {
            self.value(key);
            self.value(value);
        }
    }

    fn value(&mut self, value: &Yaml) {
        match &value.value {
            Value::Map(map) => self.map(map),
            Value::List(items) => {
                self.text(&format!("a list of {}", items.len()));
                for item in items {
                    self.value(item);
                }
            }
            Value::Text(text) => self.text(&format!("'{text}")),
            other => self.text(&format!("{other:?}")),
        }
    }
}
