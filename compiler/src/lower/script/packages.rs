//! apt's sources and packages, on a running host.

use super::{SYSTEM_FUNCTIONS, refuse};
use crate::lower::work::{Phase, Work};
use crate::model::apt::{Apt, Source};
use crate::model::files::{File, parse_path};
use crate::model::packages::Packages;
use crate::shell;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;

/// Only cloud-init knows the mirrors that these stand for.
const MIRROR_VARIABLES: [&str; 3] = ["$MIRROR", "$PRIMARY", "$SECURITY"];

pub fn add(
    packages: &Packages,
    apt: &Apt,
    at: &Location,
    work: &mut Work,
    found: &mut Diagnostics,
) {
    let Packages { list, at: _, update, upgrade, reboot_if_required } = packages;
    let Apt { sources, rewrites_sources_list } = apt;

    let mut commands = Vec::new();
    for source in sources {
        commands.extend(add_source(source, work, found));
    }
    if *update || *upgrade || !list.is_empty() {
        commands.push("packages update".to_owned());
    }
    if *upgrade {
        commands.push("packages upgrade".to_owned());
    }
    if !list.is_empty() {
        let mut words = vec!["packages", "install", "--"];
        for package in list {
            if package.is_snap {
                refuse("packages.snap", &package.at, found);
            }
            words.push(&package.name);
        }
        commands.push(shell::join(words));
    }
    work.commands(Phase::System, "packages", SYSTEM_FUNCTIONS, &commands, at);

    if let Some(at) = reboot_if_required {
        found.note(
            Code::Differs,
            at,
            "a script never reboots the host, even if an upgrade asks for that",
        );
    }
    if let Some(at) = rewrites_sources_list {
        found.note(Code::Differs, at, "a script leaves the host's own sources.list as it is");
    }
}

/// Adds the source's key as a file, and returns the command that writes its lines.
fn add_source(source: &Source, work: &mut Work, found: &mut Diagnostics) -> Option<String> {
    let Source { name, stem, lines, is_kept_elsewhere, key, key_id: _, at } = source;
    // Only `add-apt-repository` knows what a form such as `ppa:…` or `cloud-archive:…` stands for.
    let first_word = lines.split_whitespace().next().unwrap_or_default();
    if first_word.split_once(':').is_some_and(|(_, rest)| !rest.is_empty())
        || MIRROR_VARIABLES.iter().any(|variable| lines.contains(variable))
    {
        refuse(&format!("apt.sources.{name}"), at, found);
    }
    if *is_kept_elsewhere {
        let message = format!("a script keeps this source in /etc/apt/sources.list.d/{stem}.list");
        found.note(Code::Differs, at, message);
    }
    // As in cloud-init, a key that the source names is trusted for that source alone.
    let directory = if lines.contains("$KEY_FILE") { "keyrings" } else { "trusted.gpg.d" };
    let key_path = format!("/etc/apt/{directory}/{stem}.asc");
    if let Some(key) = key
        && let Some(path) = found.take(parse_path(&key_path, at))
    {
        work.files.push(File::plain(path, key.as_str(), Mode::PUBLIC, at));
    }
    if lines.is_empty() {
        return None;
    }
    Some(shell::join([
        "apt_source",
        &format!("{stem}.list"),
        &lines.replace("$KEY_FILE", &key_path),
    ]))
}
