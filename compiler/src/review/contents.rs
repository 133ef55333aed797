//! What an artefact puts on a node, in a form that does not depend on its encoding. `diff` compares
//! two of these.

use crate::emit::write_yaml;
use crate::lower::cloud_init;
use crate::lower::plan_shell::PlanScript;
use crate::model::files::File;
use crate::model::packages;
use pilotlight_protocol::plan::Plan;
use pilotlight_source::diagnostic::Diagnostics;
use pilotlight_source::fields::Fields;
use pilotlight_source::yaml::{Charset, Mapping, Value, Yaml};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Contents {
    pub items: BTreeMap<Name, Item>,
    /// The steps, if the agent runs them.
    pub plan: Option<Plan>,
    /// The steps, if shell runs them.
    pub plan_script: Option<PlanScript>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    /// Such as `file`, whose name is its path.
    pub kind: &'static str,
    pub name: String,
}

#[derive(Clone, Default, PartialEq)]
pub struct Item {
    pub properties: BTreeMap<String, String>,
    pub content: Vec<u8>,
}

impl Name {
    pub fn new(kind: &'static str, name: &str) -> Self {
        Self { kind, name: name.to_owned() }
    }
}

impl Item {
    pub fn set(&mut self, property: &str, value: impl ToString) {
        self.properties.insert(property.to_owned(), value.to_string());
    }
}

impl Contents {
    /// The item of this name, which is added if it is new.
    pub fn item(&mut self, kind: &'static str, name: &str) -> &mut Item {
        self.items.entry(Name::new(kind, name)).or_default()
    }

    /// What is added under one name twice is joined, as appended files are.
    pub fn add(&mut self, kind: &'static str, name: &str, content: &[u8]) {
        self.item(kind, name).content.extend(content);
    }

    pub fn remove(&mut self, kind: &'static str, name: &str) -> Option<Item> {
        self.items.remove(&Name::new(kind, name))
    }

    /// The order of a map's keys means nothing.
    pub fn add_value(
        &mut self,
        kind: &'static str,
        name: &str,
        value: &Yaml,
        found: &mut Diagnostics,
    ) {
        let mut named = Mapping::default();
        named.set(name, sorted(value));
        let text = found.take(write_yaml(&Yaml::new(named, &value.at), Charset::Utf8));
        self.add(kind, name, text.unwrap_or_default().as_bytes());
    }

    /// Keys are compared as they were written, since cloud-init reads more in them than we model.
    pub fn add_cloud_config(&mut self, keys: &Mapping, files: &[File], found: &mut Diagnostics) {
        for (key, value) in keys.iter() {
            let name = key.spelling().unwrap_or_default();
            let is_list_of_names = value
                .as_list()
                .is_some_and(|list| list.iter().all(|entry| entry.as_str().is_some()));
            if name == "packages" && is_list_of_names {
                for package in packages::in_layer(&Fields::new(Some(keys), "", &key.at)) {
                    self.item("package", &package.name);
                }
            } else if name == "packages" {
                let mut list = value.clone();
                crate::input::keep_first_of_each(&mut list);
                self.add_value("key", name, &list, found);
            } else if name == "bootcmd" || name == "runcmd" {
                self.add_value("key", name, &without_our_scripts(value), found);
            } else {
                self.add_value("key", name, value, found);
            }
        }
        // This is the order in which cloud-init writes them.
        for is_deferred in [false, true] {
            for file in files.iter().filter(|file| file.defer == is_deferred) {
                self.add_written_file(file, found);
            }
        }
    }

    fn add_written_file(&mut self, file: &File, found: &mut Diagnostics) {
        let path = file.path.as_str();
        let earlier = self.remove("file", path);
        let appends_to_the_image = file.append && earlier.is_none();
        let item = self.item("file", path);
        if file.append {
            *item = earlier.unwrap_or_default();
        }
        item.content.extend(&file.content);
        item.set("mode", file.mode);
        item.set("owner", &file.owner);
        if appends_to_the_image {
            item.set("append", true);
        }
        if file.defer {
            item.set("defer", true);
        }
        if let Some(download) = &file.download {
            self.add_value("download", path, &download.as_written, found);
        }
    }

    /// A file that one of our scripts unpacks. A post-install has some that its user-data has too.
    pub fn add_unpacked_file(&mut self, path: &str, mode: &str, content: &[u8]) {
        self.remove("file", path);
        self.add("file", path, content);
        self.item("file", path).set("mode", mode);
    }

    /// What is left of one of our scripts without its files.
    pub fn add_script_itself(&mut self, lines: &str) {
        self.add("text", "the script itself", lines.as_bytes());
    }
}

/// Of a script of ours that travels in an entry, only the author's commands are compared.
fn without_our_scripts(list: &Yaml) -> Yaml {
    let mut list = list.clone();
    if let Value::List(entries) = &mut list.value {
        entries.retain(|entry| !entry.as_str().is_some_and(cloud_init::hidden::is_ours));
        for entry in entries {
            if let Some(commands) = entry.as_str().and_then(cloud_init::commands::authors_part) {
                *entry = Yaml::new(commands, &entry.at);
            }
        }
    }
    list
}

fn sorted(value: &Yaml) -> Yaml {
    match &value.value {
        Value::List(items) => Yaml::new(items.iter().map(sorted).collect::<Vec<_>>(), &value.at),
        Value::Map(map) => {
            let mut entries: Vec<(&Yaml, &Yaml)> = map.iter().collect();
            entries.sort_by_key(|(key, _)| key.spelling());
            let mut result = Mapping::default();
            for (key, value) in entries {
                result.insert(key.clone(), sorted(value));
            }
            Yaml::new(result, &value.at)
        }
        _ => value.clone(),
    }
}
