//! `bootcmd`, `runcmd`, `final_message` and `power_state`.

use super::{Lowering, Phase, image};
use crate::node::{fields, template};
use crate::shell::{quote, without_comments};
use crate::target::commands;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset, Value, Yaml};

pub fn lower(lowering: &mut Lowering<'_>) {
    let mut calls_cloud_init_per = false;
    for key in ["bootcmd", "runcmd"] {
        let Some(list) = lowering.get(key) else { continue };
        let mentions =
            |word: &str| yaml::write(list, Charset::Utf8).is_ok_and(|text| text.contains(word));
        calls_cloud_init_per |= mentions("cloud-init-per");
        let preamble = (key == "bootcmd" && mentions("INSTANCE_ID"))
            .then(|| format!("export INSTANCE_ID={}\n", template::INSTANCE_ID.token()));
        if let Some(step) = commands::add(
            key,
            list,
            &preamble.unwrap_or_default(),
            warn_of_programs,
            &mut lowering.work,
            lowering.found,
        ) {
            step.every_boot = key == "bootcmd";
        }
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
    let message = lowering.get_or_default("final_message");
    if let Some(step) = message.and_then(|message| {
        commands::add_final_message(message, &mut lowering.work, lowering.found)
    }) {
        step.every_boot = true;
    }
    power_state(lowering);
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
            format!("sh -c {} || exit 0\n", quote(&commands::line(command, "condition", found)?))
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
    lowering.work.script(Phase::Finish, "power_state", &body, &value.at);
    Some(())
}
