//! Hover text and completion, from the table of keys. A file is seldom valid YAML while somebody
//! types, so a key's place is read from the indentation alone.

use crate::model::key::{Key, Origin, Stage, Support};
use crate::model::keys;
use crate::model::shape::Shape;

pub struct Completion {
    pub key: &'static str,
    pub description: String,
}

/// A line that has a key, or could get one.
struct Line<'a> {
    /// A list's `- ` counts as indentation, since its key lines up with the keys below it.
    indent: usize,
    key: &'a str,
    /// `None` until the `:` has been typed.
    value: Option<&'a str>,
}

impl<'a> Line<'a> {
    fn parse(text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let mut rest = text.trim_start_matches(' ');
        while let Some(after) = rest.strip_prefix("- ") {
            rest = after.trim_start_matches(' ');
        }
        let indent = text.len() - rest.len();
        match rest.split_once(':') {
            Some((key, value)) => Self { indent, key: key.trim_end(), value: Some(value.trim()) },
            None => Self { indent, key: rest, value: None },
        }
    }
}

/// The keys that this line is beneath, outermost first. `None` inside a block of text.
fn parents<'a>(above: &[&'a str], mut indent: usize) -> Option<Vec<&'a str>> {
    let mut parents = Vec::new();
    for text in above.iter().rev() {
        let line = Line::parse(text);
        if text.trim().is_empty() || line.key.starts_with('#') || line.indent >= indent {
            continue;
        }
        if !line.value?.is_empty() && !line.value?.starts_with(['#', '&', '!']) {
            return None;
        }
        parents.insert(0, line.key);
        indent = line.indent;
    }
    Some(parents)
}

/// The keys of the map that this row's key is in.
pub fn siblings<'a>(lines: &[&'a str], row: usize) -> Vec<&'a str> {
    let indent = Line::parse(lines.get(row).unwrap_or(&"")).indent;
    let is_blank = |text: &str| text.trim().is_empty() || text.trim_start().starts_with('#');
    // A line that starts further left ends the map, or is the `- ` that starts it.
    let starts_left =
        |text: &&str| !is_blank(text) && text.len() - text.trim_start().len() < indent;
    let first = lines.iter().take(row + 1).rposition(starts_left).unwrap_or(0);
    let rest = lines.iter().skip(first + 1).take_while(|text| !starts_left(text));
    let parsed = lines.get(first).into_iter().chain(rest).map(|text| Line::parse(text));
    parsed.filter(|line| line.indent == indent).map(|line| line.key).collect()
}

