//! The forms that cloud-init's schema lets a value have, as of cloud-init 26.2.

use pilotlight_source::yaml::Value;

pub type FieldShapes = &'static [(&'static str, Shape)];

pub enum Shape {
    Any,
    Nothing,
    Text,
    Flag,
    Whole,
    Word(&'static [&'static str]),
    /// A test of the text, and an example that passes it.
    Form(fn(&str) -> bool, &'static str),
    List(&'static Shape),
    /// The only fields, and those of them that it needs. `a|b` needs one of the two.
    Map(FieldShapes, &'static [&'static str]),
    /// The same, with the shape of any other field.
    Open(FieldShapes, &'static [&'static str], &'static Shape),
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
    With(Quirk, &'static Shape),
}

/// What cloud-init makes of a value that does not have its shape, where that is unusual.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quirk {
    /// An entry of `runcmd` or `bootcmd`. One that is neither text nor a list stops them all.
    Command,
    /// A word of such an entry, in which even null is turned into text.
    Argument,
    /// A file's content, which has to be text already.
    Content,
    /// A number is taken for the mode's bits.
    Mode,
    /// A word that it does not know means plain text.
    Encoding,
    /// More units work than the schema lists.
    Size,
    /// One string counts as a list of one.
    OneOrMany,
    /// No message may quote it.
    Secret,
    /// A user's fields. `-` counts as `_` in their names, and one that is not text is left out.
    User,
    /// The same for `user`, which adjusts the default user and so needs no name.
    DefaultUser,
}

pub const TEXTS: Shape = Shape::List(&Shape::Text);
pub const SOME_TEXTS: Shape = filled(&TEXTS);
pub const SET: Shape = Shape::Distinct(&TEXTS);
pub const TABLE: Shape = Shape::Dict(&Shape::Any);
pub const TEXT_OR_TEXTS: Shape = Shape::Either(&[Shape::Text, TEXTS]);
pub const SECRET: Shape = Shape::With(Quirk::Secret, &Shape::Text);

/// A list or map that may not be empty.
pub const fn filled(shape: &'static Shape) -> Shape {
    Shape::Length(1, usize::MAX, shape)
}

pub fn shape_of(fields: FieldShapes, name: &str) -> Option<&'static Shape> {
    fields.iter().find(|(own, _)| *own == name).map(|(_, shape)| shape)
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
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
            Self::Length(.., shape)
            | Self::Distinct(shape)
            | Self::Old(shape, _)
            | Self::With(_, shape) => shape.is_for(value),
        }
    }

    pub fn takes_text(&self, text: &str) -> bool {
        match self {
            Self::Any | Self::Text => true,
            Self::Word(words) => words.contains(&text),
            Self::Form(fits, _) => fits(text),
            Self::Either(shapes) => shapes.iter().any(|shape| shape.takes_text(text)),
            Self::Old(shape, _) | Self::With(_, shape) => shape.takes_text(text),
            _ => false,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Any => "anything".to_owned(),
            Self::Nothing => "nothing".to_owned(),
            Self::Text => "a string".to_owned(),
            Self::Flag => "true or false".to_owned(),
            Self::Whole | Self::UnlistedNumber(_) => "a whole number".to_owned(),
            Self::Word(words) => format!("`{}`", words.join("` or `")),
            Self::Form(_, example) => format!("like {example}"),
            Self::List(_) => "a list".to_owned(),
            Self::Map(..) | Self::Open(..) | Self::Dict(_) => "a map".to_owned(),
            Self::Either(shapes) => {
                let current =
                    shapes.iter().filter(|shape| !matches!(shape, Self::Old(..) | Self::Nothing));
                current.map(Self::describe).collect::<Vec<_>>().join(" or ")
            }
            Self::Length(.., shape)
            | Self::Distinct(shape)
            | Self::Old(shape, _)
            | Self::With(_, shape) => shape.describe(),
        }
    }

    /// The path below this shape of a field with this name.
    pub fn locate(&self, name: &str) -> Option<String> {
        match self {
            Self::Map(fields, _) if shape_of(fields, name).is_some() => Some(String::new()),
            Self::Map(fields, _) => fields
                .iter()
                .find_map(|(own, shape)| Some(format!(".{own}{}", shape.locate(name)?))),
            Self::Either(shapes) => shapes.iter().find_map(|shape| shape.locate(name)),
            Self::List(shape)
            | Self::Dict(shape)
            | Self::Length(.., shape)
            | Self::With(_, shape) => shape.locate(name),
            _ => None,
        }
    }
}
