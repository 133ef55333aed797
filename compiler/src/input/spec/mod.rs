//! Reads a lok8s cluster spec or provider config.

mod variables;

use super::choices::Stated;
use super::directives::module_names;
use super::directory::envsubst::Variables;
use super::nodes::{Member, without_input};
use super::texts::rewrite_texts;
use super::{Context, cloud_config};
use crate::model::own::Edition;
use crate::request::Servers;
use indexmap::IndexMap;
use pilotlight_source::diagnostic::{Code, Diagnostics, nearest, suggest};
use pilotlight_source::fields;
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::{Mapping, Yaml};
use std::path::{Path, PathBuf};

const CLOUD_INIT_FIELDS: &[&str] = &["path", "modules", "user", "group", "sshPubPath"];

pub fn is_spec(root: &Yaml) -> bool {
    let has = |key: &str| root.as_map().is_some_and(|map| map.entry(key).is_some());
    ["spec", "cloudInit", "server", "cluster_name"].into_iter().any(has)
}

pub(super) fn members(
    root: &Yaml,
    text: &str,
    base: &Path,
    context: &mut Context<'_>,
) -> Option<Vec<Member>> {
    warn_of_commented_modules(text, &root.at, context.found);
    let (config, base) = provider_config(root, text, base, context)?;
    let mut common = cloud_init(&config, &base, context);
    common.variables = variables::of_config(&config, context.found);

    let servers = servers(&config, context.found);
    let names: Vec<&str> = servers.keys().copied().collect();
    let chosen: Vec<Option<&str>> = match &context.request.servers {
        Servers::Unspecified => {
            if let Some(list) = config.get("server").filter(|_| !names.is_empty()) {
                let message = "no server's fields or modules are used; pass --server NAME or --all-servers for those";
                context.found.note(Code::Ignored, &list.at, message);
            }
            vec![None]
        }
        Servers::Named(name) if servers.contains_key(name.as_str()) => vec![Some(name)],
        Servers::Any if names.is_empty() => vec![None],
        Servers::All | Servers::Any if !names.is_empty() => {
            names.iter().copied().map(Some).collect()
        }
        Servers::Named(name) => {
            let message = format!("there is no server `{name}`");
            context.found.error(Code::UnknownServer, &root.at, message, suggest(name, &names));
            return None;
        }
        Servers::All | Servers::Any => {
            context.found.error(
                Code::UnknownServer,
                &root.at,
                "there are no servers",
                "add a `server` list",
            );
            return None;
        }
    };

    let (mut members, request) = (Vec::new(), without_input(context.request));
    for name in chosen {
        let mut stated = common.clone();
        if let Some(server) = name.and_then(|name| servers.get(name)) {
            stated.modules = modules(server, "#cloud.d", context.found).or(stated.modules);
            stated.variables.extend(variables::of_server(server, &config, context.found));
            stated.server = self::text(server, "name", context.found);
        }
        members.push(Member { server: name.map(str::to_owned), stated, request: request.clone() });
    }
    Some(members)
}

/// The provider config, and the directory of the file that holds it.
fn provider_config(
    root: &Yaml,
    text: &str,
    base: &Path,
    context: &mut Context<'_>,
) -> Option<(Mapping, PathBuf)> {
    let Some(spec) = root.get("spec") else {
        return Some((standalone_config(root.clone(), text, context), base.to_owned()));
    };
    for outer in [root, spec].into_iter().filter_map(Yaml::as_map) {
        refuse_misplaced(outer, &["cloudInit"], "under `spec.provider.config`", context.found);
    }
    let Some(provider) = spec.get("provider").and_then(Yaml::as_map) else {
        let fix = "add `spec.provider`, with `config` or `configRef`";
        context.found.error(Code::UnknownInput, &spec.at, "this spec has no provider", fix);
        return None;
    };
    fields::only(
        provider,
        "spec.provider",
        &["name", "config", "configRef", "credentials"],
        context.found,
    );
    let Some(reference) = path(provider, "configRef", base, context) else {
        let inline = provider.get("config").cloned();
        let config = inline.map(|inline| cloud_config::into_map(inline, "`config`", context));
        return Some((config.unwrap_or_default(), base.to_owned()));
    };
    if let Some(inline) = provider.get("config") {
        context.found.warning(
            Code::Ignored,
            &inline.at,
            "`configRef` is used instead of this",
            "keep one of the two",
        );
    }
    if !reference.value.exists() {
        let message = format!("{} does not exist", reference.value.display());
        context.found.error(
            Code::MissingPath,
            &reference.at,
            message,
            "give a path relative to this spec",
        );
        return None;
    }
    let file = context.found.take(context.disk.read(&reference.value))?;
    let text = context.found.take(file.text())?;
    let root = cloud_config::parse(&text, &file.at, context.found)?;
    warn_of_commented_modules(&text, &file.at, context.found);
    Some((standalone_config(root, &text, context), reference.value.parent()?.to_owned()))
}

