//! Reads any artefact back into what it means for the node.

mod ignition;
mod script;
mod user_data;

use crate::input::{Disk, SourceFile, gunzip};
use crate::request::Target;
use crate::target::{Artefact, write_yaml};
use pilotlight_protocol::plan::{PLAN_PATH, Plan};
use pilotlight_protocol::versioned::Versioned;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Charset, Mapping, Value, Yaml};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Meaning {
    /// By kind and name, such as `file` and its path.
    pub items: BTreeMap<(&'static str, String), Item>,
    /// What is unpacked counts against the limits on input.
    unpacked: Disk,
}

#[derive(Clone, Default, PartialEq)]
pub struct Item {
    pub properties: BTreeMap<String, String>,
    pub content: Vec<u8>,
}

/// The target that wrote these bytes, by their look. Plain cloud-config may be an input as well.
pub fn target_of(bytes: &[u8]) -> Option<Target> {
    let start = String::from_utf8_lossy(bytes.get(..512).unwrap_or(bytes)).into_owned();
    let has_key =
        |key: &str| bytes.split(|byte| *byte == b'\n').any(|line| line.starts_with(key.as_bytes()));
    if bytes.get(0x8001..0x8006) == Some(b"CD001") {
        Some(Target::Nocloud)
    } else if start.starts_with("#!") {
        Some(if start.contains("installimage") { Target::Installimage } else { Target::Script })
    } else if start.trim_start().starts_with('{')
        && bytes.windows(10).any(|window| window == b"\"ignition\"")
    {
        Some(Target::Ignition)
    } else if has_key("variant:") {
        Some(Target::Butane)
    } else {
        user_data::is_user_data(bytes).then_some(Target::CloudConfig)
    }
}

impl Meaning {
    pub fn of(artefact: Artefact, at: &Location, found: &mut Diagnostics) -> Self {
        let mut meaning = Self::default();
        match artefact {
            Artefact::Directory(files) => meaning.add_seed(files, at, found),
            Artefact::File { bytes, .. } => {
                let file = SourceFile { at: at.clone(), bytes };
                match target_of(&file.bytes) {
                    Some(Target::Butane | Target::Ignition) => {
                        ignition::read(&file, &mut meaning, found)
                    }
                    Some(Target::Installimage | Target::Script) => {
                        script::read(&file, &mut meaning, found)
                    }
                    Some(Target::Nocloud) => {
                        let files = found.take(crate::target::read_seed_image(file.bytes, at));
                        meaning.add_seed(files.unwrap_or_default(), at, found);
                    }
                    _ => user_data::read(file, &mut meaning, found),
                }
            }
        }
        meaning
    }

    fn add_seed(
        &mut self,
        files: Vec<(&'static str, Vec<u8>)>,
        at: &Location,
        found: &mut Diagnostics,
    ) {
        for (name, bytes) in files {
            match name {
                "user-data" => user_data::read(SourceFile { at: at.clone(), bytes }, self, found),
                _ => self.add("seed", name, [], bytes),
            }
        }
    }

    fn gunzip(&mut self, compressed: &[u8], at: &Location) -> Result<Vec<u8>, Diagnostic> {
        // Once the limit is passed, this fails before any more work is done.
        self.unpacked.charge(0, at)?;
        let bytes = gunzip(compressed, at);
        self.unpacked.charge(bytes.as_ref().map_or(crate::limits::FILE_BYTES, Vec::len), at)?;
        bytes
    }

    /// What is added under one name twice is joined, as appended files are.
    fn add(
        &mut self,
        kind: &'static str,
        name: &str,
        properties: impl IntoIterator<Item = (String, String)>,
        content: Vec<u8>,
    ) {
        let item = self.items.entry((kind, name.to_owned())).or_default();
        item.properties.extend(properties);
        item.content.extend(content);
    }

    /// The order of a map's keys means nothing.
    fn add_value(&mut self, kind: &'static str, name: &str, value: &Yaml, found: &mut Diagnostics) {
        let mut named = Mapping::default();
        named.set(name, sorted(value));
        let text = found.take(write_yaml(&Yaml::new(named, &value.at), Charset::Utf8));
        self.add(kind, name, [], text.unwrap_or_default().into_bytes());
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.items.contains_key(&("file", path.to_owned()))
    }

    pub fn plan(&self) -> Option<Plan> {
        Plan::from_json(&self.items.get(&("file", PLAN_PATH.to_owned()))?.content).ok()
    }
}

fn sorted(value: &Yaml) -> Yaml {
    match &value.value {
        Value::List(items) => Yaml::new(items.iter().map(sorted).collect::<Vec<_>>(), &value.at),
        Value::Map(map) => {
            let (mut entries, mut result): (Vec<_>, _) = (map.iter().collect(), Mapping::default());
            entries.sort_by_key(|(key, _)| key.spelling());
            entries.into_iter().for_each(|(key, value)| result.insert(key.clone(), sorted(value)));
            Yaml::new(result, &value.at)
        }
        _ => value.clone(),
    }
}

fn damaged(at: &Location, what: &str) -> Diagnostic {
    Diagnostic::error(
        Code::BadEncoding,
        at,
        format!("this {what} does not decode"),
        "build it again",
    )
}
