//! The `.stat` file. It looks like YAML but is not: keys may repeat, and modes are always octal.

use super::envsubst::Selection;
use super::lists;
use crate::limits;
use crate::model::environment::is_name_byte;
use crate::model::files::{bad_mode, parse_owner};
use crate::model::own::Edition;
use pilotlight_protocol::file::{Mode, Owner};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, suggest};
use pilotlight_source::fields;
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::Location;
use pilotlight_system::duration;
use std::time::Duration;

const KEYS: &[&str] =
    &["owner", "permissions", "execute", "envsubst", "runcmd", "timeout", "retries"];
const KEYS_OF_EDITION_2: &[&str] = &["defer", "remove"];

#[derive(Debug, Default, PartialEq)]
pub struct Stat {
    pub owner: Option<Owner>,
    pub mode: Option<Mode>,
    pub execute_locally: bool,
    pub execute_remotely: bool,
    pub envsubst: Option<Selection>,
    pub runcmd: Option<bool>,
    pub timeout: Option<Duration>,
    pub retries: Option<u32>,
    pub defer: Option<bool>,
    /// It takes the weaker layers' file away.
    pub remove: Option<bool>,
    /// The line that gives the mode.
    pub mode_at: Option<Location>,
}

pub fn parse(file: &SourceFile, edition: Edition, found: &mut Diagnostics) -> Stat {
    let mut stat = Stat::default();
    let mut in_variable_list = false;
    for (line, at) in lists::lines(file, found) {
        let entry = match line.strip_prefix("- ") {
            Some(name) if in_variable_list => Some(("envsubst", name)),
            _ if line == "---" => continue,
            _ => line.split_once(':'),
        };
        let Some((key, value)) = entry else {
            found.error(
                Code::BadStat,
                &at,
                "this line is not `key: value`",
                "write it like `permissions: 0644`",
            );
            continue;
        };
        let key = unquote(key).to_ascii_lowercase();
        in_variable_list = key == "envsubst";
        let is_new = KEYS_OF_EDITION_2.contains(&key.as_str());
        if KEYS.contains(&key.as_str()) || (is_new && edition == Edition::Second) {
            found.take(stat.set(&key, unquote(value), &at));
        } else {
            let fix = if key == "mode" {
                "did you mean `permissions`?".to_owned()
            } else if is_new {
                "it needs `pilotlight: {edition: 2}` in the root's cloud-config.yaml".to_owned()
            } else {
                suggest(&key, KEYS)
            };
            found.warning(
                Code::UnknownKey,
                &at,
                format!("a .stat has no key `{key:.40}`, so this line does nothing"),
                fix,
            );
        }
    }
    if stat.envsubst.as_ref().is_some_and(Selection::is_empty) {
        let fix = "write `envsubst: true`, or list variables, as in `envsubst: $A $B`";
        found.error(Code::BadStat, &file.at, "`envsubst` has no value", fix);
    }
    let runs = stat.execute_locally || stat.execute_remotely || stat.runcmd == Some(true);
    if !runs && (stat.timeout.is_some() || stat.retries.is_some()) {
        let message = "`timeout` and `retries` do nothing, since this file never runs";
        found.warning(
            Code::Ignored,
            &file.at,
            message,
            "add `runcmd: true` or `execute`, or remove them",
        );
    }
    stat
}

fn unquote(text: &str) -> &str {
    let text = text.trim();
    let inside = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

impl Stat {
    fn set(&mut self, key: &str, value: &str, at: &Location) -> Result<(), Diagnostic> {
        let bad = |fix: &str| {
            Diagnostic::error(Code::BadStat, at, format!("`{key}` cannot be `{value:.80}`"), fix)
        };
        let truth = || fields::truth(value).ok_or_else(|| bad("use true or false"));
        match key {
            "owner" if value.is_empty() => Err(bad("write it as user:group, such as root:root")),
            "owner" => set_once(&mut self.owner, parse_owner(value, at)?, key, at),
            "permissions" => {
                self.mode_at = Some(at.clone());
                set_once(
                    &mut self.mode,
                    Mode::from_octal(value).map_err(|_| bad_mode(value, at))?,
                    key,
                    at,
                )
            }
            "execute" if value.eq_ignore_ascii_case("remote") => {
                self.execute_remotely = true;
                Ok(())
            }
            "execute" => {
                let locally =
                    fields::truth(value).ok_or_else(|| bad("use true, remote or false"))?;
                if !locally && (self.execute_locally || self.execute_remotely) {
                    return Err(bad("remove it, or the `execute` line before it"));
                }
                self.execute_locally = locally;
                Ok(())
            }
            "envsubst" => self
                .select_variables(value)
                .ok_or_else(|| bad("use true, or a list such as `$A $B`")),
            "runcmd" => set_once(&mut self.runcmd, truth()?, key, at),
            "defer" => set_once(&mut self.defer, truth()?, key, at),
            "remove" => set_once(&mut self.remove, truth()?, key, at),
            "timeout" => set_once(
                &mut self.timeout,
                duration::parse(value).map_err(|rule| bad(&rule.to_string()))?,
                key,
                at,
            ),
            _ => {
                let retries = value.parse().ok().filter(|retries| *retries <= limits::RETRIES);
                let fix = format!("use a number from 0 to {}", limits::RETRIES);
                set_once(&mut self.retries, retries.ok_or_else(|| bad(&fix))?, key, at)
            }
        }
    }

    /// Lists add up, and as in lok8s any list narrows `true`.
    fn select_variables(&mut self, value: &str) -> Option<()> {
        match fields::truth(value) {
            Some(true) => self.envsubst = self.envsubst.take().or(Some(Selection::All)),
            Some(false) => {}
            None => {
                let mut names = match self.envsubst.take() {
                    Some(Selection::Only(names)) => names,
                    _ => Default::default(),
                };
                let words = value.split(|c: char| c.is_whitespace() || "$,:;[]{}\"'".contains(c));
                for name in words.filter(|word| !word.is_empty()) {
                    if !name.bytes().all(is_name_byte) {
                        return None;
                    }
                    names.insert(name.to_owned());
                }
                self.envsubst = Some(Selection::Only(names));
            }
        }
        Some(())
    }
}

fn set_once<T: PartialEq>(
    slot: &mut Option<T>,
    value: T,
    key: &str,
    at: &Location,
) -> Result<(), Diagnostic> {
    if slot.as_ref().is_some_and(|earlier| *earlier != value) {
        let message = format!("`{key}` is given again, with another value");
        return Err(Diagnostic::error(Code::BadStat, at, message, "keep one of the two"));
    }
    *slot = Some(value);
    Ok(())
}