/// lok8s fills `$NAME` in a JSON provider config from the environment, and leaves YAML alone.
fn standalone_config(mut root: Yaml, text: &str, context: &mut Context<'_>) -> Mapping {
    if text.trim_start().starts_with('{') {
        let variables = Variables::new(context.host, &Default::default(), Edition::First);
        rewrite_texts(&mut root, &mut |text, at| {
            variables.substitute_value(text, at, context.found)
        });
    }
    cloud_config::into_map(root, "the provider config", context)
}

fn cloud_init(config: &Mapping, base: &Path, context: &mut Context<'_>) -> Stated {
    for (key, _) in config.iter() {
        let name = key.spelling().unwrap_or_default();
        if name != "cloudInit" && nearest(name, ["cloudInit"]).is_some() {
            let message =
                format!("`{name}` is not read, so the built-in default could be used in its place");
            context.found.error(Code::UnknownKey, &key.at, message, "did you mean `cloudInit`?");
        }
    }
    refuse_misplaced(
        config,
        &["path", "modules", "sshPubPath"],
        "under `cloudInit`",
        context.found,
    );
    let section = config
        .get("cloudInit")
        .and_then(|section| fields::map(section, "cloudInit", context.found));
    let Some(section) = section else { return Stated::default() };
    fields::only(section, "cloudInit", CLOUD_INIT_FIELDS, context.found);
    Stated {
        path: path(section, "path", base, context),
        modules: modules(section, "modules", context.found),
        user: text(section, "user", context.found),
        group: text(section, "group", context.found),
        ssh_pub_path: path(section, "sshPubPath", base, context),
        ..Stated::default()
    }
}

/// A key at the wrong level would leave the built-in default in force.
fn refuse_misplaced(map: &Mapping, keys: &[&str], place: &str, found: &mut Diagnostics) {
    for (key, _) in keys.iter().filter_map(|key| map.entry(key)) {
        let message = format!("`{}` is not read here", key.spelling().unwrap_or_default());
        found.error(Code::UnknownKey, &key.at, message, format!("move it {place}"));
    }
}

/// Unquoted, a `#` key is a YAML comment.
fn warn_of_commented_modules(text: &str, at: &Location, found: &mut Diagnostics) {
    for (index, line) in text
        .lines()
        .enumerate()
        .filter(|(_, line)| line.trim_start_matches([' ', '-']).starts_with("#cloud.d:"))
    {
        let fix = "write \"#cloud.d\" in quotes, or put a space after the `#` if it is meant as a comment";
        found.warning(
            Code::Ignored,
            &at.at(index + 1, line.find('#').unwrap_or(0) + 1),
            "YAML reads this line as a comment",
            fix,
        );
    }
}

fn text(map: &Mapping, key: &str, found: &mut Diagnostics) -> Option<Located<String>> {
    let value = fields::text(map, key, found).filter(|text| !text.is_empty())?;
    Some(Located { value: value.to_owned(), at: map.get(key)?.at.clone() })
}

fn path(
    map: &Mapping,
    key: &str,
    base: &Path,
    context: &mut Context<'_>,
) -> Option<Located<PathBuf>> {
    let Some(Located { value, at }) = text(map, key, context.found) else {
        if let Some((name, _)) =
            map.entry(key).filter(|(_, value)| value.is_null() || value.as_str() == Some(""))
        {
            let fix = "give a path, or remove the key to get the default";
            context.found.error(Code::MissingPath, &name.at, format!("`{key}` is empty"), fix);
        }
        return None;
    };
    Some(Located { value: context.host.resolve(&value, base), at })
}

/// A colon-separated string or a list. An empty one counts: it selects no module.
fn modules(map: &Mapping, key: &str, found: &mut Diagnostics) -> Option<Vec<Located<String>>> {
    Some(module_names(map.get(key)?, key, found))
}

fn servers<'a>(config: &'a Mapping, found: &mut Diagnostics) -> IndexMap<&'a str, &'a Mapping> {
    let mut servers = IndexMap::new();
    for entry in
        config.get("server").map(|list| fields::list(list, "server", found)).unwrap_or_default()
    {
        let Some(server) = fields::map(entry, "server entry", found) else { continue };
        let name = fields::text(server, "name", found).unwrap_or_default();
        for (key, _) in server.iter().filter(|(key, _)| {
            key.as_str()
                .is_some_and(|key| key != "#cloud.d" && nearest(key, ["#cloud.d"]).is_some())
        }) {
            found.error(
                Code::UnknownKey,
                &key.at,
                "this field selects no module",
                "did you mean \"#cloud.d\"?",
            );
        }
        // The name becomes a file name under --all-servers.
        if name.is_empty()
            || name.starts_with('.')
            || name.contains(|c: char| c == '/' || c.is_control())
        {
            let fix = "give it a `name` such as web-1";
            found.error(Code::BadName, &entry.at, "this server has no usable name", fix);
        } else if servers.insert(name, server).is_some() {
            found.error(
                Code::BadName,
                &entry.at,
                format!("another server is named `{name}` too"),
                "rename one",
            );
        }
    }
    servers
}
