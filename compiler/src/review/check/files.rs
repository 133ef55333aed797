//! Files that would be written, and then would not work.

use super::chmod::MadeExecutable;
use super::scripts::Scripts;
use crate::image;
use crate::input::NOT_RUN;
use crate::model::template::TOKEN_START;
use crate::model::{File, Node};
use crate::shell;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::text::UTF8_BOM;
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

/// What starts a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Starter {
    Nothing,
    /// An entry of `runcmd`. Its shell reads a file without a `#!` line itself.
    Shell,
    /// A unit or cloud-init, with no shell between.
    Directly,
    /// cron or a login, from a directory in `/etc`. To take the execute bit away is also how one of
    /// the image's own scripts there is switched off.
    RunParts,
}

pub fn check(node: &Node, scripts: &Scripts<'_>, found: &mut Diagnostics) {
    // These read every script, which only a program without an execute bit calls for.
    let made_executable = LazyCell::new(|| MadeExecutable::by(scripts));
    let interpreted: LazyCell<HashSet<&str>, _> = LazyCell::new(|| {
        scripts
            .calls()
            .filter(|call| call.is_interpreted)
            .map(|call| call.program.as_str())
            .collect()
    });
    let (by_shell, by_unit) = (started_by_commands(node), started_by_units(node));
    let last_writes: HashMap<&str, &File> =
        node.files.iter().map(|file| (file.path.as_str(), file)).collect();

    for file in node.files.iter().filter(|file| has_known_content(file)) {
        let path = file.path.as_str();
        let last_write = last_writes.get(path).copied().unwrap_or(file);
        if std::ptr::eq(last_write, file) {
            check_cron_table(file, found);
        }
        if file.append || file.execution.run {
            continue;
        }
        let is_in_run_parts =
            image::RUN_PARTS.iter().any(|directory| file.path.is_within(directory));
        let starter = if by_unit.contains(path) || (is_in_run_parts && !file.path.is_within("/etc"))
        {
            Starter::Directly
        } else if is_in_run_parts {
            Starter::RunParts
        } else if by_shell.contains(path) {
            Starter::Shell
        } else {
            Starter::Nothing
        };
        check_first_line(file, starter, found);
        if last_write.mode.is_executable() || file.content.is_empty() {
            continue;
        }

        let looks_like_a_program = file.content.starts_with(b"#!")
            && (path.contains("/bin/") || path.contains("/sbin/"))
            && !interpreted.contains(path);
        if (starter != Starter::Nothing || looks_like_a_program)
            && !made_executable.may_include(&file.path)
        {
            let message = format!("{path} is a program, and mode {} lets nobody run it", file.mode);
            let is_certain = matches!(starter, Starter::Shell | Starter::Directly);
            found.finding(
                is_certain,
                Code::NotExecutable,
                &file.at,
                message,
                "use `permissions: '0755'`",
            );
        }
    }
}

pub fn has_known_content(file: &File) -> bool {
    file.download.is_none()
        && file.execution.generator.is_none()
        && !file.content.starts_with(NOT_RUN.as_bytes())
        && !file.content.trim_ascii_start().starts_with(TOKEN_START.as_bytes())
}

fn check_cron_table(File { path, content, at, .. }: &File, found: &mut Diagnostics) {
    let is_table = path.as_str() == "/etc/crontab"
        || path.is_within("/etc/cron.d")
        || path.is_within("/var/spool/cron");
    if is_table && content.last().is_some_and(|byte| *byte != b'\n') {
        let fix = "add one; in YAML, write the content as a `|` block";
        found.error(Code::CronNewline, at, format!("{path} does not end in a newline"), fix);
    }
}

fn check_first_line(file: &File, starter: Starter, found: &mut Diagnostics) {
    let File { path, content, mode, at, .. } = file;
    let is_started = starter != Starter::Nothing;
    check_line_endings(content, at, is_started, found);
    if content.starts_with(b"#!") {
        let first_line = first_line(content);
        let words = first_line.split(|byte| *byte == b' ').filter(|word| !word.is_empty()).count();
        if words > 2 && content.trim_ascii_end() == first_line.trim_ascii_end() {
            let message = format!("all of {path} stands on its `#!` line");
            found.finding(
                is_started,
                Code::FoldedScript,
                at,
                message,
                "start the content with `|`, not `>`",
            );
        } else if has_two_arguments(&String::from_utf8_lossy(first_line)) {
            let message = "Linux passes all that follows the interpreter as one argument, so this `#!` line fails";
            found.finding(
                is_started,
                Code::NoShebang,
                at,
                message,
                "join the options, as in `-ex`, or move them to a `set` line",
            );
        }
    } else if (is_started
        || (mode.is_executable() && content.trim_ascii_start().starts_with(b"#!")))
        && !content.is_empty()
        && !content.contains(&0)
    {
        let cause = if content.starts_with(UTF8_BOM) {
            "starts with a byte-order mark"
        } else if content.trim_ascii_start().starts_with(b"#!") {
            "has white space before its `#!`"
        } else {
            "has no `#!` line"
        };
        let fails = is_started && starter != Starter::Shell && mode.is_executable();
        let message = format!("{path} is a program, and {cause}");
        found.finding(fails, Code::NoShebang, at, message, "make `#!/bin/sh` its very first line");
    }
}

/// Some interpreters, such as perl and `env -S`, split their argument themselves.
fn has_two_arguments(line: &str) -> bool {
    match line.trim_start_matches("#!").split_whitespace().collect::<Vec<_>>().as_slice() {
        [program, first, _, ..] => {
            shell::is_shell(program) || (program.ends_with("/env") && !first.starts_with('-'))
        }
        _ => false,
    }
}

fn check_line_endings(content: &[u8], at: &Location, is_started: bool, found: &mut Diagnostics) {
    if content.starts_with(b"#!") && first_line(content).ends_with(b"\r") {
        let message = "this script has CRLF line endings";
        found.finding(is_started, Code::ScriptLineEndings, at, message, "save it with LF endings");
    }
}

fn first_line(content: &[u8]) -> &[u8] {
    content.split(|byte| *byte == b'\n').next().unwrap_or_default()
}

fn started_by_commands(node: &Node) -> HashSet<String> {
    let (mut started, mut directory) = (HashSet::new(), "");
    let calls = node.commands.runcmd.iter().flat_map(|list| list.syntax().calls());
    for call in calls.filter(|call| !call.is_interpreted) {
        if call.program == "cd" {
            directory = call.arguments.first().map_or("", |path| path.trim_end_matches('/'));
        } else if let Some(name) = call.program.strip_prefix("./") {
            started.insert(format!("{directory}/{name}"));
        } else {
            started.insert(call.program.clone());
        }
    }
    started
}

fn started_by_units(node: &Node) -> HashSet<&str> {
    let mut started = HashSet::new();
    for unit in node.files.iter().filter(|file| file.path.as_str().contains("/systemd/")) {
        for line in str::from_utf8(&unit.content).unwrap_or_default().lines() {
            if let Some(setting) = line.trim_start().strip_prefix("Exec")
                && let Some((_, command)) = setting.split_once('=')
            {
                started.extend(
                    command.trim_start_matches(['-', '+', '!', '@', ':', ' ']).split(' ').next(),
                );
            }
        }
    }
    started
}
