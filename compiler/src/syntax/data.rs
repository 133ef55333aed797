//! JSON, TOML and YAML, whose meaning is the business of whatever reads them.

use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, YamlErrorKind};
use serde::de::IgnoredAny;

/// A file may hold one value after another, as a log does.
pub fn json(text: &str, found: &mut Diagnostics) {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    if let Some(error) = values.find_map(Result::err) {
        let said = error.to_string();
        let problem = said.split(" at line ").next().unwrap_or_default();
        let at = Location::new("").at(error.line().max(1), error.column().max(1));
        let fix = "correct it; JSON takes only double quotes, no comment and no comma before a closing bracket";
        found.error(Code::BadSyntax, &at, format!("this is no valid JSON: {problem}"), fix);
    }
}

pub fn toml(text: &str, found: &mut Diagnostics) {
    if let Err(error) = toml::de::DeTable::parse(text) {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let message = format!("this is no valid TOML: {}", error.message().trim_end());
        found.error(
            Code::BadSyntax,
            &Location::new("").after(before),
            message,
            "correct it; a string needs quotes",
        );
    }
}

pub fn yaml(text: &str, found: &mut Diagnostics) {
    if let Err(error) = yaml::check_syntax(text, &Location::new(""))
        && error.kind == YamlErrorKind::Syntax
    {
        found.error(
            Code::BadSyntax,
            &error.at,
            format!("this is no valid YAML: {}", error.message),
            error.fix,
        );
    }
}
