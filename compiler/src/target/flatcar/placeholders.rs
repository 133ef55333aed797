//! Values that only the booted node knows. They travel as tokens, which the first step replaces in
//! every file that holds one.

use super::files::UNIT_DIRECTORY;
use super::{Lowering, Phase};
use crate::node::Node;
use crate::node::template::{self, Placeholder, TOKEN_START, Template};
use crate::shell::{self, without_comments};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Value, Yaml};
use std::borrow::Cow;

/// The keys whose values end up in files, where they can be filled in.
const FILLABLE: &[&str] = &["bootcmd", "coreos", "final_message", "fqdn", "hostname", "runcmd"];

pub fn has_token(text: &[u8]) -> bool {
    std::str::from_utf8(text).is_ok_and(|text| text.contains(TOKEN_START))
}

fn visit_texts(yaml: &Yaml, visit: &mut dyn FnMut(&str, &Location)) {
    match &yaml.value {
        Value::Text(text) => visit(text, &yaml.at),
        Value::List(items) => items.iter().for_each(|item| visit_texts(item, visit)),
        Value::Map(map) => map
            .iter()
            .flat_map(|(key, value)| [key, value])
            .for_each(|inner| visit_texts(inner, visit)),
        _ => {}
    }
}

fn rewrite_texts(yaml: &mut Yaml, rewrite: &dyn Fn(&str) -> String) {
    match &mut yaml.value {
        Value::Text(text) => *text = rewrite(text),
        Value::List(items) => items.iter_mut().for_each(|item| rewrite_texts(item, rewrite)),
        Value::Map(map) => map.values_mut().for_each(|value| rewrite_texts(value, rewrite)),
        _ => {}
    }
}

/// Turns `$private_ipv4` and its kin into tokens. In a file without a `coreos` key, a name that is
/// also written without its `$` is taken for the author's own shell variable.
pub fn mark_coreos_variables<'a>(node: &'a Node, found: &mut Diagnostics) -> Cow<'a, Node> {
    let mut uses: Vec<(&Placeholder, Location)> = Vec::new();
    let mut own: Vec<&str> = Vec::new();
    let mut survey = |text: &str, at: &Location| {
        for placeholder in template::COREOS.iter().filter(|_| text.contains("_ipv")) {
            let variable = format!("${}", placeholder.name);
            let marked = |text: &str| text.matches(&variable).count();
            if marked(text) > 0 {
                uses.push((placeholder, at.clone()));
            }
            let is_bare = |line: &str| {
                !line.trim_start().starts_with('#')
                    && line.matches(placeholder.name).count() > marked(line)
            };
            if text.lines().any(is_bare) && node.settings.entry("coreos").is_none() {
                own.push(placeholder.name);
            }
        }
    };
    node.settings.iter().for_each(|(_, value)| visit_texts(value, &mut survey));
    for file in node.files.iter().filter(|file| file.inline) {
        survey(&String::from_utf8_lossy(&file.content), &file.at);
    }
    for (placeholder, at) in uses.extract_if(.., |(placeholder, _)| own.contains(&placeholder.name))
    {
        let name = placeholder.name;
        let message =
            format!("${name} is left as it is, since the config has a `{name}` of its own");
        found.note(Code::Template, &at, message);
    }
    if uses.is_empty() {
        return Cow::Borrowed(node);
    }

    let mut used: Vec<&Placeholder> = Vec::new();
    for (placeholder, at) in uses {
        if !used.contains(&placeholder) {
            found.note(
                Code::Template,
                &at,
                format!("${} is filled in at boot, as coreos-cloudinit would", placeholder.name),
            );
            used.push(placeholder);
        }
    }
    let rewrite = |text: &str| {
        used.iter().fold(text.to_owned(), |text, placeholder| {
            let variable = format!("${}", placeholder.name);
            let parts = text
                .split(&format!("\\{variable}"))
                .map(|part| part.replace(&variable, &placeholder.token()))
                .collect::<Vec<_>>();
            parts.join(&variable)
        })
    };
    let mut node = node.clone();
    node.settings.values_mut().for_each(|value| rewrite_texts(value, &rewrite));
    for file in node.files.iter_mut().filter(|file| file.inline) {
        if let Ok(text) = std::str::from_utf8(&file.content) {
            file.content = rewrite(text).into_bytes();
        }
    }
    if let Template::Rendered(placeholders) = &mut node.template {
        placeholders.extend(used);
    }
    Cow::Owned(node)
}

/// Whether the input has placeholders at all. If not, a token in it is just text.
pub fn in_use(node: &Node) -> bool {
    matches!(&node.template, Template::Rendered(placeholders) if !placeholders.is_empty())
}

fn refuse_unfillable(lowering: &mut Lowering<'_>) {
    let mut refuse = |text: &str, at: &Location| {
        if text.contains(TOKEN_START) {
            let message = "this is needed before the node boots, so it cannot be filled in there";
            lowering.found.error(
                Code::Template,
                at,
                message,
                "write the value out, or pass --instance-data",
            );
        }
    };
    let unfillable = lowering
        .node
        .settings
        .iter()
        .filter(|(key, _)| !FILLABLE.contains(&key.spelling().unwrap_or_default()));
    unfillable.for_each(|(_, value)| visit_texts(value, &mut refuse));
    lowering.node.files.iter().for_each(|file| refuse(file.path.as_str(), &file.at));
    lowering.config.units.iter().for_each(|unit| refuse(&unit.name, &unit.at));
}

pub fn add_fill_step(lowering: &mut Lowering<'_>) {
    let mut texts: Vec<(String, &str)> = Vec::new();
    let authors = lowering.config.files.iter().filter(|_| in_use(lowering.node));
    for file in authors.chain(&lowering.work.files).filter(|file| has_token(&file.content)) {
        texts.push((file.path.to_string(), std::str::from_utf8(&file.content).unwrap_or_default()));
    }
    texts.extend(lowering.runtime.iter().filter(|_| in_use(lowering.node)).filter_map(|file| {
        Some((file.path.to_string(), std::str::from_utf8(&file.content).ok()?))
    }));
    texts.extend(lowering.config.units.iter().flat_map(|unit| unit.files(UNIT_DIRECTORY)));

    let mut lines = String::new();
    for placeholder in template::JINJA.iter().chain(&template::COREOS) {
        let token = placeholder.token();
        let paths: Vec<&str> = texts
            .iter()
            .filter(|(_, text)| text.contains(&token))
            .map(|(path, _)| path.as_str())
            .collect();
        if !paths.is_empty() {
            lines += &format!("fill {token} {} {}\n", placeholder.fact, shell::join(paths));
        }
    }
    let fills_within = |part: &str| {
        texts.iter().any(|(path, text)| path.contains(part) && text.contains(TOKEN_START))
    };
    for (part, reload) in [
        ("/systemd/system/", "systemctl daemon-reload\n"),
        ("/systemd/network/", "networkctl reload\n"),
    ] {
        lines.extend(fills_within(part).then_some(reload));
    }
    if in_use(lowering.node) {
        refuse_unfillable(lowering);
    }
    if !lines.is_empty() {
        let body = format!(
            "# shellcheck disable=SC2317\n{}{lines}",
            without_comments(include_str!("shell/fill.sh"))
        );
        let step = lowering.work.script(Phase::Fill, "placeholders", &body, &lowering.node.at);
        // Files in /run come back at each boot, and nothing may run with a token in it.
        (step.every_boot, step.required) = (true, true);
    }
}
