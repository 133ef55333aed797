//! The forms that a value may have.

use pilotlight_source::yaml::Value;
use regex_lite::Regex;

pub type Fields = &'static [(&'static str, Shape)];

pub enum Shape {
    Any,
    Nothing,
    Text,
    Flag,
    Whole,
    Word(&'static [&'static str]),
    /// A regular expression, and an example.
    Form(&'static str, &'static str),
    List(&'static Shape),
    /// The only fields, and those of them that it needs.
    Map(Fields, &'static [&'static str]),
    /// The same, with the shape of any other field.
    Open(Fields, &'static [&'static str], &'static Shape),
    /// Any keys, with values of this shape.
    Dict(&'static Shape),
    Either(&'static [Shape]),
    /// The fewest and the most entries.
    Length(usize, usize, &'static Shape),
    Distinct(&'static Shape),
    /// Deprecated, with what to write instead.
    Old(&'static Shape, &'static str),
    /// A number that works, although the schema rejects it; with what to write instead.
    UnlistedNumber(&'static str),
}

pub fn shape_of(fields: Fields, name: &str) -> Option<&'static Shape> {
    fields.iter().find(|(own, _)| *own == name).map(|(_, shape)| shape)
}

impl Shape {
    /// Whether the value is of the right type, whatever is in it.
    pub fn is_for(&self, value: &Value) -> bool {
        match self {
            Self::Any => true,
            Self::Nothing => *value == Value::Null,
            Self::Text | Self::Word(_) | Self::Form(..) => {
                matches!(value, Value::Text(_) | Value::Binary(_))
            }
            Self::Flag => matches!(value, Value::Bool(_)),
            Self::Whole | Self::UnlistedNumber(_) => matches!(value, Value::Int(_)),
            Self::List(_) => matches!(value, Value::List(_)),
            Self::Map(..) | Self::Open(..) | Self::Dict(_) => matches!(value, Value::Map(_)),
            Self::Either(shapes) => shapes.iter().any(|shape| shape.is_for(value)),
            Self::Length(.., shape) | Self::Distinct(shape) | Self::Old(shape, _) => {
                shape.is_for(value)
            }
        }
    }

    pub fn takes_text(&self, text: &str) -> bool {
        match self {
            Self::Word(words) => words.contains(&text),
            Self::Form(pattern, _) => {
                Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|form| form.is_match(text))
            }
            Self::Either(shapes) => shapes.iter().any(|shape| shape.takes_text(text)),
            Self::Old(shape, _) => shape.takes_text(text),
            _ => matches!(self, Self::Any | Self::Text),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Text => "a string".to_owned(),
            Self::Flag => "true or false".to_owned(),
            Self::Whole | Self::UnlistedNumber(_) => "a whole number".to_owned(),
            Self::Word(words) => {
                words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(" or ")
            }
            Self::Form(_, example) => format!("like {example}"),
            Self::List(_) => "a list".to_owned(),
            Self::Either(shapes) => {
                let current =
                    shapes.iter().filter(|shape| !matches!(shape, Self::Old(..) | Self::Nothing));
                current.map(Self::describe).collect::<Vec<_>>().join(" or ")
            }
            Self::Length(.., shape) | Self::Distinct(shape) | Self::Old(shape, _) => {
                shape.describe()
            }
            _ => "a map".to_owned(),
        }
    }

    /// The path below this shape of a field with this name.
    pub fn locate(&self, name: &str) -> Option<String> {
        match self {
            Self::Map(fields, _) => shape_of(fields, name).map(|_| String::new()).or_else(|| {
                fields
                    .iter()
                    .find_map(|(own, shape)| Some(format!(".{own}{}", shape.locate(name)?)))
            }),
            Self::Either(shapes) => shapes.iter().find_map(|shape| shape.locate(name)),
            Self::List(shape) | Self::Dict(shape) | Self::Length(.., shape) => shape.locate(name),
            _ => None,
        }
    }
}
