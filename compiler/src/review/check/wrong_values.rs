//! What to say of a value that does not have its shape. cloud-init only warns of a bad shape, and
//! goes on, so a finding is an error only where the value is then lost or changed.

use super::route::Route;
use crate::model::shape::{Quirk, Shape};
use crate::model::write_files::is_mistaken_decimal;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::fields;
use pilotlight_source::yaml::{Value, Yaml};

/// Where in the document a value stands.
#[derive(Clone)]
pub struct Place {
    /// Dotted, such as `users.shell`. The entries of a list go by the list's name.
    pub name: String,
    pub quirk: Option<Quirk>,
    pub is_list_entry: bool,
    /// No map stands between it and the top level.
    pub is_top_level: bool,
    /// `Quirk::User` or `Quirk::DefaultUser`, if it stands in one.
    pub user: Option<Quirk>,
}

impl Place {
    pub fn top(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            quirk: None,
            is_list_entry: false,
            is_top_level: true,
            user: None,
        }
    }

    pub fn field(&self, name: &str) -> Self {
        Self { is_top_level: false, user: self.user, ..Self::top(&format!("{}.{name}", self.name)) }
    }

    pub fn entry(&self) -> Self {
        Self { quirk: None, is_list_entry: true, ..self.clone() }
    }

    pub fn with(&self, quirk: Quirk) -> Self {
        match quirk {
            // These hold for all that is beneath them.
            Quirk::User | Quirk::DefaultUser => Self { user: Some(quirk), ..self.clone() },
            _ => Self { quirk: Some(quirk), ..self.clone() },
        }
    }

    fn is(&self, quirk: Quirk) -> bool {
        self.quirk == Some(quirk)
    }
}

pub fn wrong_word(value: &Yaml, text: &str, shape: &Shape, place: &Place, found: &mut Diagnostics) {
    let looks_encoded = ["64", "gz", "zip"].iter().any(|part| text.contains(part));
    let is_harmless = place.is_list_entry
        || (place.is(Quirk::Size) && text.starts_with(|c: char| c.is_ascii_digit()))
        || (place.is(Quirk::Encoding) && !looks_encoded)
        || shape.takes_text(&text.trim().to_lowercase())
        || is_understood(text, shape);
    let message = format!("`{}` does not take this value", place.name);
    found.finding(
        !is_harmless,
        Code::BadValue,
        &value.at,
        message,
        format!("make it {}", shape.describe()),
    );
}

/// Whether cloud-init makes the number or the switch that it needs out of this text.
fn is_understood(text: &str, shape: &Shape) -> bool {
    (shape.is_for(&Value::Int(0)) && text.parse::<i64>().is_ok())
        || (shape.is_for(&Value::Bool(true)) && fields::truth(text).is_some())
}

pub fn wrong_type(
    value: &Yaml,
    shape: &Shape,
    place: &Place,
    route: Route,
    found: &mut Diagnostics,
) {
    if place.is(Quirk::Command) && value.as_map().is_some() {
        let fix = "put the whole line in single quotes, or write it as a `|` block";
        return found.error(
            Code::CommandIsMap,
            &value.at,
            "a colon and a space make this command a map",
            fix,
        );
    }
    if let Value::Int(bits) = value.value
        && place.is(Quirk::Mode)
    {
        return mode_as_number(value, bits, route, found);
    }
    if let Some(read) = as_python_prints_it(value, place).filter(|_| shape.is_for(&"".into())) {
        return retyped(value, &read, place, found);
    }
    let is_harmless = match &value.value {
        Value::Null => true,
        Value::Text(text) => place.is(Quirk::OneOrMany) || is_understood(text, shape),
        Value::Int(_) => is_understood(value.spelling().unwrap_or_default(), shape),
        _ => false,
    };
    let message = format!("`{}` is {} here", place.name, value.kind());
    found.finding(
        !is_harmless,
        Code::BadValue,
        &value.at,
        message,
        format!("make it {}", shape.describe()),
    );
}

fn mode_as_number(value: &Yaml, bits: i128, route: Route, found: &mut Diagnostics) {
    let written = value.spelling().unwrap_or_default();
    if is_mistaken_decimal(written, bits) {
        let message = format!("{written} is a decimal number, so the mode becomes {bits:04o}");
        found.error(
            Code::BadMode,
            &value.at,
            message,
            format!("write '0{written}', with the quotes"),
        );
    } else if route != Route::Built {
        let fix = format!("write '{bits:04o}', with the quotes");
        found.warning(Code::BadValue, &value.at, "`permissions` is a number", fix);
    }
}

fn as_python_prints_it(value: &Yaml, place: &Place) -> Option<String> {
    match &value.value {
        Value::Bool(true) => Some("True".to_owned()),
        Value::Bool(false) => Some("False".to_owned()),
        Value::Int(number) => Some(number.to_string()),
        Value::Float(number) => Some(format!("{number:?}")),
        Value::Timestamp(text) => Some(text.clone()),
        Value::Null if place.is(Quirk::Argument) => Some("None".to_owned()),
        _ => None,
    }
}

/// A scalar that should be a string, and that YAML read as something else.
fn retyped(value: &Yaml, read: &str, place: &Place, found: &mut Diagnostics) {
    let written = value.spelling().unwrap_or_default();
    // Elsewhere cloud-init turns it back into text.
    let needs_text = place.is(Quirk::Command) || place.is(Quirk::Content) || place.user.is_some();
    // A user's field that is no string is left out, which is what `false` asks for.
    let is_meant = place.user.is_some() && written.eq_ignore_ascii_case("false");
    let mut reading = value.kind().to_owned();
    if read != written && !place.is(Quirk::Secret) {
        reading += &format!(", {read}");
    }
    let message = format!("YAML reads this as {reading}, and `{}` takes a string", place.name);
    found.finding(
        !is_meant && (needs_text || read != written),
        Code::Retyped,
        &value.at,
        message,
        "put it in quotes",
    );
}
