//! The script target: the node applied to a running host, over `ssh host bash -s`.

mod accounts;
mod system;

use super::agent_files::{self, LAUNCHER_PATH, UNIT_NAME, Wait};
use super::late_files::{self, LateFile};
use super::plan_shell::{self, Memory};
use super::work::{Phase, Work};
use super::{cloud_config, commands, unpack};
use crate::node::agent::Agent;
use crate::node::template::Template;
use crate::node::{File, Node, plan};
use crate::request::Request;
use crate::shell::without_comments;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Mapping;

/// `docs/keys.md` lists these for users.
#[rustfmt::skip]
const KEYS: &[&str] = &[
    "apt", "bootcmd", "disable_root", "final_message", "groups", "growpart", "hostname", "merge_how", "merge_type", "mounts",
    "package_reboot_if_required", "package_update", "package_upgrade", "packages", "runcmd", "ssh_authorized_keys", "ssh_pwauth",
    "timezone", "users", "version", "write_files",
];

pub fn render(
    node: &Node,
    agent: &Agent,
    request: &Request,
    found: &mut Diagnostics,
) -> Option<String> {
    match &node.template {
        Template::Unresolved { problem, .. } => return found.take(Err(problem.clone())),
        Template::Rendered(placeholders) if !placeholders.is_empty() => {
            found.error(
                Code::Template,
                &node.at,
                "a script has no metadata to fill this template from",
                "pass --instance-data",
            );
        }
        Template::Rendered(_) => {}
    }
    let settings = cloud_config::settings(node);
    for (key, _) in
        settings.iter().filter(|(key, _)| !KEYS.contains(&key.spelling().unwrap_or_default()))
    {
        refuse(key.spelling().unwrap_or_default(), &key.at, found);
    }
    let mut work = Work::default();
    let mut files = add_steps(node, &settings, &mut work, found);
    let mut plan = work.complete(plan::plan(node, agent, request.fail_fast));
    plan.steps.iter_mut().for_each(|step| step.early = false);
    files.append(&mut work.files);

    let run = match agent {
        Agent::None => {
            plan_shell::note_netplan(node, found);
            files.extend(found.take(plan_shell::file(&plan, Memory::None, &node.at)));
            format!("sh {}\n", plan_shell::SCRIPT_PATH)
        }
        Agent::Present(agent) => {
            files.extend(
                agent_files::support(agent, &node.at).chain(agent_files::binary(agent, &node.at)),
            );
            files.extend([
                agent_files::plan(&plan, &node.at),
                agent_files::unit_file(agent, Wait::ForNothing, &node.at),
            ]);
            // The daemon resumes the Plan if a step reboots the host, and reports.
            format!(
                "systemctl -q enable {UNIT_NAME}\nsh {LAUNCHER_PATH} apply --afresh\nlocal status=$?\n\
                systemctl --no-block restart {UNIT_NAME}\nreturn $status\n"
            )
        }
    };
    // Nothing runs before the last line, so a transfer that breaks off changes nothing.
    Some(format!(
        "#!/bin/bash\n# For `ssh host bash -s`, written by pilotlight.\n# shellcheck disable=SC1003,SC2016\n{}{}write_files() {{\n{}}}\nrun_plan() {{\n{run}}}\nmain </dev/null\n",
        unpack::FUNCTION,
        without_comments(include_str!("shell/main.sh")),
        unpack::commands(&files),
    ))
}

/// In cloud-init's order. Returns the stored copies of the author's files.
fn add_steps(
    node: &Node,
    settings: &Mapping,
    work: &mut Work,
    found: &mut Diagnostics,
) -> Vec<File> {
    if !node.nameservers.is_empty() {
        work.script(
            Phase::Bootcmd,
            "nameservers",
            &plan_shell::nameservers(&node.nameservers, ""),
            &node.at,
        );
    }
    for key in ["bootcmd", "runcmd"] {
        let step = settings.get(key).and_then(|list| {
            commands::add(key, list, "", |_, _, _| (), work, found).and(Some(list))
        });
        if let Some(list) = step.filter(|_| key == "bootcmd") {
            found.warning(
                Code::Differs,
                &list.at,
                "a script runs `bootcmd` once, and not at each boot",
                "ship a systemd unit for what has to repeat",
            );
        }
    }
    let (deferred, early): (Vec<_>, Vec<_>) = cloud_config::with_deferral(node.files.iter(), node)
        .into_iter()
        .partition(|(_, defer)| *defer);
    let late = |(file, _): (&File, bool)| LateFile { file: file.as_written(), keep_copy: false };
    let mut copies = late_files::add(
        early.into_iter().map(late).collect(),
        Phase::Bootcmd,
        "write_files",
        work,
        found,
    );
    system::add(settings, &node.at, work, found);
    accounts::add(node, settings, work, found);
    system::add_packages(settings, &node.at, work, found);
    copies.extend(late_files::add(
        deferred.into_iter().map(late).collect(),
        Phase::Files,
        "deferred_files",
        work,
        found,
    ));
    if let Some(message) = settings.get("final_message") {
        commands::add_final_message(message, work, found);
    }
    copies
}

/// `key` is dotted, as `--skip` takes it.
fn refuse(key: &str, at: &Location, found: &mut Diagnostics) {
    let fix = format!("use a target that cloud-init boots, or pass --skip {key}");
    found.error(
        Code::Unsupported,
        at,
        format!("a script cannot apply `{key}`, which takes cloud-init"),
        fix,
    );
}

fn refuse_other_fields(map: &Mapping, name: &str, known: &[&str], found: &mut Diagnostics) {
    for (key, _) in map.iter().filter(|(key, value)| {
        !value.is_null() && !known.contains(&key.spelling().unwrap_or_default())
    }) {
        refuse(&format!("{name}.{}", key.spelling().unwrap_or_default()), &key.at, found);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_lists_the_keys_that_a_script_applies() {
        let keys: Vec<String> = super::KEYS.iter().map(|key| format!("`{key}`")).collect();
        assert!(include_str!("../../../../docs/keys.md").contains(&keys.join(", ")));
    }
}
