//! Fills in `$NAME` and `${NAME}` as GNU envsubst does. Any other `$` stays as it is.

use crate::input::Host;
use crate::limits;
use crate::model::environment::{Environment, PREFIX, is_name_byte};
use crate::model::own::Edition;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::text::is_utf16;
use pilotlight_system::redact::{Secrets, is_reserved_variable};
use std::collections::{BTreeSet, HashMap, HashSet};

#[derive(Debug, PartialEq)]
pub enum Selection {
    All,
    Only(BTreeSet<String>),
}

impl Selection {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Only(names) if names.is_empty())
    }

    fn includes(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.contains(name),
        }
    }
}

/// The build machine's variables, with the node's `CLOUD_ENV_*` over them.
pub struct Variables {
    values: HashMap<String, Vec<u8>>,
    edition: Edition,
}

impl Variables {
    pub fn new(host: &Host, environment: &Environment, edition: Edition) -> Self {
        let own = host
            .variables()
            .map(|(name, value)| (name.to_owned(), value.as_encoded_bytes().to_vec()));
        let nodes = environment.prefixed().map(|(name, value)| (name, value.into_bytes()));
        Self { values: own.chain(nodes).collect(), edition }
    }

    pub fn secrets(&self) -> Secrets {
        let texts = self
            .values
            .iter()
            .filter_map(|(name, value)| Some((name.as_str(), std::str::from_utf8(value).ok()?)));
        Secrets::among(texts)
    }

    /// Stops just past the size limit, which the caller enforces.
    pub fn substitute(
        &self,
        template: &[u8],
        selection: &Selection,
        file: &Location,
        found: &mut Diagnostics,
    ) -> Vec<u8> {
        if let Selection::Only(names) = selection {
            let text = String::from_utf8_lossy(template);
            for name in names.iter().filter(|name| {
                !text.contains(&format!("${name}")) && !text.contains(&format!("${{{name}}}"))
            }) {
                let message = format!(
                    "its .stat lists ${name} for envsubst, and this file has no such reference"
                );
                found.warning(
                    Code::Ignored,
                    file,
                    message,
                    format!("give the whole name, as in ${PREFIX}REGION, or `envsubst: true`"),
                );
            }
        }
        if is_utf16(template) {
            found.error(
                Code::NotText,
                file,
                "envsubst cannot read UTF-16",
                "save the file as UTF-8",
            );
        }
        self.fill(template, selection, &mut |name, line, column| {
            self.warn_unset(name, &file.at(line, column), found)
        })
    }

    /// For `check`, which judges only what it knows, and needs each line to keep its number.
    pub fn substitute_known(&self, template: &[u8], selection: &Selection) -> Vec<u8> {
        let mut known = HashMap::new();
        for after_dollar in template.split(|byte| *byte == b'$').skip(1) {
            let Some((name, _)) = reference(after_dollar) else { continue };
            let value = self.values.get(name).filter(|value| !value.contains(&b'\n'));
            let kept = || format!("${{{name}}}").into_bytes();
            known.entry(name.to_owned()).or_insert_with(|| value.cloned().unwrap_or_else(kept));
        }
        Self { values: known, edition: self.edition }.fill(template, selection, &mut |_, _, _| {})
    }

    /// For one value of a config, all of which lies at `at`. The value may be a password with a `$`
    /// in it, so the warning quotes none of it.
    pub fn substitute_value(&self, value: &str, at: &Location, found: &mut Diagnostics) -> String {
        let mut warn = |_: &str, _, _| {
            let fix = "set the variable; to keep a `$`, write the config as YAML";
            found.warning(
                Code::UnsetVariable,
                at,
                "a variable in this value is not set, and becomes empty",
                fix,
            );
        };
        String::from_utf8_lossy(&self.fill(value.as_bytes(), &Selection::All, &mut warn))
            .into_owned()
    }

    fn fill(
        &self,
        template: &[u8],
        selection: &Selection,
        unset: &mut dyn FnMut(&str, usize, usize),
    ) -> Vec<u8> {
        let mut filled = Vec::with_capacity(template.len());
        let mut reported = HashSet::new();
        let (mut line, mut column) = (1, 1);
        let mut rest = template;
        while let Some((&byte, after)) =
            rest.split_first().filter(|_| filled.len() <= limits::FILE_BYTES)
        {
            match (byte == b'$')
                .then(|| reference(after))
                .flatten()
                .filter(|(name, _)| selection.includes(name))
            {
                Some((name, after)) => {
                    match self.values.get(name).filter(|_| !is_reserved_variable(name)) {
                        Some(value) => filled.extend_from_slice(value),
                        None if reported.insert(name) => unset(name, line, column),
                        None => {}
                    }
                    column += rest.len() - after.len();
                    rest = after;
                }
                None => {
                    filled.push(byte);
                    let starts_character = byte & 0xc0 != 0x80;
                    (line, column) = if byte == b'\n' {
                        (line + 1, 1)
                    } else {
                        (line, column + usize::from(starts_character))
                    };
                    rest = after;
                }
            }
        }
        filled
    }

    fn warn_unset(&self, name: &str, at: &Location, found: &mut Diagnostics) {
        let (problem, fix) = if is_reserved_variable(name) {
            (
                "is hidden from templates",
                "copy it to another variable if the node really needs it".to_owned(),
            )
        } else if self.values.contains_key(&format!("{PREFIX}{name}")) {
            ("is not set", format!("did you mean ${PREFIX}{name}?"))
        } else {
            (
                "is not set",
                "set it, or list only the variables to fill in, as in `envsubst: $A $B`".to_owned(),
            )
        };
        match self.edition {
            Edition::First => found.warning(
                Code::UnsetVariable,
                at,
                format!("${name} {problem}, and becomes empty"),
                fix,
            ),
            Edition::Second => {
                found.error(Code::UnsetVariable, at, format!("${name} {problem}"), fix)
            }
        }
    }
}

/// The variables that would be filled in.
pub fn references<'a>(
    template: &'a [u8],
    selection: &'a Selection,
) -> impl Iterator<Item = &'a str> {
    let names =
        template.split(|byte| *byte == b'$').skip(1).filter_map(|rest| Some(reference(rest)?.0));
    names.filter(|name| selection.includes(name))
}

/// The name that follows a `$`, and the text after the reference.
pub fn reference(text: &[u8]) -> Option<(&str, &[u8])> {
    let braced = text.strip_prefix(b"{");
    let start = braced.unwrap_or(text);
    let (name, after) =
        start.split_at_checked(start.iter().take_while(|byte| is_name_byte(**byte)).count())?;
    let after = if braced.is_some() { after.strip_prefix(b"}")? } else { after };
    name.first().filter(|first| !first.is_ascii_digit())?;
    Some((std::str::from_utf8(name).ok()?, after))
}
