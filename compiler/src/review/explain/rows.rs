//! One row for each file, package, step, command and setting. No content is shown.

use super::timing;
use crate::node::{File, Node};
use crate::request::Target;
use crate::review::secrets::{Veil, is_secret_name};
use crate::review::unpack::Meaning;
use crate::shell;
use crate::target::final_settings;
use pilotlight_protocol::plan::{Action, Step};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset, Mapping, Value, Yaml};
use pilotlight_system::redact::MASK;
use serde::Serialize;
use std::collections::HashMap;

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
}

impl Row {
    pub fn is_about(&self, only: &str) -> bool {
        let name = self.name.strip_prefix("generate ").unwrap_or(&self.name);
        name.strip_prefix(only.trim_end_matches('/'))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '.']))
    }
}

pub struct Subject<'a> {
    pub node: &'a Node,
    pub built: &'a Meaning,
    pub target: Target,
    pub veil: &'a Veil,
}

fn size(value: &Yaml) -> usize {
    yaml::write(value, Charset::Utf8).map_or(0, |text| text.len())
}

impl Subject<'_> {
    pub fn rows(&self) -> Vec<Row> {
        let mut settings = final_settings(self.node);
        if timing::is_flatcar(self.target) {
            settings.retain(|key, _| {
                key.as_str().is_some_and(|key| {
                    self.node.settings.entry(key).is_some()
                        || matches!(key, "disable_root" | "ssh_pwauth")
                })
            });
        }
        let mut rows: Vec<Row> = self.node.files.iter().map(|file| self.file(file)).collect();
        rows.extend(self.packages(settings.remove("packages")));
        let by_source: HashMap<&str, &File> =
            self.node.files.iter().map(|file| (file.source.as_str(), file)).collect();
        let steps = self.built.plan().map(|plan| plan.steps).unwrap_or_default();
        rows.extend(
            steps.iter().map(|step| self.step(step, by_source.get(step.source.as_str()).copied())),
        );
        for key in ["bootcmd", "runcmd"] {
            let list = settings.remove(key);
            rows.extend(
                list.as_ref()
                    .and_then(Yaml::as_list)
                    .unwrap_or_default()
                    .iter()
                    .map(|entry| self.command(key, entry)),
            );
        }
        let layers: Vec<&Mapping> =
            self.node.history.settings.iter().chain([&self.node.defaults]).collect();
        self.settings(&settings, "", &layers, &mut rows);
        let own = |name: &str, detail: String, when| Row {
            bytes: detail.len(),
            detail,
            ..self.row("setting", name, &self.node.at, when)
        };
        rows.extend(self.node.nameservers.iter().map(|address| Row {
            layer: self.layer(self.node.history.nameservers.get(address).unwrap_or(&self.node.at)),
            ..own("nameservers", address.to_string(), timing::of_key("bootcmd", self.target))
        }));
        rows.extend(self.node.root_keys.iter().map(|key| Row {
            layer: "--ssh-pub-path".to_owned(),
            bytes: key.line.len(),
            ..own("root's key", key.fingerprint.clone(), timing::of_key("users", self.target))
        }));
        rows
    }

    fn layer(&self, at: &Location) -> String {
        match self.node.history.modules.get(&at.file) {
            Some(module) => module.clone(),
            None if at.file.starts_with("--")
                || at.file.starts_with("CLOUD_")
                || &*at.file == "built-in" =>
            {
                at.file.to_string()
            }
            None => "root".to_owned(),
        }
    }

    fn row(&self, kind: &'static str, name: &str, at: &Location, when: &'static str) -> Row {
        let (name, layer, source) = (name.to_owned(), self.layer(at), at.to_string());
        Row {
            kind,
            name,
            detail: String::new(),
            layer,
            source,
            shadows: Vec::new(),
            bytes: 0,
            when,
        }
    }

    fn file(&self, file: &File) -> Row {
        let shadowed = self.node.history.shadowed.get(file.path.as_str()).filter(|_| !file.append);
        Row {
            detail: format!(
                "{} {}{}",
                file.mode,
                file.owner,
                if file.append { ", appended" } else { "" }
            ),
            shadows: shadowed.into_iter().flatten().map(ToString::to_string).collect(),
            bytes: file.content.len(),
            ..self.row(
                "file",
                file.path.as_str(),
                &file.at,
                timing::of_file(file, self.built, self.target),
            )
        }
    }

    fn packages(&self, list: Option<Yaml>) -> Vec<Row> {
        let mut mentions: HashMap<&str, Vec<&Location>> = HashMap::new();
        for entry in self
            .node
            .history
            .settings
            .iter()
            .filter_map(|layer| layer.get("packages")?.as_list())
            .flatten()
        {
            mentions.entry(entry.spelling().unwrap_or_default()).or_default().push(&entry.at);
        }
        let package = |entry: &Yaml| {
            let name = entry.spelling().map_or_else(|| self.one_line(entry), str::to_owned);
            let others =
                mentions.get(name.as_str()).into_iter().flatten().filter(|at| ***at != entry.at);
            let shadows = others.map(ToString::to_string).collect();
            Row {
                shadows,
                bytes: size(entry),
                ..self.row("package", &name, &entry.at, timing::of_key("packages", self.target))
            }
        };
        list.as_ref().and_then(Yaml::as_list).unwrap_or_default().iter().map(package).collect()
    }

    fn step(&self, step: &Step, file: Option<&File>) -> Row {
        let retries =
            if step.retries > 0 { format!(", {} retries", step.retries) } else { String::new() };
        let key = self.node.settings.get(&step.name).map(|value| &value.at);
        let own = Location::new("built-in");
        let at = file.map(|file| &file.at).or(key).unwrap_or(&own);
        let script = match &step.action {
            Action::Run(run) => {
                run.arguments.last().and_then(|path| self.built.items.get(&("file", path.clone())))
            }
            _ => None,
        };
        Row {
            detail: format!("within {}s{retries}", step.timeout_seconds),
            bytes: script
                .map(|script| script.content.len())
                .or(file.map(|file| file.content.len()))
                .unwrap_or(0),
            ..self.row("step", &step.name, at, timing::of_step(step, self.target))
        }
    }

    fn command(&self, key: &str, entry: &Yaml) -> Row {
        Row {
            detail: self.one_line(entry),
            bytes: size(entry),
            ..self.row("command", key, &entry.at, timing::of_key(key, self.target))
        }
    }

    fn one_line(&self, value: &Yaml) -> String {
        let words = value
            .as_list()
            .and_then(|words| words.iter().map(Yaml::spelling).collect::<Option<Vec<_>>>());
        let flag =
            if let Value::Bool(truth) = value.value { Some(truth.to_string()) } else { None };
        let text = flag.or(value.spelling().map(str::to_owned)).or(words.map(shell::join));
        let text = text
            .or(value.get("name").and_then(Yaml::spelling).map(str::to_owned))
            .unwrap_or_else(|| value.kind().to_owned());
        let line = self.veil.lines(&text).next().unwrap_or_default();
        if line.chars().count() > 48 || text.trim_end().contains('\n') {
            format!("{line:.47}…")
        } else {
            line
        }
    }

    /// `layers` are what each layer has at this place.
    fn settings(&self, map: &Mapping, prefix: &str, layers: &[&Mapping], rows: &mut Vec<Row>) {
        for (key, value) in map.iter() {
            let field = key.spelling().unwrap_or_default();
            let name = format!("{prefix}{field}");
            let offered = layers.iter().filter_map(|layer| layer.get(field));
            if let Some(inner) = value.as_map().filter(|inner| !inner.is_empty()) {
                self.settings(
                    inner,
                    &format!("{name}."),
                    &offered.filter_map(Yaml::as_map).collect::<Vec<_>>(),
                    rows,
                );
                continue;
            }
            let when = timing::of_key(name.split('.').next().unwrap_or_default(), self.target);
            let is_secret = is_secret_name(field) || name == "chpasswd.list";
            let lost = offered.filter(|other| other.at != value.at && value.as_list().is_none());
            let shadows: Vec<String> = lost.map(|other| other.at.to_string()).collect();
            rows.extend(value.as_list().unwrap_or(std::slice::from_ref(value)).iter().map(
                |entry| Row {
                    detail: if is_secret { MASK.to_owned() } else { self.one_line(entry) },
                    shadows: shadows.clone(),
                    bytes: size(entry),
                    ..self.row("setting", &name, &entry.at, when)
                },
            ));
        }
    }
}
