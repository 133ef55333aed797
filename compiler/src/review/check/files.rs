//! Files that would be written, and then would not work.

use super::calls::calls;
use super::commands;
use crate::input::NOT_RUN;
use crate::node::{File, Node, users};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::text::UTF8_BOM;
use std::collections::{HashMap, HashSet};

/// Accounts that Debian-like and Red Hat-like images have from the start.
#[rustfmt::skip]
const IN_THE_IMAGE: &[&str] = &[
    "_apt", "adm", "audio", "backup", "bin", "daemon", "dialout", "disk", "kvm", "lp", "mail", "man", "netdev", "nobody",
    "nogroup", "operator", "root", "shadow", "sshd", "staff", "sudo", "sys", "syslog", "tty", "users", "utmp", "video", "wheel", "www-data",
];
const DEFAULT_USERS: &[&str] = &[
    "admin",
    "almalinux",
    "azureuser",
    "cloud-user",
    "debian",
    "ec2-user",
    "fedora",
    "rocky",
    "ubuntu",
];
/// Everything in these is started directly.
const RUN_PARTS: &[&str] = &[
    "/var/lib/cloud/scripts",
    "/etc/cron.hourly",
    "/etc/cron.daily",
    "/etc/cron.weekly",
    "/etc/cron.monthly",
    "/etc/update-motd.d",
];

/// cloud-init writes files before it makes users and installs packages, unless they are deferred.
pub fn check_deferral(node: &Node, found: &mut Diagnostics) {
    let users = users::declared(&node.settings);
    let homes: HashSet<String> =
        users.iter().filter(|user| user.name != "root").map(users::User::home).collect();
    let groups = node.settings.get("groups").map(users::groups).unwrap_or_default();
    let created: HashSet<&str> = users
        .iter()
        .map(|user| user.name.as_str())
        .chain(groups.iter().map(|group| group.name.as_str()))
        .collect();
    let early: Vec<String> = commands::entries(node, "bootcmd").map(|(text, _)| text).collect();
    let made_early: HashSet<&str> = early
        .iter()
        .filter(|text| text.contains("add"))
        .flat_map(|text| text.split([' ', '\n', '\'']))
        .collect();
    let is_absent = |name: &&str| {
        !IN_THE_IMAGE.contains(name) && !name.starts_with("systemd-") && !made_early.contains(name)
    };

    for file in node.files.iter().filter(|file| !file.defer) {
        let (path, fix) = (&file.path, "add `defer: true`");
        let home = path.parents().find(|parent| {
            homes.contains(*parent)
                || parent.rsplit_once('/').is_some_and(|(above, _)| above == "/home")
        });
        if let Some(name) =
            [file.owner.user.as_str(), file.owner.group.as_str()].into_iter().find(is_absent)
        {
            let when = if created.contains(name) {
                "is created only later"
            } else {
                "may come only later, from a package or as the default user"
            };
            found.finding(
                created.contains(name),
                Code::NeedsDefer,
                &file.at,
                format!("{path} belongs to `{name}`, which {when}"),
                fix,
            );
        } else if let Some(home) =
            home.filter(|home| home.rsplit('/').next().as_ref().is_some_and(is_absent))
        {
            let message =
                format!("{path} is written before its user exists, which leaves {home} to root");
            found.finding(homes.contains(home), Code::NeedsDefer, &file.at, message, fix);
        }
    }
}

/// A package may bring any account, so this is a guess from the packages' names.
pub fn check_owners(node: &Node, found: &mut Diagnostics) {
    let declared = users::declared(&node.settings);
    let packages =
        node.settings.get("packages").and_then(|list| list.as_list()).unwrap_or_default();
    let shell = commands::all_text(node);
    let mut judged: HashSet<&str> = HashSet::new();
    for file in node.files.iter().filter(|file| judged.insert(file.owner.user.as_str())) {
        let name = file.owner.user.as_str();
        let is_expected = IN_THE_IMAGE.contains(&name)
            || DEFAULT_USERS.contains(&name)
            || name.starts_with("systemd-")
            || pilotlight_source::diagnostic::nearest(
                name,
                declared.iter().map(|user| user.name.as_str()),
            )
            .is_some()
            || packages
                .iter()
                .any(|package| package.spelling().is_none_or(|package| package.contains(name)))
            || shell.lines().any(|line| line.contains(name) && line.contains("add"));
        if !is_expected {
            let message =
                format!("{} belongs to `{name}`, whom this config does not create", file.path);
            found.warning(
                Code::UnknownAccount,
                &file.at,
                message,
                "add it to `users`, unless the image or a package has it",
            );
        }
    }
}

