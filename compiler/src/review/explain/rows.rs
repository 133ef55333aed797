//! One row for each file, package, step, command and setting. No content is shown.

use super::timing;
use crate::model::template::without_tokens;
use crate::model::{File, Platform, keys, own, packages};
use crate::pipeline::Compiled;
use crate::review::mask::{Mask, is_secret_name};
use crate::shell;
use pilotlight_protocol::plan::Action;
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset, Mapping, Value, Yaml};
use pilotlight_system::redact::MASK;
use serde::Serialize;
use std::collections::HashMap;

/// The most characters of a value that show.
const DETAIL_WIDTH: usize = 48;
/// These keys have rows of another kind than `setting`.
const SHOWN_APART: [&str; 3] = ["packages", "bootcmd", "runcmd"];

#[derive(Serialize)]
pub struct Row {
    pub kind: &'static str,
    pub name: String,
    pub detail: String,
    pub layer: String,
    pub source: String,
    pub shadows: Vec<String>,
    pub bytes: usize,
    pub when: &'static str,
    /// What the key of a setting is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<&'static str>,
}

impl Row {
    pub fn is_about(&self, only: &str) -> bool {
        let name = self.name.strip_prefix("generate ").unwrap_or(&self.name);
        name.strip_prefix(only.trim_end_matches('/'))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '.']))
    }
}

pub fn of(compiled: &Compiled, platform: Platform, mask: &Mask) -> Vec<Row> {
    let written =
        compiled.lowered.body.files().iter().map(|file| (file.path.as_str(), file)).collect();
    let mut table = Table { compiled, written, platform, mask, rows: Vec::new() };
    table.add_choices();
    table.add_files();
    table.add_packages();
    table.add_steps();
    table.add_commands();
    table.add_checks();
    let mut settings = compiled.settings.merged.clone();
    for key in SHOWN_APART {
        settings.remove(key);
    }
    if let Some(Yaml { value: Value::Map(own), .. }) = settings.get_mut(own::KEY) {
        own.remove("checks");
    }
    settings.retain(|key, value| {
        key.as_str() != Some(own::KEY) || value.as_map().is_some_and(|own| !own.is_empty())
    });
    let layers: Vec<&Mapping> =
        compiled.history.settings.iter().chain([&compiled.settings.defaults]).collect();
    table.add_settings(&settings, "", &layers);
    table.add_nameservers_and_keys();
    table.rows
}

pub(super) struct Table<'a> {
    pub compiled: &'a Compiled,
    /// The files that the artefact holds, by path.
    written: HashMap<&'a str, &'a File>,
    platform: Platform,
    mask: &'a Mask,
    rows: Vec<Row>,
}

fn size(value: &Yaml) -> usize {
    yaml::write(value, Charset::Utf8).map_or(0, |text| text.len())
}

