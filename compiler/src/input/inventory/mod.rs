//! An inventory as an input: which machines there are, and how each is built.

mod options;
mod place;

pub use place::{USUAL_NAME, inside, that_builds};

use super::Context;
use super::nodes::{Member, without_input};
use crate::request::Servers;
use indexmap::IndexMap;
use options::Options;
use pilotlight_source::boots;
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest, suggest};
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::inventory::{self, BUILD_FIELDS, InventoryError, Machine, Taken};
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::Yaml;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

pub fn is_one(root: &Yaml) -> bool {
    root.as_map().is_some_and(|map| map.entry("machines").is_some())
}

/// A machine with all that applies to it.
struct Entry<'a> {
    identity: Machine,
    at: &'a Location,
    name_at: &'a Location,
    own: Options,
    /// In order. `None` if one of them is unknown.
    groups: Option<Vec<&'a Options>>,
}

impl Entry<'_> {
    /// Strongest first.
    fn chain<'e>(&'e self, common: &'e Options) -> Option<Vec<&'e Options>> {
        let groups = self.groups.as_ref()?.iter().copied();
        Some([&self.own].into_iter().chain(groups).chain([common]).collect())
    }
}

pub(super) fn members(root: &Yaml, base: &Path, context: &mut Context<'_>) -> Vec<Member> {
    let top = Fields::new(root.as_map(), "inventory", &root.at).with_dashes();
    let common = Options::parse(&top, "inventory".to_owned(), base, context);
    let groups = parse_groups(&top, base, context);
    let boots = boots::parse(&top, context.found);
    let entries = parse_machines(&top, &groups, base, context);
    warn_of_misspelt(&top, context.found);
    for options in groups.values().chain(entries.iter().map(|entry| &entry.own)).chain([&common]) {
        options.check_references(&groups, &boots, context.found);
    }

    // One that only `serve` reads has nothing to build, and may name a host twice.
    let has_a_config = common.has_config()
        || groups.values().any(Options::has_config)
        || entries.iter().any(|entry| entry.own.has_config());
    if !has_a_config && context.request.servers == Servers::Any {
        context.found.note(
            Code::Unchecked,
            &root.at.start(),
            "this inventory names no `config`, so only its machines are checked",
        );
        refuse_same_names(&entries, false, context.found);
        return Vec::new();
    }
    refuse_same_names(&entries, true, context.found);
    let (mut members, request) = (Vec::new(), without_input(context.request));
    for (name, entry) in choose(&entries, &common, &root.at.start(), context) {
        let Some(chain) = entry.chain(&common) else { continue };
        let name = Located::new(name, entry.name_at);
        let identity = identity(&entry.identity);
        members.extend(options::member(name, &chain, identity, &boots, &request, context.found));
    }
    members
}

fn parse_groups<'a>(
    top: &Fields<'a>,
    base: &Path,
    context: &mut Context<'_>,
) -> IndexMap<&'a str, Options> {
    let mut groups = IndexMap::new();
    let map = top.get("groups").and_then(|value| fields::map(value, "groups", context.found));
    for (key, value) in map.into_iter().flat_map(|map| map.iter()) {
        let name = key.spelling().unwrap_or_default();
        let map = if value.is_null() { None } else { fields::map(value, name, context.found) };
        let fields = Fields::new(map, name, &value.at).with_dashes();
        groups.insert(name, Options::parse(&fields, format!("group {name}"), base, context));
        fields.refuse_unasked(context.found);
    }
    groups
}

fn parse_machines<'a>(
    top: &Fields<'a>,
    groups: &'a IndexMap<&str, Options>,
    base: &Path,
    context: &mut Context<'_>,
) -> Vec<Entry<'a>> {
    let (mut entries, mut taken) = (Vec::new(), Taken::default());
    for item in top
        .get("machines")
        .map(|list| fields::list(list, "machines", context.found))
        .unwrap_or_default()
    {
        let identity = match inventory::machine(item, &mut taken) {
            Ok(identity) => identity,
            Err(error) => {
                let (at, message) = match error {
                    InventoryError::Invalid { at, message } => (at, message),
                    other => (item.at.clone(), other.to_string()),
                };
                context.found.error(Code::BadValue, &at, message, "correct this machine's entry");
                continue;
            }
        };
        let fields = Fields::new(item.as_map(), "machine", &item.at).with_dashes();
        let label = format!("machine {}", identity.hostname.as_deref().unwrap_or_default());
        entries.push(Entry {
            own: Options::parse(&fields, label, base, context),
            groups: groups_of(item, groups, context.found),
            name_at: &item.get("hostname").unwrap_or(item).at,
            at: &item.at,
            identity,
        });
    }
    entries
}

