//! User-data as text.

use super::{cloud_config, write_yaml};
use crate::lower::cloud_init::UserData;
use crate::model::document::Settings;
use crate::model::template::Placeholder;
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Charset, Yaml};

/// It may have to be written twice: as it is, and in ASCII alone.
pub enum Text<'a> {
    Config(Yaml, &'a [&'static Placeholder]),
    Verbatim(&'a str, &'a Location),
}

impl<'a> Text<'a> {
    pub fn new(user_data: &'a UserData, settings: &Settings, at: &'a Location) -> Self {
        match user_data {
            UserData::Config(config) => {
                Self::Config(cloud_config::document(config, settings, at), &config.placeholders)
            }
            UserData::Verbatim(text) => Self::Verbatim(text, at),
        }
    }

    pub fn plain(&self) -> Result<String, Diagnostic> {
        let text = self.write(Charset::Utf8)?;
        if is_garbled_as_mail(text.as_bytes()) { self.write(Charset::Ascii) } else { Ok(text) }
    }

    pub fn write(&self, charset: Charset) -> Result<String, Diagnostic> {
        match self {
            Self::Config(config, placeholders) => {
                // The text may have many megabytes, so it is not copied.
                let mut text = write_yaml(config, charset)?;
                text.insert_str(0, "#cloud-config\n");
                Ok(if placeholders.is_empty() { text } else { as_template(&text, placeholders) })
            }
            Self::Verbatim(text, at) if charset == Charset::Ascii && !text.is_ascii() => {
                let message = "cloud-init would discard this template, which is not all ASCII, in the form that it needs";
                Err(Diagnostic::error(
                    Code::Template,
                    at,
                    message,
                    "pass --instance-data, or keep to ASCII",
                ))
            }
            Self::Verbatim(text, _) => Ok((*text).to_owned()),
        }
    }
}

/// cloud-init hands user-data with `MIME-Version:` near its start to Python's mail parser, which
/// passes ASCII alone unharmed.
pub fn is_garbled_as_mail(user_data: &[u8]) -> bool {
    let mark = b"mime-version:";
    !user_data.is_ascii()
        && user_data.windows(mark.len()).take(4096).any(|window| window.eq_ignore_ascii_case(mark))
}

/// Gives the placeholders back to cloud-init's Jinja, and hides everything else from it.
fn as_template(text: &str, placeholders: &[&Placeholder]) -> String {
    let mut template = "## template: jinja\n".to_owned();
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        match (c, characters.peek()) {
            ('{', Some('{' | '%' | '#' | '_')) => template.push_str("{{ '{' }}"),
            _ => template.push(c),
        }
    }
    for placeholder in placeholders {
        template = template.replace(&placeholder.token(), &placeholder.as_jinja());
    }
    template
}
