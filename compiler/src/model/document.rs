//! What an input comes to once its layers are merged, before its keys are parsed.

use super::environment::Environment;
use super::files::File;
use super::history::History;
use super::platform::Platform;
use super::template::Template;
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::Location;
use pilotlight_source::ssh_key::SshKey;
use pilotlight_source::yaml::{Mapping, Value, Yaml};
use std::net::IpAddr;

/// The other defaults of a config directory are about packages and mounts that Flatcar lacks.
const DEFAULTS_ON_FLATCAR: &[&str] = &["disable_root", "final_message", "ssh_pwauth"];

pub struct Document {
    /// The input as a whole.
    pub at: Location,
    /// Layers shadow each other file by file, so `write_files` is parsed as each layer is read.
    pub files: Vec<File>,
    pub environment: Environment,
    pub nameservers: Vec<IpAddr>,
    pub root_keys: Vec<SshKey>,
    /// The remaining cloud-config keys.
    pub settings: Mapping,
    /// Keys that the input's format implies and its author didn't write.
    pub defaults: Mapping,
    pub template: Template,
    pub network_config: Option<SourceFile>,
    pub history: History,
}

impl Document {
    pub fn empty(at: &Location) -> Self {
        Self {
            at: at.clone(),
            files: Vec::new(),
            environment: Environment::default(),
            nameservers: Vec::new(),
            root_keys: Vec::new(),
            settings: Mapping::default(),
            defaults: Mapping::default(),
            template: Template::default(),
            network_config: None,
            history: History::default(),
        }
    }
}

pub struct Settings {
    /// By the author.
    pub written: Mapping,
    pub defaults: Mapping,
    /// The two together, which is what the node gets.
    pub merged: Mapping,
}

impl Settings {
    /// The author's value replaces a default, except that two lists add up. A key with nothing in it
    /// is left out, since cloud-init's schema refuses those. `users: []` stays, because it switches
    /// the default user off.
    pub fn new(written: Mapping, mut defaults: Mapping, platform: Platform) -> Self {
        if platform == Platform::Flatcar {
            defaults
                .retain(|key, _| DEFAULTS_ON_FLATCAR.contains(&key.as_str().unwrap_or_default()));
        }
        let mut merged = defaults.clone();
        for (key, value) in written.iter() {
            let mut value = value.clone();
            if let Value::List(own) = &mut value.value
                && let Some(Yaml { value: Value::List(implied), .. }) = merged.value_of(key)
            {
                own.append(implied);
            }
            merged.insert(key.clone(), value);
        }
        merged.retain(|key, value| key.as_str() == Some("users") || !value.is_null_or_empty_list());
        Self { written, defaults, merged }
    }
}

/// Calls `visit` with each string in the value, keys included.
pub fn visit_texts(yaml: &Yaml, visit: &mut dyn FnMut(&str, &Location)) {
    match &yaml.value {
        Value::Text(text) => visit(text, &yaml.at),
        Value::List(items) => {
            for item in items {
                visit_texts(item, visit);
            }
        }
        Value::Map(map) => {
            for (key, value) in map.iter() {
                visit_texts(key, visit);
                visit_texts(value, visit);
            }
        }
        _ => {}
    }
}
