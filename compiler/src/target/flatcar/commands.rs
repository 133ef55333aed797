//! `bootcmd`, `runcmd`, `final_message` and `power_state`.

use super::open_syntax::OpenSyntax;
use super::{Lowering, Phase, image};
use crate::diagnostic::{Code, Diagnostics};
use crate::node::{fields, template};
use crate::shell::{self, quote, without_comments};
use pilotlight_shared::duration;
use pilotlight_shared::file::Mode;
use pilotlight_shared::location::Location;
use pilotlight_shared::yaml::{Value, Yaml};

pub fn lower(lowering: &mut Lowering<'_>) {
    let mut calls_cloud_init_per = false;
    for (key, phase) in [("bootcmd", Phase::Bootcmd), ("runcmd", Phase::Runcmd)] {
        let Some(commands) = lowering.get(key) else { continue };
        let mut body = script(commands, key, lowering.found);
        if body.is_empty() {
            continue;
        }
        calls_cloud_init_per |= body.contains("cloud-init-per");
        if phase == Phase::Bootcmd && body.contains("INSTANCE_ID") {
            body = format!("export INSTANCE_ID={}\n{body}", template::INSTANCE_ID.token());
        }
        let step = lowering.script(phase, key, &body, &commands.at);
        step.every_boot = phase == Phase::Bootcmd;
        // cloud-init sets no limit, and there is no key with which to raise ours.
        step.timeout_seconds = duration::LONGEST_SECONDS;
    }
    for file in lowering
        .node
        .files
        .iter()
        .filter(|file| file.execution.run || file.execution.generator.is_some())
    {
        let script = String::from_utf8_lossy(&file.content);
        calls_cloud_init_per |= script.contains("cloud-init-per");
        warn_of_programs(&script.replacen("#!", "", 1), &file.at, lowering.found);
    }
    if calls_cloud_init_per {
        let script =
            format!("#!/bin/sh\n{}", without_comments(include_str!("shell/cloud-init-per.sh")));
        lowering.file(
            "/opt/bin/cloud-init-per",
            script,
            Mode::PUBLIC_EXECUTABLE,
            &lowering.node.at,
        );
    }
    final_message(lowering);
    power_state(lowering);
}

/// One script, as cloud-init makes it: strings as they are, and each word of a list quoted. There
/// only the last status counts. Here too every entry runs, but any that fails makes the step fail.
fn script(commands: &Yaml, key: &str, found: &mut Diagnostics) -> String {
    let mut script = String::new();
    let mut syntax = OpenSyntax::default();
    for (index, command) in fields::list(commands, key, found).iter().enumerate() {
        let Some(line) = Some(command)
            .filter(|command| !command.is_null())
            .and_then(|command| line(command, key, found))
        else {
            continue;
        };
        warn_of_programs(&line, &command.at, found);
        script += &line;
        script.push('\n');
        if syntax.read(&line) {
            // `&& :` keeps the status for the next entry, and keeps it from tripping `set -e`.
            script += &format!("pl_entry {} && :\n", index + 1);
        }
    }
    if script.is_empty() {
        return script;
    }
    // An entry that is still open would swallow the last line.
    let end = if syntax.is_closed() { "pl_end\n" } else { "" };
    format!("{}{script}{end}", without_comments(include_str!("shell/entries.sh")))
}

fn line(command: &Yaml, key: &str, found: &mut Diagnostics) -> Option<String> {
    match &command.value {
        Value::Text(line) => Some(line.clone()),
        Value::List(words) => {
            let words: Vec<&str> =
                words.iter().filter_map(|word| argument(word, key, found)).collect();
            Some(words.iter().map(|word| shell::always_quote(word)).collect::<Vec<_>>().join(" "))
        }
        _ => found.take(Err(fields::not_a_command(command, key))),
    }
}

fn argument<'a>(word: &'a Yaml, key: &str, found: &mut Diagnostics) -> Option<&'a str> {
    let written = fields::scalar(word, &format!("{key} argument"), found)?;
    let by_cloud_init = match word.value {
        Value::Bool(truth) => if truth { "True" } else { "False" }.to_owned(),
        Value::Int(number) => number.to_string(),
        _ => written.to_owned(),
    };
    if by_cloud_init != written {
        let message =
            format!("this is passed on as written, where cloud-init would pass `{by_cloud_init}`");
        found.warning(Code::Differs, &word.at, message, "quote it");
    }
    Some(written)
}