/// The forms that a value may have, with lists and alternatives opened up.
fn forms(shape: &'static Shape) -> Vec<&'static Shape> {
    match shape {
        Shape::Either(shapes) => shapes.iter().flat_map(forms).collect(),
        Shape::List(inner)
        | Shape::Length(_, _, inner)
        | Shape::Distinct(inner)
        | Shape::With(_, inner) => forms(inner),
        Shape::Old(..) => Vec::new(),
        _ => vec![shape],
    }
}

fn fields_of(shape: &'static Shape) -> &'static [(&'static str, Shape)] {
    match shape {
        Shape::Map(fields, _) | Shape::Open(fields, ..) => fields,
        _ => &[],
    }
}

/// The fields that may stand beneath these keys.
fn fields_at(top: &str, inner: &[&str]) -> Vec<&'static (&'static str, Shape)> {
    let mut shapes = keys::find(top).map(|key| forms(&key.shape)).unwrap_or_default();
    for name in inner {
        let mut deeper = Vec::new();
        for shape in shapes {
            match (fields_of(shape).iter().find(|(own, _)| own == name), shape) {
                (Some((_, field)), _) => deeper.extend(forms(field)),
                (None, Shape::Dict(other) | Shape::Open(_, _, other)) => {
                    deeper.extend(forms(other))
                }
                (None, _) => {}
            }
        }
        shapes = deeper;
    }
    shapes.into_iter().flat_map(fields_of).collect()
}

/// `row` and `column` count from 0, and `column` counts characters.
pub fn completions(text: &str, row: usize, column: usize) -> Vec<Completion> {
    let lines: Vec<&str> = text.lines().collect();
    let typed: String = lines.get(row).unwrap_or(&"").chars().take(column).collect();
    let line = Line::parse(&typed);
    let above = lines.get(..row).unwrap_or(&lines);
    let is_at_key = line.value.is_none() && !line.key.contains([' ', '#', '[', '{']);
    let Some(parents) = parents(above, line.indent).filter(|_| is_at_key) else {
        return Vec::new();
    };
    let Some((top, inner)) = parents.split_first() else {
        let completion =
            |key: &Key| Completion { key: key.name, description: key.description.to_owned() };
        return keys::current().map(completion).collect();
    };
    let mut completions: Vec<Completion> = Vec::new();
    for (key, shape) in fields_at(top, inner) {
        if !forms(shape).is_empty() && completions.iter().all(|other| other.key != *key) {
            completions.push(Completion { key, description: describe_value(shape) });
        }
    }
    completions
}

/// In Markdown, for the key at this place.
pub fn hover(text: &str, row: usize, column: usize) -> Option<String> {
    let lines: Vec<&str> = text.lines().collect();
    let line = Line::parse(lines.get(row)?);
    if line.value.is_none() || !(line.indent..=line.indent + line.key.len()).contains(&column) {
        return None;
    }
    let parents = parents(lines.get(..row)?, line.indent)?;
    let Some((top, inner)) = parents.split_first() else {
        return keys::find(line.key).map(describe_key);
    };
    let (name, shape) = fields_at(top, inner).into_iter().find(|(name, _)| *name == line.key)?;
    Some(format!("**{name}** is a field of `{}`. {}", parents.join("."), describe_value(shape)))
}

fn describe_key(key: &Key) -> String {
    let mut text = format!("**{}**: {}.", key.name, key.description);
    if let Origin::Retired(place) = key.origin {
        text += &format!("\n\nIt is deprecated. Its place is now `{place}`.");
    }
    if let Some(module) = key.module {
        let stage = match module.stage {
            Stage::Init => "init",
            Stage::Config => "config",
            Stage::Final => "final",
        };
        text += &format!(
            "\n\ncloud-init reads it in the module `{}`, in its {stage} stage.",
            module.name
        );
    }
    match key.flatcar {
        Support::Converted(_) => text + "\n\nIt is converted for Flatcar.",
        Support::AlreadyTrue(reason) => {
            text + &format!("\n\nOn Flatcar nothing needs doing: {reason}.")
        }
        Support::Refused(reason) => text + &format!("\n\nFor Flatcar it is an error: {reason}."),
    }
}

fn describe_value(shape: &'static Shape) -> String {
    if let Shape::Old(_, instead) = shape {
        return format!("It is deprecated: {instead}.");
    }
    format!("It takes {}.", value_words(shape))
}

fn value_words(shape: &Shape) -> String {
    match shape {
        Shape::Any => "any value".to_owned(),
        Shape::Nothing => "no value".to_owned(),
        Shape::Text => "a string".to_owned(),
        Shape::Flag => "true or false".to_owned(),
        Shape::Whole | Shape::UnlistedNumber(_) => "a whole number".to_owned(),
        Shape::Word(words) => format!("one of `{}`", words.join("`, `")),
        Shape::Form(_, example) => format!("a value such as `{example}`"),
        Shape::List(_) => "a list".to_owned(),
        Shape::Map(..) | Shape::Open(..) | Shape::Dict(_) => "a map".to_owned(),
        Shape::Length(_, _, inner)
        | Shape::Distinct(inner)
        | Shape::With(_, inner)
        | Shape::Old(inner, _) => value_words(inner),
        Shape::Either(shapes) => {
            let current = shapes.iter().filter(|shape| !matches!(shape, Shape::Old(..)));
            current.map(value_words).collect::<Vec<_>>().join(", or ")
        }
    }
}