pub fn check(node: &Node, found: &mut Diagnostics) {
    let shell = commands::all_text(node);
    let all_calls = calls(&shell);
    let adds_execute = |word: &&str| word.contains(['x', '7', '5']) && !word.contains('/');
    let chmods = all_calls
        .iter()
        .filter(|call| call.words.contains(&"chmod") && call.words.iter().any(adds_execute));
    let changed: HashSet<&str> = chmods
        .flat_map(|call| &call.words)
        .map(|word| word.trim_start_matches("./").trim_end_matches('/'))
        .collect();
    // A pattern, a variable or a search could be any file.
    let may_change_any = changed.iter().any(|word| word.contains(['*', '$']) || *word == "-exec");
    let interpreted: HashSet<&str> = all_calls
        .iter()
        .filter(|call| call.is_interpreted)
        .filter_map(|call| call.words.first().copied())
        .collect();
    let (by_shell, by_unit) = (started_by_commands(node), started_by_units(node));
    let last_modes: HashMap<&str, bool> =
        node.files.iter().map(|file| (file.path.as_str(), file.mode.is_executable())).collect();
    let last_ends: HashMap<&str, &File> =
        node.files.iter().map(|file| (file.path.as_str(), file)).collect();

    let is_known = |file: &&File| {
        file.download.is_none()
            && file.execution.generator.is_none()
            && !file.content.starts_with(NOT_RUN.as_bytes())
    };
    for file in node.files.iter().filter(is_known) {
        let (path, at) = (file.path.as_str(), &file.at);
        let is_table = path == "/etc/crontab"
            || ["/etc/cron.d", "/var/spool/cron"]
                .iter()
                .any(|directory| file.path.is_within(directory));
        let is_last = last_ends.get(path).is_some_and(|last| std::ptr::eq(*last, file));
        if is_table && is_last && file.content.last().is_some_and(|byte| *byte != b'\n') {
            found.error(
                Code::CronNewline,
                at,
                format!("{path} does not end in a newline"),
                "add one; in YAML, write the content as a `|` block",
            );
        }
        if file.append || file.execution.run {
            continue;
        }
        let is_execed = by_unit.contains(path)
            || RUN_PARTS.iter().any(|directory| file.path.is_within(directory));
        let is_started = is_execed || by_shell.contains(path);
        // To take the execute bit away is also how one of the image's own scripts is switched off.
        let may_be_off = is_execed && file.path.is_within("/etc") && !by_unit.contains(path);
        let (has_shebang, is_binary) = (file.content.starts_with(b"#!"), file.content.contains(&0));
        check_line_endings(&file.content, at, is_started, found);
        if is_started && !has_shebang && !is_binary && !file.content.is_empty() {
            let cause = if file.content.starts_with(UTF8_BOM) {
                "starts with a byte-order mark"
            } else {
                "has no `#!` line"
            };
            // A shell that starts such a file reads it itself.
            found.finding(
                is_execed && file.mode.is_executable(),
                Code::NoShebang,
                at,
                format!("{path} is run, and {cause}"),
                "make `#!/bin/sh` its very first line",
            );
        }
        let first_line = file.content.split(|byte| *byte == b'\n').next().unwrap_or_default();
        if has_shebang
            && first_line.split(|byte| *byte == b' ').filter(|word| !word.is_empty()).count() > 2
            && file.content.trim_ascii_end() == first_line.trim_ascii_end()
        {
            found.finding(
                is_started,
                Code::FoldedScript,
                at,
                format!("all of {path} stands on its `#!` line"),
                "start the content with `|`, not `>`",
            );
        }
        let is_a_program = has_shebang
            && (path.contains("/bin/") || path.contains("/sbin/"))
            && !interpreted.contains(path);
        let is_mended = may_change_any
            || changed.contains(path)
            || changed.contains(file.path.name())
            || file.path.parents().any(|parent| changed.contains(parent));
        if (is_started || is_a_program)
            && last_modes.get(path) == Some(&false)
            && !is_mended
            && !file.content.is_empty()
        {
            found.finding(
                is_started && !may_be_off,
                Code::NotExecutable,
                at,
                format!("{path} is a program, and mode {} lets nobody run it", file.mode),
                "use `permissions: '0755'`",
            );
        }
    }
}

pub fn check_line_endings(
    content: &[u8],
    at: &Location,
    is_started: bool,
    found: &mut Diagnostics,
) {
    let first_line = content.split(|byte| *byte == b'\n').next().unwrap_or_default();
    if first_line.starts_with(b"#!") && first_line.ends_with(b"\r") {
        found.finding(
            is_started,
            Code::ScriptLineEndings,
            at,
            "this script has CRLF line endings",
            "save it with LF endings",
        );
    }
}

fn started_by_commands(node: &Node) -> HashSet<String> {
    let (mut started, mut directory) = (HashSet::new(), String::new());
    for (text, _) in commands::entries(node, "runcmd") {
        for call in calls(&text).iter().filter(|call| !call.is_interpreted) {
            match call.words.as_slice() {
                ["cd", path, ..] => path.trim_end_matches('/').clone_into(&mut directory),
                [program, ..] => drop(
                    started.insert(
                        program
                            .strip_prefix("./")
                            .map_or((*program).to_owned(), |name| format!("{directory}/{name}")),
                    ),
                ),
                [] => {}
            }
        }
    }
    started
}

fn started_by_units(node: &Node) -> HashSet<&str> {
    let units = node.files.iter().filter(|file| file.path.as_str().contains("/systemd/"));
    let lines = units.filter_map(|file| str::from_utf8(&file.content).ok()).flat_map(str::lines);
    let commands = lines.filter_map(|line| line.trim_start().strip_prefix("Exec")?.split_once('='));
    commands
        .filter_map(|(_, command)| {
            command.trim_start_matches(['-', '+', '!', '@', ':', ' ']).split(' ').next()
        })
        .collect()
}
