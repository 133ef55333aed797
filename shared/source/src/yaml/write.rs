//! Writes a tree so that PyYAML and go-yaml read it back unchanged.

use super::{Value, Yaml};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Serialize, Serializer};
use serde_saphyr::{DoubleQuoted, Tagged};

#[derive(Debug, thiserror::Error)]
#[error("cannot write YAML: {0}")]
pub struct WriteError(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charset {
    Utf8,
    /// Every other character becomes an escape.
    Ascii,
}

pub fn write(root: &Yaml, charset: Charset) -> Result<String, WriteError> {
    // Folding would break one command over several lines.
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    let text = serde_saphyr::to_string_with_options(&AsYaml(root, charset), options)
        .map_err(|error| WriteError(error.to_string()))?;
    Ok(if charset == Charset::Ascii { escape_non_ascii(&text) } else { text })
}

/// Sound only because every such character is inside double quotes.
fn escape_non_ascii(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match u32::from(c) {
            0..0x80 => escaped.push(c),
            code @ 0x80..0x1_0000 => escaped += &format!("\\u{code:04x}"),
            code => escaped += &format!("\\U{code:08x}"),
        }
    }
    escaped
}

struct AsYaml<'a>(&'a Yaml, Charset);

impl Serialize for AsYaml<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(yaml, charset) = *self;
        let inner = |yaml| AsYaml(yaml, charset);
        let tagged =
            |text: String, tag: &str| Tagged(text, Some(format!("tag:yaml.org,2002:{tag}")));
        match &yaml.value {
            Value::Null => out.serialize_unit(),
            Value::Bool(truth) => out.serialize_bool(*truth),
            Value::Int(number) => out.serialize_i128(*number),
            Value::Float(number) => out.serialize_f64(*number),
            Value::Timestamp(text) => tagged(text.clone(), "timestamp").serialize(out),
            Value::Binary(bytes) => tagged(STANDARD.encode(bytes), "binary").serialize(out),
            Value::Text(text) if charset == Charset::Ascii && !text.is_ascii() => {
                DoubleQuoted(text).serialize(out)
            }
            Value::Text(text) => out.serialize_str(text),
            Value::List(items) => out.collect_seq(items.iter().map(inner)),
            // The serializer cannot be told to quote a key.
            Value::Map(map)
                if charset == Charset::Ascii
                    && map
                        .iter()
                        .any(|(key, _)| key.as_str().is_some_and(|key| !key.is_ascii())) =>
            {
                Err(serde::ser::Error::custom(format!(
                    "the map at {} has a key that is not ASCII",
                    yaml.at
                )))
            }
            Value::Map(map) => {
                out.collect_map(map.iter().map(|(key, value)| (inner(key), inner(value))))
            }
        }
    }
}
