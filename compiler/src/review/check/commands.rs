//! Mistakes in `runcmd`, `bootcmd` and the scripts that they run.

use super::calls::{Call, calls};
use crate::node::{File, Node};
use crate::shell;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;
use std::collections::HashSet;

/// Each entry of `key` as shell text.
pub fn entries<'a>(
    node: &'a Node,
    key: &str,
) -> impl Iterator<Item = (String, &'a Location)> + use<'a> {
    let text = |entry: &Yaml| match entry.as_list() {
        Some(words) => Some(shell::join(words.iter().filter_map(Yaml::spelling))),
        None => entry.as_str().map(str::to_owned),
    };
    let entries = node.settings.get(key).and_then(Yaml::as_list).unwrap_or_default();
    entries.iter().filter_map(move |entry| Some((text(entry)?, &entry.at)))
}

/// All the shell that the config has, for questions such as "does anything run chmod?".
pub fn all_text(node: &Node) -> String {
    let scripts =
        node.files.iter().filter(|file| file.content.starts_with(b"#!") || file.execution.run);
    let scripts = scripts.map(|file| String::from_utf8_lossy(&file.content).into_owned());
    entries(node, "bootcmd")
        .chain(entries(node, "runcmd"))
        .map(|(text, _)| text)
        .chain(scripts)
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn check(node: &Node, is_cloud_init: bool, stops_by_itself: bool, found: &mut Diagnostics) {
    if !stops_by_itself {
        check_marker(node, found);
    }
    if !is_cloud_init {
        return;
    }
    let mut awaited: HashSet<String> = HashSet::new();
    for (text, at) in entries(node, "bootcmd").chain(entries(node, "runcmd")) {
        check_deadlock(&text, at, false, found);
        let in_front = calls(&text).into_iter().filter(|call| !call.is_in_background);
        awaited.extend(in_front.filter_map(|call| Some((*call.words.first()?).to_owned())));
    }
    let is_awaited = |file: &&File| {
        file.execution.run
            || file.execution.generator.is_some()
            || file.path.is_within("/var/lib/cloud/scripts")
            || awaited.contains(file.path.as_str())
    };
    for file in node.files.iter().filter(is_awaited) {
        check_deadlock(
            &String::from_utf8_lossy(&file.content),
            &file.at,
            file.at.position.is_none(),
            found,
        );
    }
}

/// With `is_whole_file`, the text's lines are those of the file at `at`.
pub fn check_deadlock(text: &str, at: &Location, is_whole_file: bool, found: &mut Diagnostics) {
    for call in calls(text).iter().filter(|call| !call.is_in_background) {
        let program = call.words.first().and_then(|program| program.rsplit('/').next());
        let has = |word: &str| call.words.contains(&word);
        let waits = match program {
            Some("cloud-init") => has("status") && (has("--wait") || has("-w")),
            Some("pilotlight-agent") => has("wait"),
            Some("[" | "[[" | "test" | "ls" | "stat") => {
                call.is_loop && call.words.iter().any(|word| word.ends_with("/boot-finished"))
            }
            _ => false,
        };
        if waits {
            let at = if is_whole_file { at.at(call.line + 1, 1) } else { at.clone() };
            let fix = "remove it, since packages and files are done by now; or wait from a unit of its own";
            found.error(Code::Deadlock, &at, "this waits for cloud-init, which waits for it", fix);
        }
    }
}

/// `runcmd` is one script with no `set -e`.
fn check_marker(node: &Node, found: &mut Diagnostics) {
    let mut can_have_failed = false;
    for (text, at) in entries(node, "runcmd") {
        for line in text.lines() {
            let calls = calls(line);
            let sets_e = |call: &Call<'_>| matches!(call.words.as_slice(), ["set", options @ ..] if options.iter().any(|option| *option == "errexit" || (option.starts_with('-') && option.contains('e'))));
            if calls.iter().any(sets_e) && !can_have_failed {
                return;
            }
            if can_have_failed && calls.iter().any(writes_marker) {
                let fix = "make `set -e` the first entry";
                return found.warning(
                    Code::HiddenFailure,
                    at,
                    "this marks success, even if an earlier entry has failed",
                    fix,
                );
            }
            let is_guarded = line.contains("||");
            let can_fail = |call: &Call<'_>| {
                !matches!(
                    call.words.first(),
                    Some(&("echo" | "set" | "export" | "sleep" | "true" | "trap"))
                )
            };
            can_have_failed |= !is_guarded && calls.iter().any(can_fail);
        }
    }
}

fn writes_marker(call: &Call<'_>) -> bool {
    let Some(program) = call.words.first() else { return false };
    let text = call.words.join(" ").to_lowercase();
    let writes = *program == "touch"
        || text.contains('>')
        || matches!(*program, "tee" | "curl" | "cfn-signal");
    let mut words = text.split(|c: char| !c.is_ascii_alphabetic());
    writes
        && words.any(|word| {
            ["success", "succe", "complete", "done", "ready", "finished", "provisioned"]
                .iter()
                .any(|start| word.starts_with(start))
        })
}

/// cloud-init runs that module on neither Debian nor Ubuntu. The rest of the config hints at the system.
pub fn check_resolv_conf(node: &Node, found: &mut Diagnostics) {
    let Some(flag) =
        node.settings.get("manage_resolv_conf").filter(|flag| flag.value == true.into())
    else {
        return;
    };
    let text = all_text(node);
    let hints = |keys: &[&str], words: &[&str]| {
        keys.iter().any(|key| node.settings.get(key).is_some())
            || words.iter().any(|word| text.contains(word))
    };
    if !hints(
        &["yum_repos", "zypper", "rh_subscription", "apk_repos"],
        &["dnf ", "yum ", "zypper ", "apk add"],
    ) {
        let is_debian = hints(&["apt", "apt_sources", "snap"], &["apt-get ", "apt install"]);
        let fix =
            "set the nameservers in the network config, or in a config directory's `nameservers`";
        found.finding(
            is_debian,
            Code::ResolvConfIgnored,
            &flag.at,
            "on Debian and Ubuntu, cloud-init ignores `manage_resolv_conf`",
            fix,
        );
    }
}