/// Looks at the first word of each command, past wrappers such as sudo.
fn warn_of_programs(script: &str, at: &Location, found: &mut Diagnostics) {
    let code = script.lines().map(str::trim_start).filter(|line| !line.starts_with('#'));
    for command in code.flat_map(|line| line.split([';', '|', '&', '(', '`'])) {
        let is_prefix = |word: &&str| {
            word.contains('=')
                || word.starts_with('-')
                || [
                    "sudo", "env", "exec", "time", "if", "then", "else", "do", "until", "while",
                    "!", "{", "sh", "bash",
                ]
                .contains(&word.rsplit('/').next().unwrap_or(word))
        };
        let mut words = command.split_whitespace().map(|word| word.trim_matches(['\'', '"']));
        let Some(program) = words.clone().find(|word| !is_prefix(word)) else { continue };
        let name = program.rsplit('/').next().unwrap_or(program);
        if image::ABSENT_PROGRAMS.contains(&name) {
            let fix = "remove the command, or run it in a container";
            found.warning(
                Code::MissingProgram,
                at,
                format!("this calls `{name}`, which Flatcar lacks"),
                fix,
            );
        } else if words.next() == Some(program)
            && program.starts_with("/etc/")
            && program.ends_with(".sh")
        {
            let fix = "put `bash` before it, or move it to /opt/bin";
            found.warning(
                Code::MissingProgram,
                at,
                format!("{program} cannot run, as Flatcar mounts /etc noexec"),
                fix,
            );
        }
    }
}

fn final_message(lowering: &mut Lowering<'_>) {
    let Some(value) = lowering.get_or_default("final_message") else { return };
    let Some(message) = fields::scalar(value, "final_message", lowering.found) else { return };
    let mut words = shell::always_quote(message.trim());
    let variables = [
        ("uptime", "$(cut -d' ' -f1 /proc/uptime)"),
        ("timestamp", "$(date -R)"),
        ("version", "pilotlight"),
        ("datasource", "Ignition"),
    ];
    for (name, value) in variables {
        for name in [name.to_owned(), name.to_ascii_uppercase()] {
            for reference in [format!("${{{name}}}"), format!("${name}")] {
                words = words.replace(&reference, &format!("'\"{value}\"'"));
            }
        }
    }
    let body = format!("# shellcheck disable=SC1003,SC2016\nprintf '%s\\n' {words}\n");
    lowering.script(Phase::Finish, "final_message", &body, &value.at).every_boot = true;
}

fn power_state(lowering: &mut Lowering<'_>) -> Option<()> {
    let value = lowering.get("power_state")?;
    let found = &mut *lowering.found;
    let map = fields::map(value, "power_state", found)?;
    // `timeout` is how long cloud-init waits for itself to end. This is our last step anyway.
    fields::only(map, "power_state", &["mode", "delay", "message", "timeout", "condition"], found);
    let mode = fields::text(map, "mode", found)
        .filter(|mode| ["reboot", "poweroff", "halt"].contains(mode));
    let minutes = match fields::text(map, "delay", found) {
        None | Some("now") => Some(0),
        Some(delay) => delay.parse::<u32>().ok(),
    };
    let (Some(mode), Some(minutes)) = (mode, minutes) else {
        let fix =
            "give `mode` as reboot, poweroff or halt, and `delay` as `now` or a number of minutes";
        found.error(Code::BadValue, &value.at, "`power_state` has no valid mode or delay", fix);
        return None;
    };
    let condition = match map.get("condition") {
        None | Some(Yaml { value: Value::Bool(true), .. }) => String::new(),
        Some(Yaml { value: Value::Bool(false), .. }) => return None,
        Some(command) => {
            format!("sh -c {} || exit 0\n", quote(&line(command, "condition", found)?))
        }
    };
    let message = fields::text(map, "message", found)
        .map(|message| format!("printf '%s\\n' {}\n", quote(message)));
    // A timer leaves the Plan time to record this step.
    let seconds = (u64::from(minutes) * 60).max(5);
    let body = format!(
        "# shellcheck disable=SC1003,SC2016\n{condition}{}systemd-run --on-active={seconds} --timer-property=AccuracySec=1s systemctl {mode}\n",
        message.unwrap_or_default()
    );
    lowering.script(Phase::Finish, "power_state", &body, &value.at);
    Some(())
}