impl Table<'_> {
    pub fn add(
        &mut self,
        kind: &'static str,
        name: &str,
        at: &Location,
        when: &'static str,
    ) -> &mut Row {
        let row = Row {
            kind,
            name: self.mask.mask_known(name),
            detail: String::new(),
            layer: self.layer(at),
            source: at.to_string(),
            shadows: Vec::new(),
            bytes: 0,
            when,
            description: None,
        };
        self.rows.push_mut(row)
    }

    fn layer(&self, at: &Location) -> String {
        if let Some(label) = self.inventory_entry(at) {
            return label.to_owned();
        }
        let file = &*at.file;
        match self.compiled.history.modules.get(file) {
            Some(module) => module.clone(),
            None if file.starts_with("--") || file.starts_with("CLOUD_") || file == "built-in" => {
                file.to_owned()
            }
            None => "root".to_owned(),
        }
    }

    fn add_files(&mut self) {
        let Compiled { node, history, .. } = self.compiled;
        for file in &node.files {
            let written = self.written.get(file.written_path().as_str()).copied();
            let when = if self.compiled.secrecy.sealed_files.contains(&file.path) {
                "by the step `unseal`"
            } else {
                timing::of_file(file, written, self.platform)
            };
            let row = self.add("file", file.path.as_str(), &file.at, when);
            row.detail = format!("{} {}", file.mode, file.owner);
            row.bytes = file.content.len();
            if file.append {
                row.detail += ", appended";
            } else if let Some(shadowed) = history.shadowed.get(file.path.as_str()) {
                row.shadows = shadowed.iter().map(ToString::to_string).collect();
            }
        }
    }

    fn add_packages(&mut self) {
        let Compiled { node, history, .. } = self.compiled;
        let mut mentions: HashMap<String, Vec<Location>> = HashMap::new();
        for layer in &history.settings {
            for package in packages::in_layer(&Fields::new(Some(layer), "", &node.at)) {
                mentions.entry(package.name).or_default().push(package.at);
            }
        }
        for package in &node.packages.list {
            let row = self.add(
                "package",
                &package.name,
                &package.at,
                timing::of_key("packages", self.platform),
            );
            row.bytes = package.name.len() + 1;
            if package.is_snap {
                "a snap".clone_into(&mut row.detail);
            }
            for other in
                mentions.get(&package.name).into_iter().flatten().filter(|at| **at != package.at)
            {
                row.shadows.push(other.to_string());
            }
        }
    }

    fn add_steps(&mut self) {
        let Compiled { node, settings, lowered, .. } = self.compiled;
        let by_source: HashMap<&str, &File> =
            node.files.iter().map(|file| (file.source.as_str(), file)).collect();
        let built_in = Location::new("built-in");
        for step in &lowered.steps.plan.steps {
            // A step comes from one of the author's files, or is named for its key.
            let file = by_source.get(step.source.as_str()).copied();
            let key_at = settings.written.get(&step.name).map(|value| &value.at);
            let at = file.map(|file| &file.at).or(key_at).unwrap_or(&built_in);
            let script = match &step.action {
                Action::Run(run) => {
                    run.arguments.last().and_then(|path| self.written.get(path.as_str())).copied()
                }
                _ => None,
            };
            let row = self.add("step", &step.name, at, timing::of_step(step, self.platform));
            row.bytes = script.or(file).map_or(0, |file| file.content.len());
            row.detail = format!("within {}s", step.timeout_seconds);
            if step.retries > 0 {
                row.detail += &format!(", {} retries", step.retries);
            }
        }
    }

    fn add_commands(&mut self) {
        for list in self.compiled.node.commands.lists() {
            for command in &list.entries {
                let text = command.shown();
                let detail = self.one_line(&text);
                let row = self.add(
                    "command",
                    list.key,
                    &command.at,
                    timing::of_key(list.key, self.platform),
                );
                row.detail = detail;
                row.bytes = text.len() + 1;
            }
        }
    }

    fn add_checks(&mut self) {
        for check in &self.compiled.node.own.checks {
            let name = self.one_line(&check.probe.to_string());
            let row = self.add("check", &name, &check.at, "after the steps");
            row.detail = format!("within {}s", check.within.as_secs());
            row.bytes = name.len();
        }
    }

    /// `layers` are what each layer has at this place.
    fn add_settings(&mut self, map: &Mapping, prefix: &str, layers: &[&Mapping]) {
        for (key, value) in map.iter() {
            let field = key.spelling().unwrap_or_default();
            let name = format!("{prefix}{field}");
            let offered = layers.iter().filter_map(|layer| layer.get(field));
            if let Some(inner) = value.as_map().filter(|inner| !inner.is_empty()) {
                let layers: Vec<&Mapping> = offered.filter_map(Yaml::as_map).collect();
                self.add_settings(inner, &format!("{name}."), &layers);
                continue;
            }
            let top_key = name.split('.').next().unwrap_or_default();
            let is_secret = is_secret_name(field)
                || ["chpasswd.list", "random_seed.data"].contains(&name.as_str());
            // Lists add up, so nothing in them is shadowed.
            let lost = offered.filter(|other| other.at != value.at && value.as_list().is_none());
            let shadows: Vec<String> = lost.map(|other| other.at.to_string()).collect();
            for entry in fields::one_or_many(value) {
                let detail =
                    if is_secret { MASK.to_owned() } else { self.one_line(&summary(entry)) };
                let row =
                    self.add("setting", &name, &entry.at, timing::of_key(top_key, self.platform));
                row.detail = detail;
                row.shadows.clone_from(&shadows);
                row.bytes = size(entry);
                row.description = keys::find(top_key).map(|key| key.description);
            }
        }
    }

    /// A config directory has these outside its cloud-config.
    fn add_nameservers_and_keys(&mut self) {
        let Compiled { node, history, .. } = self.compiled;
        for address in &node.names.nameservers {
            let layer = self.layer(history.nameservers.get(address).unwrap_or(&node.at));
            let row = self.add(
                "setting",
                "nameservers",
                &node.at,
                timing::of_key("bootcmd", self.platform),
            );
            row.layer = layer;
            row.detail = address.to_string();
            row.bytes = row.detail.len();
        }
        for key in &node.ssh.root_keys {
            let row =
                self.add("setting", "root's key", &node.at, timing::of_key("users", self.platform));
            "--ssh-pub-path".clone_into(&mut row.layer);
            row.detail.clone_from(&key.fingerprint);
            row.bytes = key.line.len();
        }
    }

    pub fn one_line(&self, text: &str) -> String {
        let line = self.mask.lines(&without_tokens(text)).next().unwrap_or_default();
        if line.chars().count() > DETAIL_WIDTH || text.trim_end().contains('\n') {
            format!("{line:.*}…", DETAIL_WIDTH - 1)
        } else {
            line
        }
    }
}

/// A scalar, a list of scalars, or the name in a map. Anything else shows as its type.
fn summary(value: &Yaml) -> String {
    if let Value::Bool(truth) = value.value {
        return truth.to_string();
    }
    if let Some(text) = value.get("name").unwrap_or(value).spelling() {
        return text.to_owned();
    }
    let words: Option<Vec<&str>> =
        value.as_list().and_then(|items| items.iter().map(Yaml::spelling).collect());
    words.map_or_else(|| value.kind().to_owned(), shell::join)
}