fn groups_of<'a>(
    machine: &Yaml,
    groups: &'a IndexMap<&str, Options>,
    found: &mut Diagnostics,
) -> Option<Vec<&'a Options>> {
    let mut own = Vec::new();
    for item in machine.get("groups").map(fields::one_or_many).unwrap_or_default() {
        let name = fields::scalar(item, "groups", found)?.trim();
        let Some(group) = groups.get(name) else {
            let fix = suggest(name, &Vec::from_iter(groups.keys().copied()));
            found.error(Code::BadValue, &item.at, format!("there is no group `{name}`"), fix);
            return None;
        };
        own.push(group);
    }
    Some(own)
}

/// An unknown key at the top is no error, since `serve` ignores it and it may hold YAML anchors.
fn warn_of_misspelt(top: &Fields<'_>, found: &mut Diagnostics) {
    for field in
        top.unasked().into_iter().filter(|field| !field.name().starts_with(['x', '_', '.']))
    {
        let known = BUILD_FIELDS.iter().copied().chain(["groups", "boots"]);
        let fix = match nearest(field.name(), known) {
            Some(likely) => format!("did you mean `{}`?", likely.replace('_', "-")),
            None => "remove it, or start its name with `x-` if it only holds anchors".to_owned(),
        };
        found.warning(
            Code::UnknownKey,
            &field.key.at,
            format!("an inventory has no `{}`", field.name()),
            fix,
        );
    }
}

/// Neither DNS nor every file system tells upper case from lower.
fn refuse_same_names(entries: &[Entry<'_>], is_error: bool, found: &mut Diagnostics) {
    let mut places: HashMap<String, &Location> = HashMap::new();
    for entry in entries {
        let Some(name) = &entry.identity.hostname else { continue };
        if let Some(other) = places.insert(name.to_ascii_lowercase(), entry.name_at) {
            let message = format!("another machine is named `{name}` too, at {other}");
            found.finding(
                is_error,
                Code::BadName,
                entry.name_at,
                message,
                "rename one, or join the two entries",
            );
        }
    }
}

fn choose<'e, 'a>(
    entries: &'e [Entry<'a>],
    common: &Options,
    at: &Location,
    context: &mut Context<'_>,
) -> Vec<(&'e str, &'e Entry<'a>)> {
    let (servers, mut named) = (&context.request.servers, Vec::new());
    for entry in entries {
        if entry.chain(common).is_some_and(|chain| options::names_a_profile(&chain)) {
            if entry.identity.hostname.clone().map(Servers::Named).as_ref() == Some(servers) {
                let message = "this machine boots from a profile, so nothing is built for it";
                context.found.error(
                    Code::UnknownServer,
                    entry.name_at,
                    message,
                    "give it a `config`",
                );
            }
            continue;
        }
        match &entry.identity.hostname {
            Some(name) => named.push((name.as_str(), entry)),
            None if matches!(servers, Servers::Named(_)) => {}
            None => context.found.warning(
                Code::Ignored,
                entry.at,
                "this machine has no `hostname`, so nothing is built for it",
                "give it one",
            ),
        }
    }
    let names: Vec<&str> = named.iter().map(|(name, _)| *name).collect();
    let (message, fix) = match servers {
        Servers::Named(wanted) if names.contains(&wanted.as_str()) => {
            named.retain(|(name, _)| name == wanted);
            return named;
        }
        // A machine that could not be read, or has a profile, may be the one.
        _ if context.found.has_errors() && !matches!(servers, Servers::All | Servers::Any) => {
            return Vec::new();
        }
        Servers::Named(wanted) => {
            (format!("there is no machine `{wanted}`"), suggest(wanted, &names))
        }
        Servers::Any => return named,
        _ if names.is_empty() && !context.found.has_errors() => (
            "there are no machines".to_owned(),
            "add one to `machines`, with a `hostname`".to_owned(),
        ),
        Servers::Unspecified if names.len() > 1 => {
            let fix = format!(
                "pass --server {}, or another name; `build` also takes --all-servers",
                names.first().unwrap_or(&"")
            );
            (format!("this inventory has {} machines, and none was chosen", names.len()), fix)
        }
        Servers::Unspecified | Servers::All => return named,
    };
    context.found.error(Code::UnknownServer, at, message, fix);
    Vec::new()
}

fn identity(machine: &Machine) -> BTreeMap<&'static str, String> {
    let Machine { addresses, instance_id, interface_id, macs, uuid, serial, .. } = machine;
    let addresses: Vec<String> = addresses.iter().map(ToString::to_string).collect();
    let mut identity =
        BTreeMap::from([("addresses", addresses.join(", ")), ("macs", macs.join(", "))]);
    for (name, value) in [
        ("instance-id", instance_id),
        ("interface-id", interface_id),
        ("uuid", uuid),
        ("serial", serial),
    ] {
        identity.insert(name, value.clone().unwrap_or_default());
    }
    identity.retain(|_, value| !value.is_empty());
    identity
}
