//! Values that only the booted node knows. They travel as tokens, which the first step replaces in
//! every file that holds one.

use super::Lowering;
use super::config::UNIT_DIRECTORY;
use crate::image::afterburn::{self, Attribute};
use crate::lower::work::Phase;
use crate::model::template::{self, Fact, TOKEN_START, refuse_token};
use crate::request::Provider;
use crate::shell::{self, without_comments};
use pilotlight_source::diagnostic::Code;

struct Fillable<'a> {
    path: String,
    text: &'a str,
}

pub fn add_fill_step(lowering: &mut Lowering<'_>) {
    if lowering.has_placeholders {
        for file in lowering.authors_files {
            refuse_token(file.path.as_str(), &file.at, lowering.found);
        }
        for unit in &lowering.config.units {
            refuse_token(&unit.name, &unit.at, lowering.found);
        }
    }
    refuse_unknown_id(lowering);
    let lines = fill_commands(&with_tokens(lowering));
    if lines.is_empty() {
        return;
    }
    let functions = without_comments(include_str!("shell/fill.sh"));
    let body = format!("# shellcheck disable=SC2086,SC2317\n{functions}{lines}");
    let step = lowering.work.script(Phase::Fill, "placeholders", &body, lowering.at);
    // Files in /run come back at each boot, and nothing may run with a token in it.
    step.every_boot = true;
    step.required = true;
}

/// Our own files and units may have a token in any case; the author's only in a template.
fn with_tokens<'a>(lowering: &'a Lowering<'_>) -> Vec<Fillable<'a>> {
    let files = if lowering.has_placeholders {
        vec![&lowering.config.files, &lowering.work.files, &lowering.runtime]
    } else {
        vec![&lowering.work.files]
    };
    let mut texts = Vec::new();
    for file in files.into_iter().flatten() {
        if let Ok(text) = std::str::from_utf8(&file.content) {
            texts.push(Fillable { path: file.path.to_string(), text });
        }
    }
    for file in lowering.config.units.iter().flat_map(|unit| unit.files(UNIT_DIRECTORY)) {
        texts.push(Fillable { path: file.path, text: file.contents });
    }
    texts.retain(|file| file.text.contains(TOKEN_START));
    texts
}

/// The step would fail on the node, and nothing would run after it.
fn refuse_unknown_id(lowering: &mut Lowering<'_>) {
    let Some(provider) = lowering.request.provider else { return };
    let prefix = match provider {
        Provider::Aws => "EC2",
        Provider::Azure => "AZURE",
        Provider::Digitalocean => "DIGITALOCEAN",
        Provider::Gce => "GCE",
        Provider::Hetzner => "HETZNER",
        Provider::Openstack => "OPENSTACK",
    };
    if afterburn::gives(prefix, Attribute::InstanceId) {
        return;
    }
    for placeholder in template::JINJA.iter().filter(|known| known.fact == Fact::InstanceId) {
        let token = placeholder.token();
        let user = with_tokens(lowering).into_iter().find(|file| file.text.contains(&token));
        if let Some(path) = user.map(|file| file.path) {
            let at = lowering.authors_file(&path).map_or(lowering.at, |file| &file.at).clone();
            let message = format!(
                "Flatcar learns no instance id on {}, so `{}` cannot be filled in",
                provider.name(),
                placeholder.name
            );
            let fix = "use the host name, or read /etc/machine-id in a command";
            lowering.found.error(Code::Template, &at, message, fix);
        }
    }
}

/// Where the node finds a fact.
struct Source {
    /// In `fill.sh`.
    function: &'static str,
    attribute: Attribute,
}

fn source(fact: Fact) -> Source {
    let source = |function, attribute| Source { function, attribute };
    match fact {
        Fact::FullHostname => source("full_hostname", Attribute::Hostname),
        Fact::ShortHostname => source("short_hostname", Attribute::Hostname),
        Fact::InstanceId => source("instance_id", Attribute::InstanceId),
        Fact::AnyId => source("any_id", Attribute::InstanceId),
        Fact::PrivateIpv4 => source("private_ipv4", Attribute::PrivateIpv4),
        Fact::PublicIpv4 => source("public_ipv4", Attribute::PublicIpv4),
        Fact::PrivateIpv6 => source("private_ipv6", Attribute::PrivateIpv6),
        Fact::PublicIpv6 => source("public_ipv6", Attribute::PublicIpv6),
    }
}

fn fill_commands(files: &[Fillable<'_>]) -> String {
    let mut lines = String::new();
    for placeholder in
        template::JINJA.iter().chain(&template::COREOS).chain([&template::INSTANCE_ID])
    {
        let token = placeholder.token();
        let paths: Vec<&str> = files
            .iter()
            .filter(|file| file.text.contains(&token))
            .map(|file| file.path.as_str())
            .collect();
        if !paths.is_empty() {
            let Source { function, attribute } = source(placeholder.fact);
            let variables = afterburn::variables(attribute).join(" ");
            lines += &format!("fill {token} {function} '{variables}' {}\n", shell::join(paths));
        }
    }
    if files.iter().any(|file| file.path.contains("/systemd/system/")) {
        lines += "systemctl daemon-reload\n";
    }
    if files.iter().any(|file| file.path.contains("/systemd/network/")) {
        lines += "networkctl reload\n";
    }
    lines
}
