//! Settings of the system that belong to no larger topic.

use super::problems::Problems;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::fields::Fields;
use pilotlight_source::location::Located;
use pilotlight_source::yaml::Value;

pub struct System {
    pub locale: Option<Located<String>>,
}

pub fn parse(top: &Fields<'_>, problems: &mut Problems) -> System {
    System { locale: parse_locale(top, problems) }
}

/// `true` and `false` both leave the image's own locale.
fn parse_locale(top: &Fields<'_>, problems: &mut Problems) -> Option<Located<String>> {
    if matches!(top.get("locale")?.value, Value::Bool(_)) {
        return None;
    }
    let locale = problems.text(top, "locale")?;
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.@-".contains(c);
    if locale.value.is_empty() || !locale.value.chars().all(is_allowed) {
        problems.converted.error(
            Code::BadValue,
            &locale.at,
            "this is no locale",
            "write it like C.UTF-8",
        );
        return None;
    }
    Some(locale)
}
