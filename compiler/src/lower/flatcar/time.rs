//! The time zone, and `ntp` for the time client that the platform runs.

use super::Lowering;
use super::config::Link;
use crate::model::time::{Ntp, Time};
use crate::request::Provider;
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_source::diagnostic::Code;

const NTPD_RESTRICTIONS: &str = "restrict default nomodify nopeer noquery notrap limited kod
restrict source nomodify noquery notrap
restrict 127.0.0.1
restrict ::1
";

#[derive(PartialEq, Eq)]
enum Client {
    Timesyncd,
    Ntpd,
    Chronyd,
}

pub fn lower_zone(time: &Time, lowering: &mut Lowering<'_>) {
    if let Some(zone) = &time.zone {
        let target = format!("../usr/share/zoneinfo/{}", zone.value);
        lowering.config.links.push(Link {
            path: NodePath::fixed("/etc/localtime"),
            target,
            at: zone.at.clone(),
        });
    }
}

/// Without `--provider`, each of the three clients gets its file.
pub fn lower_ntp(time: &Time, lowering: &mut Lowering<'_>) {
    let Some(Ntp { is_enabled, servers, pools, client, at }) = &time.ntp else { return };
    if let Some(client) = client {
        let message =
            "the servers go to the client that Flatcar runs on the platform, which may be another";
        lowering.found.warning(Code::Differs, client, message, "remove `ntp_client`");
    }
    if !is_enabled || (servers.is_empty() && pools.is_empty()) {
        return lowering.found.note(
            Code::AlreadyTrue,
            at,
            "Flatcar keeps time from its default servers",
        );
    }

    let mut lines = String::new();
    for (directive, names) in [("server", servers), ("pool", pools)] {
        for name in names {
            lines += &format!("{directive} {name} iburst\n");
        }
    }
    let running = lowering.request.provider.map(client_on);
    let may_run = |client: Client| running.as_ref().is_none_or(|running| *running == client);
    if may_run(Client::Timesyncd) {
        let content =
            format!("[Time]\nNTP=\nNTP={}\n", [servers.as_slice(), pools].concat().join(" "));
        lowering.file(
            "/etc/systemd/timesyncd.conf.d/60-butane-init.conf",
            content,
            Mode::PUBLIC,
            at,
        );
    }
    if may_run(Client::Ntpd) {
        lowering.file("/etc/ntp.conf", format!("{lines}{NTPD_RESTRICTIONS}"), Mode::PUBLIC, at);
    }
    if may_run(Client::Chronyd) {
        lowering.file("/etc/chrony/sources.d/60-pilotlight.sources", lines, Mode::PUBLIC, at);
    }
}

fn client_on(provider: Provider) -> Client {
    match provider {
        Provider::Aws | Provider::Gce => Client::Ntpd,
        Provider::Azure => Client::Chronyd,
        Provider::Hetzner | Provider::Openstack | Provider::Digitalocean => Client::Timesyncd,
    }
}
