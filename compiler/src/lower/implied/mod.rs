//! The checks that a config implies, which the agent makes with nothing more to write.

mod files;
mod units;

use crate::model::device::Source;
use crate::model::mounts::Entry;
use crate::model::source;
use crate::model::template::is_placeholder;
use crate::model::user::User;
use crate::model::{File, Node, Platform};
use crate::request::Request;
use pilotlight_protocol::check::{
    self, DEFAULT_USER, IMPLIED_PATH, Implied, SSHD, SUDOERS, Sourced,
};
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_protocol::versioned::Versioned;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::{Located, Location};
use pilotlight_source::ssh_key::SshKey;

/// How much of a key's end is compared.
const KEY_CHARACTERS: usize = 24;

pub fn file(node: &Node, request: &Request, found: &mut Diagnostics) -> File {
    let platform = request.target.platform();
    let mut implied = Implied {
        version: Implied::VERSION,
        revision: request.revision.clone().map(|revision| revision.0),
        fqdn: fqdn(node),
        units: units::of(node),
        settings_files: settings_files(node, platform),
        powers_off: node.power.as_ref().is_some_and(|power| power.mode != "reboot"),
        ..Implied::default()
    };
    implied.may_reboot = !implied.units.is_empty() && units::may_reboot(node);
    // A script makes each of these in a step, which fails by itself.
    if platform != Platform::Script {
        files::add(node, platform, &mut implied);
        add_users(node, &mut implied);
        add_mounts(node, &mut implied.mounts);
    }
    if platform == Platform::CloudInit {
        add_packages(node, &mut implied.packages);
    }
    for name in &node.own.ignore {
        ignore(name, &mut implied, found);
    }
    let json = serde_json::to_string(&implied).unwrap_or_default() + "\n";
    File::plain(NodePath::fixed(IMPLIED_PATH), json, Mode::PRIVATE, &node.at)
}

/// Most images drop the domain from the host name, and the gate has to tell `db.prod` from `db.test`.
fn fqdn(node: &Node) -> Option<String> {
    let name = &node.names.host.as_ref()?.full_name;
    (name.contains('.') && !is_placeholder(name)).then(|| name.trim_end_matches('.').to_owned())
}

/// A name that is only filled in later cannot be looked for.
fn add_name(names: &mut Sourced, name: &str, at: &Location) {
    if !is_placeholder(name) {
        names.entry(name.to_owned()).or_insert_with(|| source::of(at));
    }
}

fn add_users(node: &Node, implied: &mut Implied) {
    let mut add_user = |name: &str, at: &Location, keys: Vec<&str>| {
        let keys: Vec<String> = keys.into_iter().filter_map(end_of_key).collect();
        if !is_placeholder(name) && (name != DEFAULT_USER || !keys.is_empty()) {
            let new = || check::User { source: source::of(at), keys: Vec::new() };
            implied.users.entry(name.to_owned()).or_insert_with(new).keys.extend(keys);
        }
    };
    for User { name, at, ssh_keys, .. } in node.users.declared() {
        add_user(name, at, ssh_keys.iter().map(|key| key.value.as_str()).collect());
    }
    if node.users.keeps_default() {
        let ssh = &node.ssh;
        let mut keys: Vec<&str> =
            ssh.authorized_keys.iter().map(|key| key.value.as_str()).collect();
        keys.extend(
            ssh.root_keys.iter().filter(|key| !key.has_options).map(|key| key.line.as_str()),
        );
        add_user(DEFAULT_USER, ssh.authorized_keys.first().map_or(&node.at, |key| &key.at), keys);
    }
}

fn end_of_key(line: &str) -> Option<String> {
    let key = SshKey::parse(line).ok()?;
    let material = key.line.split_whitespace().find(|word| word.starts_with("AAAA"))?;
    material.get(material.len().saturating_sub(KEY_CHARACTERS)..).map(str::to_owned)
}

fn add_mounts(node: &Node, mounts: &mut Sourced) {
    for entry in node.mounts.iter().flat_map(|mounts| &mounts.value) {
        // A cloud's disk such as `ephemeral0` is there on some sizes of machine, and not on others.
        if let Entry::Mount(mount) = entry
            && !matches!(mount.source, Source::CloudName)
            && mount.point.starts_with('/')
            && mount.filesystem != "swap"
            && !mount.options.split(',').any(|option| option == "noauto")
        {
            add_name(mounts, &mount.unescaped_point(), &mount.at);
        }
    }
}

fn add_packages(node: &Node, packages: &mut Sourced) {
    for package in &node.packages.list {
        let name = package.name.split(['=', '/', ':']).next().unwrap_or_default();
        // apt and dnf also take patterns, groups, files, URLs, and `name-` for a removal.
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
            && !["-", ".deb", ".rpm"].iter().any(|ending| package.name.ends_with(ending));
        if is_plain {
            add_name(packages, name, &package.at);
        }
    }
}

/// So that the agent can name the line behind the file that a validator complains of.
fn settings_files(node: &Node, platform: Platform) -> Sourced {
    let mut files = Sourced::new();
    for File { path, at, .. } in &node.files {
        if ["/etc/ssh/sshd_config", "/etc/sudoers"]
            .iter()
            .any(|start| path.as_str().starts_with(start))
        {
            add_name(&mut files, path.as_str(), at);
        }
    }
    for user in node
        .users
        .declared()
        .filter(|user| user.sudo.as_ref().is_some_and(|rules| !rules.is_empty()))
    {
        let name = if platform == Platform::CloudInit { "90-cloud-init-users" } else { &user.name };
        add_name(&mut files, &User::sudoers_path(name), &user.at);
    }
    files
}

/// `name` is a check's name as the Report has it, or only its subject.
fn ignore(name: &Located<String>, implied: &mut Implied, found: &mut Diagnostics) {
    let wanted = name.value.as_str();
    implied.ignored.push(wanted.to_owned());
    if [SSHD, SUDOERS].contains(&wanted) {
        return;
    }
    let mut has_matched = false;
    let mut keeps = |kind: &str, subject: &str| {
        let wanted = wanted.strip_prefix(kind).unwrap_or(wanted);
        let matches = wanted == subject
            || (kind == "unit " && units::pattern(wanted).as_deref() == Some(subject));
        has_matched |= matches;
        !matches
    };
    implied.users.retain(|name, _| keeps("user ", name));
    for (kind, names) in [
        ("file ", &mut implied.files),
        ("file ", &mut implied.empty_files),
        ("package ", &mut implied.packages),
        ("mount ", &mut implied.mounts),
        ("unit ", &mut implied.units),
    ] {
        names.retain(|name, _| keeps(kind, name));
    }
    if !has_matched {
        let fix = "name a unit, file, user, package or mount point of this config, or `sshd` or `sudoers`";
        found.warning(Code::Ignored, &name.at, "the config implies no check of this name", fix);
    }
}
