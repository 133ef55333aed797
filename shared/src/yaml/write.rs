//! Writes a tree so that PyYAML and go-yaml read it back unchanged.

use super::{Value, Yaml};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Serialize, Serializer};
use serde_saphyr::Tagged;

#[derive(Debug, thiserror::Error)]
#[error("cannot write YAML: {0}")]
pub struct WriteError(String);

pub fn write(root: &Yaml) -> Result<String, WriteError> {
    // Folding would break one command over several lines.
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    serde_saphyr::to_string_with_options(&AsYaml(root), options)
        .map_err(|error| WriteError(error.to_string()))
}

struct AsYaml<'a>(&'a Yaml);

impl Serialize for AsYaml<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let tagged = |text: String, tag: &str| Tagged(text, Some(format!("tag:yaml.org,2002:{tag}")));
        match &self.0.value {
            Value::Null => out.serialize_unit(),
            Value::Bool(truth) => out.serialize_bool(*truth),
            Value::Int(number) => out.serialize_i128(*number),
            Value::Float(number) => out.serialize_f64(*number),
            Value::Timestamp(text) => tagged(text.clone(), "timestamp").serialize(out),
            Value::Binary(bytes) => tagged(STANDARD.encode(bytes), "binary").serialize(out),
            Value::Text(text) => out.serialize_str(text),
            Value::List(items) => out.collect_seq(items.iter().map(AsYaml)),
            Value::Map(map) => out.collect_map(map.iter().map(|(key, value)| (AsYaml(key), AsYaml(value)))),
        }
    }
}
