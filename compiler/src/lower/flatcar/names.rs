//! The host name, `/etc/hosts` and DNS.

use super::Lowering;
use crate::lower::work::Phase;
use crate::model::names::{HostName, HostsFile, Names};
use crate::model::template::has_token;
use crate::request::Provider;
use crate::shell;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::location::{Located, Location};

pub fn lower_host(names: &Names, lowering: &mut Lowering<'_>) {
    if let Some(host) = &names.host {
        set_host_name(host, lowering);
    }
    if let Some(hosts_file) = &names.hosts_file {
        manage_hosts_file(hosts_file, names.host.as_ref(), lowering);
    }
}

fn set_host_name(host: &HostName, lowering: &mut Lowering<'_>) {
    let HostName { name, is_shortened, is_preserved, is_written_to_file, at, full_name: _ } = host;
    if *is_preserved {
        lowering.found.note(Code::Ignored, at, "`preserve_hostname` leaves the host name as it is");
    } else if *is_written_to_file && !has_token(name.as_bytes()) {
        lowering.file("/etc/hostname", format!("{name}\n"), Mode::PUBLIC, at);
    } else {
        let which = if *is_written_to_file { "--static --transient" } else { "--transient" };
        let word = if *is_shortened { "${name%%.*}" } else { "$name" };
        let body = format!("name={name}\nhostnamectl {which} set-hostname \"{word}\"\n");
        lowering.work.script(Phase::System, "hostname", &body, at).every_boot = !is_written_to_file;
    }
}

fn manage_hosts_file(
    hosts_file: &Located<HostsFile>,
    host: Option<&HostName>,
    lowering: &mut Lowering<'_>,
) {
    let mut words = match hosts_file.value {
        HostsFile::Edited => vec!["hosts", "edit"],
        HostsFile::Rewritten => vec!["hosts", "regenerate"],
    };
    words.extend(host.map(|host| host.full_name.as_str()));
    if hosts_file.value == HostsFile::Rewritten
        && let Some(at) = lowering.authors_file("/etc/hosts").map(|file| file.at.clone())
    {
        let message = "`manage_etc_hosts: true` would erase this at each boot";
        lowering.found.error(Code::PathConflict, &at, message, "use `manage_etc_hosts: localhost`");
    }
    if lowering.request.provider.is_some() {
        warn_of_hosts_on_gce(&hosts_file.at, lowering);
    }
    let (functions, commands) = (include_str!("shell/hosts.sh"), [shell::join(words)]);
    if let Some(step) = lowering.work.commands(
        Phase::System,
        "manage_etc_hosts",
        functions,
        &commands,
        &hosts_file.at,
    ) {
        step.every_boot = true;
    }
}

pub fn lower_dns(names: &Names, lowering: &mut Lowering<'_>) {
    let mut servers: Vec<String> = names.nameservers.iter().map(ToString::to_string).collect();
    let mut domains = Vec::new();
    if let Some(resolver) = &names.resolver {
        servers.extend(resolver.nameservers.iter().cloned());
        domains.extend(resolver.domains.iter().map(String::as_str));
    }
    let mut content = "[Resolve]\n".to_owned();
    if !servers.is_empty() {
        content += &format!("DNS=\nDNS={}\n", servers.join(" "));
        // This sends every query there, and not to the servers that DHCP names.
        domains.push("~.");
    }
    if !domains.is_empty() {
        content += &format!("Domains={}\n", domains.join(" "));
        lowering.file(
            "/etc/systemd/resolved.conf.d/60-pilotlight.conf",
            content,
            Mode::PUBLIC,
            lowering.at,
        );
    }
}

pub fn warn_of_hosts_on_gce(at: &Location, lowering: &mut Lowering<'_>) {
    let message = "on GCE, Flatcar replaces /etc/hosts at each boot";
    match lowering.request.provider {
        Some(Provider::Gce) => {
            let fix = "add the lines from a unit that runs after oem-gce.service";
            lowering.found.warning(Code::Differs, at, message, fix);
        }
        Some(_) => {}
        None => lowering.found.note(Code::Differs, at, message),
    }
}
