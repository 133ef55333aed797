//! `ntp`, for the time client that the platform runs.

use super::{Lowering, keys};
use crate::node::fields;
use crate::request::Provider;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::Code;
use std::net::IpAddr;

/// Flatcar runs ntpd on AWS and GCE, chronyd on Azure, and timesyncd elsewhere. Without
/// `--provider`, each of the three gets its file.
pub fn lower(lowering: &mut Lowering<'_>) -> Option<()> {
    let value = lowering.get("ntp")?;
    let found = &mut *lowering.found;
    let map = fields::map(value, "ntp", found)?;
    let unconverted = ["config", "allow", "peers"];
    fields::only(
        map,
        "ntp",
        &[&["enabled", "servers", "pools", "ntp_client"], unconverted.as_slice()].concat(),
        found,
    );
    for (key, value) in unconverted.iter().filter_map(|key| Some((key, map.get(key)?))) {
        keys::refuse(
            &format!("ntp.{key}"),
            "Flatcar's time client depends on the platform",
            &value.at,
            found,
        );
    }
    let mut sources = Vec::new();
    for (key, directive) in [("servers", "server"), ("pools", "pool")] {
        for item in map.get(key).map(|items| fields::list(items, key, found)).unwrap_or_default() {
            match item
                .spelling()
                .filter(|name| name.parse::<IpAddr>().is_ok() || is_host_name(name))
            {
                Some(name) => sources.push((directive, name)),
                None => found.error(
                    Code::BadValue,
                    &item.at,
                    "this is no NTP server",
                    "give a host name or an IP address, with no port",
                ),
            }
        }
    }
    if let Some(client) = map.get("ntp_client").filter(|client| client.as_str() != Some("auto")) {
        let message =
            "the servers go to the client that Flatcar runs on the platform, which may be another";
        found.warning(Code::Differs, &client.at, message, "remove `ntp_client`");
    }
    if fields::flag(map, "enabled", found) == Some(false) || sources.is_empty() {
        found.note(Code::AlreadyTrue, &value.at, "Flatcar keeps time from its default servers");
        return None;
    }

    let names: Vec<&str> = sources.iter().map(|(_, name)| *name).collect();
    let lines: String =
        sources.iter().map(|(directive, name)| format!("{directive} {name} iburst\n")).collect();
    let provider = lowering.request.provider;
    let mut add = |runs_it: bool, path: &str, content: String| {
        if runs_it || provider.is_none() {
            lowering.file(path, content, Mode::PUBLIC, &value.at);
        }
    };
    let runs_ntpd = matches!(provider, Some(Provider::Aws | Provider::Gce));
    let runs_chronyd = provider == Some(Provider::Azure);
    add(
        !runs_ntpd && !runs_chronyd,
        "/etc/systemd/timesyncd.conf.d/60-butane-init.conf",
        format!("[Time]\nNTP=\nNTP={}\n", names.join(" ")),
    );
    let restrictions = "restrict default nomodify nopeer noquery notrap limited kod\nrestrict source nomodify noquery notrap\nrestrict 127.0.0.1\nrestrict ::1\n";
    add(runs_ntpd, "/etc/ntp.conf", format!("{lines}{restrictions}"));
    add(runs_chronyd, "/etc/chrony/sources.d/60-pilotlight.sources", lines);
    Some(())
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
