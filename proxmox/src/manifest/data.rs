//! `cloud-init-data`, and its refs into the SOPS file.

use super::section::Section;
use super::{References, devices};
use crate::desired::{Password, Setting, Vm};
use crate::secrets::{self, SecretKind};
use crate::wire::{self, sshkeys};
use ipnet::IpNet;
use pilotlight_protocol::prefix;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::location::Location;
use pilotlight_source::ssh_key::{NotAKey, SshKey};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub fn read(data: &Section<'_>, vm: &mut Vm, references: &References<'_>) {
    vm.own("ciuser", data.checked("ci-user", wire::is_user_name, "ops").map(Setting::Text));
    let servers = data.words("nameservers", |text| text.parse::<IpAddr>().is_ok(), "192.0.2.53");
    vm.own("nameserver", Setting::words(servers, " "));
    let is_domain = |text: &str| wire::is_dns_name(text.strip_suffix('.').unwrap_or(text));
    vm.own(
        "searchdomain",
        Setting::words(data.words("search-domains", is_domain, "example.test"), " "),
    );
    for entry in &data.children("ipconfigs") {
        ipconfig(entry, vm);
    }
    keys(data, vm, references);

    let field = "ci-password-ref";
    let password = data.text(field).and_then(|name| {
        resolve(data, field, (name, data.at(field)), SecretKind::Passwords, references)
    });
    let password = password.map(|text| text.trim_end_matches(['\r', '\n']));
    if password.is_some_and(|text| text.contains(char::is_control)) {
        data.refuse(
            field,
            "names a password with a line break or control character",
            "store it on one line",
        );
    }
    vm.password = password.map(|text| Password(text.to_owned()));
    for plain in ["ci-password", "cipassword", "password"] {
        if data.get(plain).is_some() {
            data.refuse(
                plain,
                "would be a password in plain text",
                "move it to the SOPS file, and use `ci-password-ref`",
            );
        }
    }
}

pub fn is_public_key(line: &str) -> bool {
    matches!(SshKey::parse(line), Ok(_) | Err(NotAKey::Certificate))
}

fn keys(data: &Section<'_>, vm: &mut Vm, references: &References<'_>) {
    let (inline, refs) = (data.texts("ssh-keys"), data.texts("ssh-key-refs"));
    if !inline.is_empty() && !refs.is_empty() {
        data.refuse("ssh-key-refs", "cannot stand beside `ssh-keys`", "keep one of the two");
    }
    vm.keeps_live_keys = inline.iter().any(|(line, _)| *line == "*");
    if vm.keeps_live_keys && inline.len() > 1 {
        data.refuse(
            "ssh-keys",
            "mixes `\"*\"` with keys",
            "keep `\"*\"` alone to leave the live keys, or list them all",
        );
    }
    let fix = "give a public key whole and on one line";
    let mut keys: Vec<String> = Vec::new();
    for (line, at) in inline.into_iter().filter(|(line, _)| *line != "*") {
        if !is_public_key(line) {
            data.refuse_as(
                Code::BadSshKey,
                at,
                "ssh-keys",
                "has an entry that is no SSH public key",
                fix,
            );
        }
        keys.push(line.to_owned());
    }
    for (name, at) in refs {
        let Some(text) = resolve(data, "ssh-key-refs", (name, at), SecretKind::SshKeys, references)
        else {
            continue;
        };
        let lines = sshkeys::lines(text);
        if lines.is_empty() || !lines.iter().all(|line| is_public_key(line)) {
            data.refuse_as(
                Code::BadRef,
                at,
                "ssh-key-refs",
                &format!("names {name}, which is no SSH public key"),
                fix,
            );
        }
        keys.extend(lines);
    }
    vm.own("sshkeys", (!keys.is_empty()).then_some(Setting::Keys(keys)));
}

fn resolve<'a>(
    data: &Section<'_>,
    field: &str,
    (reference, at): (&str, &Location),
    kind: SecretKind,
    references: &References<'a>,
) -> Option<&'a str> {
    let prefix = kind.prefix();
    let name = reference.strip_prefix(&prefix).filter(|name| secrets::is_name(name));
    let (problem, fix) = match (name, references.secrets) {
        (None, _) => {
            // What does not even look like a ref may be the secret itself.
            let is_path = ["cloud-init.", "secrets.", "passwords."]
                .iter()
                .any(|start| reference.starts_with(start))
                || kind == SecretKind::SshKeys;
            let shown = if is_path && !reference.contains(' ') {
                format!("{reference:.120}")
            } else {
                "something".to_owned()
            };
            (
                format!("names {shown}, which is malformed"),
                format!("write {prefix}NAME, with a NAME of up to 64 of a-z, 0-9 and `-`"),
            )
        }
        (Some(_), None) => (
            format!("names {reference}, and there is no secrets file"),
            "pass --secrets".to_owned(),
        ),
        (Some(name), Some(secrets)) => match secrets.get(kind, name) {
            Some(text) if !text.trim().is_empty() => return Some(text),
            Some(_) => (
                format!("names {reference}, which is empty"),
                "give it a value with sops".to_owned(),
            ),
            None => (
                format!("names {reference}, which the secrets file lacks"),
                "add it with sops, or correct the name".to_owned(),
            ),
        },
    };
    data.refuse_as(Code::BadRef, at, field, &problem, fix);
    None
}

fn ipconfig(entry: &Section<'_>, vm: &mut Vm) {
    let is_v4 = |text: &str| text == "dhcp" || matches!(cidr(text), Some(IpNet::V4(_)));
    let is_v6 =
        |text: &str| matches!(text, "dhcp" | "auto") || matches!(cidr(text), Some(IpNet::V6(_)));
    let families = [
        (
            ("ip", entry.checked("ip", is_v4, "192.0.2.20/24 or dhcp; IPv6 goes in `ip6`")),
            (
                "gw",
                "gateway",
                entry.checked("gateway", |text| text.parse::<Ipv4Addr>().is_ok(), "192.0.2.1"),
            ),
        ),
        (
            ("ip6", entry.checked("ip6", is_v6, "2001:db8::20/64, dhcp or auto")),
            (
                "gw6",
                "gateway6",
                entry.checked("gateway6", |text| text.parse::<Ipv6Addr>().is_ok(), "2001:db8::1"),
            ),
        ),
    ];
    let mut parts: Vec<String> = Vec::new();
    for ((key, address), (gateway_key, field, gateway)) in families {
        let is_malformed = address.is_none() && entry.get(key).is_some();
        if gateway.is_some()
            && !is_malformed
            && !address.as_ref().is_some_and(|address| address.contains('/'))
        {
            entry.refuse(
                field,
                &format!("needs a fixed `{key}`"),
                "give the address, or remove the gateway",
            );
        }
        parts.extend(address.map(|address| format!("{key}={address}")));
        parts.extend(gateway.map(|gateway| format!("{gateway_key}={gateway}")));
    }
    if entry.get("ip6").is_none() {
        entry.require(&["ip"]);
    }
    let index = entry.number("nic", 0..=31).unwrap_or(0);
    devices::claim(entry, &format!("ipconfig{index}"), Setting::Whole(parts.join(",")), vm);
}

/// The length has to be there, and in its shortest form: not `/024`.
fn cidr(text: &str) -> Option<IpNet> {
    prefix::parse(text).filter(|parsed| text.ends_with(&format!("/{}", parsed.prefix_len())))
}
