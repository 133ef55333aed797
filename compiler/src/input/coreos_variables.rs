//! `$private_ipv4` and its kin, which coreos-cloudinit filled in before it read the file. For Flatcar
//! they become tokens, as Jinja's placeholders do.

use super::texts::rewrite_texts;
use crate::model::Document;
use crate::model::document::visit_texts;
use crate::model::template::{self, Placeholder, Template};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;

#[derive(Default)]
struct Survey {
    uses: Vec<Use>,
    /// The names that are also written without their `$`.
    bare: Vec<&'static str>,
}

struct Use {
    placeholder: &'static Placeholder,
    at: Location,
}

/// In a file without a `coreos` key, a name that is also written without its `$` is taken for the
/// author's own shell variable.
pub fn mark(document: &mut Document, found: &mut Diagnostics) {
    let mut survey = Survey::default();
    for (_, value) in document.settings.iter() {
        visit_texts(value, &mut |text, at| survey.read(text, at));
    }
    for file in document.files.iter().filter(|file| file.inline) {
        survey.read(&String::from_utf8_lossy(&file.content), &file.at);
    }

    let is_coreos = document.settings.entry("coreos").is_some();
    let mut used: Vec<&'static Placeholder> = Vec::new();
    for Use { placeholder, at } in survey.uses {
        let name = placeholder.name;
        if !is_coreos && survey.bare.contains(&name) {
            let message =
                format!("${name} is left as it is, since the config has a `{name}` of its own");
            found.note(Code::Template, &at, message);
        } else if !used.contains(&placeholder) {
            found.note(
                Code::Template,
                &at,
                format!("${name} is filled in at boot, as coreos-cloudinit would"),
            );
            used.push(placeholder);
        }
    }
    if used.is_empty() {
        return;
    }

    for value in document.settings.values_mut() {
        rewrite_texts(value, &mut |text, _| mark_text(text, &used));
    }
    for file in document.files.iter_mut().filter(|file| file.inline) {
        if let Ok(text) = std::str::from_utf8(&file.content) {
            file.content = mark_text(text, &used).into();
        }
    }
    if let Template::Rendered(placeholders) = &mut document.template {
        placeholders.extend(used);
    }
}

impl Survey {
    fn read(&mut self, text: &str, at: &Location) {
        if !text.contains("_ipv") {
            return;
        }
        for placeholder in &template::COREOS {
            let (name, variable) = (placeholder.name, format!("${}", placeholder.name));
            if text.contains(&variable) {
                self.uses.push(Use { placeholder, at: at.clone() });
            }
            let has_bare_name = |line: &str| {
                !line.trim_start().starts_with('#')
                    && line.matches(name).count() > line.matches(&variable).count()
            };
            if !self.bare.contains(&name) && text.lines().any(has_bare_name) {
                self.bare.push(name);
            }
        }
    }
}

/// A backslash keeps a variable as it is, and is dropped.
fn mark_text(text: &str, used: &[&Placeholder]) -> String {
    let mut text = text.to_owned();
    for placeholder in used {
        let variable = format!("${}", placeholder.name);
        let parts: Vec<String> = text
            .split(&format!("\\{variable}"))
            .map(|part| part.replace(&variable, &placeholder.token()))
            .collect();
        text = parts.join(&variable);
    }
    text
}
