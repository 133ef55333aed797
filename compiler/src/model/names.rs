//! The node's host name, `/etc/hosts`, and its nameservers.

use super::problems::Problems;
use super::shape::Shape::{self, Any, Either, Flag, List, Map, Old, Text, Word};
use super::shape::{FieldShapes, TABLE};
use super::template::has_token;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::{Located, Location};
use std::net::IpAddr;

pub const MANAGE_ETC_HOSTS: Shape =
    Either(&[Flag, Word(&["localhost"]), Old(&Word(&["template"]), "true")]);
const RESOLV_FIELDS: FieldShapes = &[
    ("nameservers", List(&Any)),
    ("searchdomains", List(&Any)),
    ("sortlist", List(&Any)),
    ("domain", Text),
    ("options", TABLE),
];
pub const RESOLV_CONF: Shape = Map(RESOLV_FIELDS, &[]);

/// The kernel holds no longer one.
const HOST_NAME_BYTES: usize = 64;

pub struct Names {
    pub host: Option<HostName>,
    pub hosts_file: Option<Located<HostsFile>>,
    /// From a config directory's `nameservers`.
    pub nameservers: Vec<IpAddr>,
    /// `resolv_conf`, if `manage_resolv_conf` switches it on.
    pub resolver: Option<Resolver>,
}

/// What `hostname`, `fqdn` and their switches come to, by cloud-init's rules.
pub struct HostName {
    pub name: String,
    /// Only the part before the first dot counts. A placeholder may add dots at boot.
    pub is_shortened: bool,
    /// With its domain, if one was given.
    pub full_name: String,
    /// The node keeps the name that it has.
    pub is_preserved: bool,
    pub is_written_to_file: bool,
    pub at: Location,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HostsFile {
    /// At each boot.
    Rewritten,
    /// Only its line for 127.0.1.1.
    Edited,
}

pub struct Resolver {
    pub nameservers: Vec<String>,
    pub domains: Vec<String>,
    /// Where `manage_resolv_conf` is.
    pub at: Location,
}

pub fn parse(top: &Fields<'_>, nameservers: Vec<IpAddr>, problems: &mut Problems) -> Names {
    Names {
        host: parse_host(top, problems),
        hosts_file: parse_hosts_file(top, problems),
        nameservers,
        resolver: parse_resolver(top, problems),
    }
}

pub fn is_host_name(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
            && !label.starts_with('-')
            && !label.ends_with('-')
    };
    let name = name.strip_suffix('.').unwrap_or(name);
    name.len() <= 253 && name.split('.').all(is_label)
}

fn parse_host(top: &Fields<'_>, problems: &mut Problems) -> Option<HostName> {
    let (short, fqdn) = (parse_name(top, "hostname", problems), parse_name(top, "fqdn", problems));
    let prefers_fqdn = problems.is_set(top, "prefer_fqdn_over_hostname");
    let is_preserved = problems.is_set(top, "preserve_hostname");
    let is_written_to_file =
        problems.flag(top, "create_hostname_file").is_none_or(|flag| flag.value);

    let full = fqdn.as_ref().or(short.as_ref())?;
    let (name, is_shortened) = match (&short, &fqdn) {
        _ if prefers_fqdn => (full.value.as_str(), false),
        (Some(short), Some(_)) => (short.value.as_str(), false),
        _ => (full.value.split('.').next().unwrap_or_default(), true),
    };
    Some(HostName {
        name: name.to_owned(),
        is_shortened,
        full_name: full.value.clone(),
        is_preserved,
        is_written_to_file,
        at: full.at.clone(),
    })
}

fn parse_name(
    top: &Fields<'_>,
    key: &'static str,
    problems: &mut Problems,
) -> Option<Located<String>> {
    let name = problems.text(top, key)?;
    let text = &name.value;
    let is_too_long =
        key == "hostname" && text.len() > HOST_NAME_BYTES && !has_token(text.as_bytes());
    // Tokens have underscores, and Linux takes those in a name too.
    if is_host_name(&text.replace('_', "a")) && !is_too_long {
        return Some(name);
    }
    let message = format!("`{text:.80}` is no host name");
    problems.lost_in(text).error(
        Code::BadValue,
        &name.at,
        message,
        "use letters, digits, `-` and `.`",
    );
    None
}

fn parse_hosts_file(top: &Fields<'_>, problems: &mut Problems) -> Option<Located<HostsFile>> {
    let Located { value: word, at } = problems.text(top, "manage_etc_hosts")?;
    match (word.as_str(), fields::truth(&word)) {
        ("localhost", _) => Some(Located::new(HostsFile::Edited, &at)),
        ("template", _) | (_, Some(true)) => Some(Located::new(HostsFile::Rewritten, &at)),
        (_, Some(false)) => None,
        _ => {
            let message = "`manage_etc_hosts` has an unknown value";
            problems.lost_in(&word).error(
                Code::BadValue,
                &at,
                message,
                "use true, false or localhost",
            );
            None
        }
    }
}

fn parse_resolver(top: &Fields<'_>, problems: &mut Problems) -> Option<Resolver> {
    let section = top.get("resolv_conf");
    let Some(switch) = problems.flag(top, "manage_resolv_conf").filter(|flag| flag.value) else {
        let message = "as in cloud-init, this does nothing without `manage_resolv_conf: true`";
        problems.converted.note(Code::Ignored, &section?.at, message);
        return None;
    };
    let mut resolver = Resolver { nameservers: Vec::new(), domains: Vec::new(), at: switch.at };
    let Some(map) = section.and_then(|section| problems.fields(section, "resolv_conf")) else {
        return Some(resolver);
    };
    // The domains are searched in the order in which they are written.
    for field in map.all() {
        let is_address = |word: &str| word.parse::<IpAddr>().is_ok();
        match field.name() {
            "nameservers" => {
                resolver.nameservers.extend(words(&map, "nameservers", is_address, problems))
            }
            "searchdomains" => {
                resolver.domains.extend(words(&map, "searchdomains", is_host_name, problems))
            }
            "domain" => resolver.domains.extend(words(&map, "domain", is_host_name, problems)),
            _ => {}
        }
    }
    problems.finish(&map, RESOLV_FIELDS);
    Some(resolver)
}

fn words(
    map: &Fields<'_>,
    name: &'static str,
    is_valid: fn(&str) -> bool,
    problems: &mut Problems,
) -> Vec<String> {
    let mut words = Vec::new();
    for word in problems.lines(map, name) {
        if !is_valid(&word.value) {
            let fix = "give addresses for servers, and names for domains";
            problems.converted.error(
                Code::BadValue,
                &word.at,
                format!("`{name}` has an invalid entry"),
                fix,
            );
        }
        words.push(word.value);
    }
    words
}
