//! The `pilotlight` key. It is ours, so it never reaches the output, and each mistake is an error.

use super::commands::Commands;
use super::problems::Problems;
use super::unit_name;
use pilotlight_protocol::check::Probe;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::Yaml;
use pilotlight_system::{duration, http};
use std::time::Duration;

pub const KEY: &str = "pilotlight";
const USUAL_WITHIN: Duration = Duration::from_secs(30);
const KINDS: [&str; 5] = ["unit", "port", "http", "file", "run"];

/// Loading a config reads these fields, and takes them out.
pub const LOADING_FIELDS: [&str; 4] = ["edition", "requires", "target", "vars"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Edition {
    /// With lok8s' habits.
    #[default]
    First,
    Second,
}

#[derive(Default)]
pub struct Own {
    pub checks: Vec<Check>,
    /// The implied checks that should not count.
    pub ignore: Vec<Located<String>>,
    timeouts: Vec<Timeout>,
}

pub struct Check {
    pub probe: Probe,
    pub within: Duration,
    pub at: Location,
}

struct Timeout {
    /// `bootcmd` or `runcmd`.
    key: &'static str,
    limit: Duration,
}

impl Own {
    pub fn timeout(&self, key: &str) -> Option<Duration> {
        self.timeouts.iter().find(|timeout| timeout.key == key).map(|timeout| timeout.limit)
    }
}

pub fn parse(top: &Fields<'_>, commands: &Commands, problems: &mut Problems) -> Own {
    let (mut own, found) = (Own::default(), &mut problems.fatal);
    let Some(map) = top.get(KEY).and_then(|value| Fields::of(value, KEY, found)) else {
        return own;
    };
    for entry in
        map.get("checks").map(|list| fields::list(list, "checks", found)).unwrap_or_default()
    {
        own.checks.extend(parse_check(entry, found));
    }
    for entry in map.get("ignore").map(fields::one_or_many).unwrap_or_default() {
        own.ignore
            .extend(fields::line(entry, "ignore", found).map(|name| Located::new(name, &entry.at)));
    }
    if let Some(timeouts) =
        map.get("timeouts").and_then(|value| Fields::of(value, "timeouts", found))
    {
        for key in ["bootcmd", "runcmd"] {
            let Some(value) = timeouts.get(key) else { continue };
            own.timeouts.extend(parse_duration(value, found).map(|limit| Timeout { key, limit }));
            if commands.lists().all(|list| list.key != key) {
                found.note(Code::Ignored, &value.at, format!("this node has no `{key}` to limit"));
            }
        }
        timeouts.refuse_unasked(found);
    }
    // So that a misspelling of one is recognised.
    for name in LOADING_FIELDS {
        map.get(name);
    }
    map.refuse_unasked(found);
    own
}

fn parse_check(entry: &Yaml, found: &mut Diagnostics) -> Option<Check> {
    let map = Fields::of(entry, "check", found)?;
    let given: Vec<_> = KINDS.iter().filter_map(|kind| map.entry(kind)).collect();
    let (within, contains) = (map.get("within"), map.get("contains"));
    map.refuse_unasked(found);
    let [field] = given.as_slice() else {
        let fix = "give each check one of unit, port, http, file and run";
        found.error(
            Code::BadValue,
            &entry.at,
            format!("this check has {} things to check", given.len()),
            fix,
        );
        return None;
    };
    let text = fields::scalar(field.value, field.name(), found)?;
    let mut probe = found.take(parse_probe(field.name(), text, &field.value.at))?;
    match (&mut probe, contains) {
        (_, None) => {}
        (Probe::File { contains, .. }, Some(text)) => {
            *contains = Some(fields::line(text, "contains", found)?.to_owned())
        }
        (_, Some(text)) => found.error(
            Code::BadValue,
            &text.at,
            "`contains` goes with `file` alone",
            "remove it, or use `run` with grep",
        ),
    }
    let within = match within {
        Some(value) => parse_duration(value, found)?,
        None => USUAL_WITHIN,
    };
    Some(Check { probe, within, at: entry.at.clone() })
}

fn parse_probe(kind: &str, text: &str, at: &Location) -> Result<Probe, Diagnostic> {
    let wrong = |what: &str, example: &str| {
        Diagnostic::error(
            Code::BadValue,
            at,
            format!("this is no {what}"),
            format!("write it like {example}"),
        )
    };
    let word = text.trim();
    match kind {
        "unit" => {
            let is_name = word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && unit_name::has_valid_characters(word);
            is_name
                .then(|| Probe::Unit(word.to_owned()))
                .ok_or_else(|| wrong("unit's name", "nginx or nginx.service"))
        }
        "port" => {
            let word = word.to_ascii_lowercase();
            let (number, protocol) = word.split_once('/').unwrap_or((&word, "tcp"));
            let number = number
                .parse()
                .ok()
                .filter(|number| *number > 0 && ["tcp", "udp"].contains(&protocol));
            Ok(Probe::Port {
                number: number.ok_or_else(|| wrong("port", "443 or 53/udp"))?,
                is_udp: protocol == "udp",
            })
        }
        "http" if http::authority(word).is_some() => Ok(Probe::Http(word.to_owned())),
        "http" => Err(wrong("URL", "http://127.0.0.1/healthz")),
        "file" if word.starts_with('/') && !word.contains(char::is_control) => {
            Ok(Probe::File { path: word.to_owned(), contains: None })
        }
        "file" => Err(wrong("absolute path", "/etc/app.conf")),
        _ if word.is_empty() || word.contains('\0') => {
            Err(wrong("command", "k3s kubectl get node"))
        }
        _ => Ok(Probe::Run(word.to_owned())),
    }
}

fn parse_duration(value: &Yaml, found: &mut Diagnostics) -> Option<Duration> {
    let parsed = duration::parse(value.spelling().unwrap_or_default());
    found.take(parsed.map_err(|rule| {
        Diagnostic::error(Code::BadValue, &value.at, rule.to_string(), "write it like 2m")
    }))
}
