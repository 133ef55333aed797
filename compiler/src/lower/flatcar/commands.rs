//! `bootcmd`, `runcmd`, `final_message` and `power_state`.

use super::Lowering;
use crate::image::flatcar as image;
use crate::lower::commands;
use crate::lower::work::Phase;
use crate::model::commands::Commands;
use crate::model::power::Power;
use crate::model::{File, Node, interpreter, template};
use crate::shell::{self, Call, quote, without_comments};
use pilotlight_protocol::file::Mode;
use pilotlight_protocol::plan::{POWER_UNIT, PROMPT_REBOOT_MINUTES, REBOOT_PLANNED_PATH};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;

/// A timer of at least this long leaves the Plan time to record its last step.
const SOONEST_POWER_SECONDS: u64 = 5;

pub fn lower(commands: &Commands, node: &Node, lowering: &mut Lowering<'_>) {
    let Commands { bootcmd, runcmd, final_message } = commands;
    if let Some(list) = bootcmd {
        let mut preamble = String::new();
        let mut words = list
            .entries
            .iter()
            .flat_map(|entry| entry.text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        if words.any(|word| word == "INSTANCE_ID") {
            preamble = format!("export INSTANCE_ID={}\n", template::INSTANCE_ID.token());
        }
        if let Some(step) =
            commands::add(list, &preamble, node, lowering.agent, &mut lowering.work, lowering.found)
        {
            step.every_boot = true;
        }
    }
    if let Some(list) = runcmd {
        commands::add(list, "", node, lowering.agent, &mut lowering.work, lowering.found);
    }

    let mut calls_cloud_init_per = false;
    for list in commands.lists() {
        calls_cloud_init_per |= list.mentions("cloud-init-per");
        for (command, syntax) in list.with_syntax() {
            check_calls(&syntax.calls, &command.at, lowering.found);
        }
    }
    for file in lowering.authors_files.iter().filter(|file| file.runs()) {
        calls_cloud_init_per |= String::from_utf8_lossy(&file.content).contains("cloud-init-per");
        check_script(file, lowering.found);
    }
    if calls_cloud_init_per {
        let script =
            format!("#!/bin/sh\n{}", without_comments(include_str!("shell/cloud-init-per.sh")));
        lowering.file("/opt/bin/cloud-init-per", script, Mode::PUBLIC_EXECUTABLE, lowering.at);
    }
    if let Some(message) = final_message {
        commands::add_final_message(message, &mut lowering.work).every_boot = true;
    }
}

fn check_script(file: &File, found: &mut Diagnostics) {
    if let Some(line) = interpreter::shebang(&file.content) {
        check_calls(&shell::parse(line).calls, &file.at, found);
    }
    if let Some(text) = interpreter::shell_text(&file.content) {
        check_calls(&shell::parse(text).calls, &file.at, found);
    }
}

fn check_calls(calls: &[Call], at: &Location, found: &mut Diagnostics) {
    for call in calls {
        let (name, program) = (call.name(), &call.program);
        if image::ABSENT_PROGRAMS.contains(&name) {
            let message = format!("this calls `{name}`, which Flatcar lacks");
            found.warning(
                Code::MissingProgram,
                at,
                message,
                "remove the command, or run it in a container",
            );
        } else if !call.is_interpreted && program.starts_with("/etc/") && program.ends_with(".sh") {
            let message = format!("{program} cannot run, as Flatcar mounts /etc noexec");
            found.warning(
                Code::MissingProgram,
                at,
                message,
                "put `bash` before it, or move it to /opt/bin",
            );
        }
    }
}

pub fn lower_power(power: &Power, lowering: &mut Lowering<'_>) {
    let Power { mode, delay_minutes, message, condition, at } = power;
    let mut body = "# shellcheck disable=SC1003,SC2016\n".to_owned();
    if let Some(condition) = condition {
        commands::check_words(condition, lowering.found);
        body += &format!("sh -c {} || exit 0\n", quote(&condition.text));
    }
    if let Some(message) = message {
        body += &format!("printf '%s\\n' {}\n", quote(message));
    }
    let seconds = (u64::from(*delay_minutes) * 60).max(SOONEST_POWER_SECONDS);
    body += &format!(
        "systemd-run --unit={POWER_UNIT} --on-active={seconds} --timer-property=AccuracySec=1s systemctl {mode} || exit\n"
    );
    if *mode == "reboot" && *delay_minutes <= PROMPT_REBOOT_MINUTES {
        body += &format!("touch {REBOOT_PLANNED_PATH}\n");
    }
    lowering.work.script(Phase::Finish, "power_state", &body, at);
}
