//! The script target: the node applied to a running host, over `ssh host bash -s`.

mod accounts;
mod packages;
mod system;

use super::agent_files::{self, LAUNCHER_PATH, UNIT_NAME, Wait};
use super::deferral::CreatedAccounts;
use super::late_files::{self, LateFile};
use super::plan_shell::{self, Memory, PlanScript};
use super::work::{Phase, Work};
use super::{Body, Lowered, Steps, commands, nameservers, plan, unsealed_files};
use crate::model::agent::Agent;
use crate::model::key::NEEDS_CLOUD_INIT;
use crate::model::{File, Node, Platform};
use crate::request::Request;
use crate::seal::Seal;
use pilotlight_protocol::plan::Plan;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;

/// What the steps for mounts and for packages call.
const SYSTEM_FUNCTIONS: &str = include_str!("shell/system.sh");

pub struct Script {
    /// All are root's. The author's files are among them as stored copies, which steps put in place.
    pub files: Vec<File>,
    /// Lines of shell that run the Plan.
    pub run: String,
}

/// The steps follow cloud-init's order.
pub fn lower(
    node: &Node,
    agent: &Agent,
    request: &Request,
    seal: Option<&Seal<'_>>,
    found: &mut Diagnostics,
) -> Lowered {
    let Node {
        at,
        files,
        template,
        commands,
        users,
        groups,
        ssh,
        growth,
        mounts,
        packages,
        apt,
        names,
        time,
        unmodelled,
        // The Plan has these.
        own: _,
        environment: _,
        // A seed has it, beside the user-data.
        network_config: _,
        // The table of keys refuses all of these topics' keys, so they are empty.
        passwords: _,
        disks: _,
        swap: _,
        system: _,
        certificates: _,
        power: _,
        coreos: _,
    } = node;
    if template.has_placeholders() {
        let message = "a script has no metadata to fill this template from";
        found.error(Code::Template, at, message, "pass --instance-data");
    }
    for field in unmodelled {
        refuse(&field.value, &field.at, found);
    }

    let work = &mut Work::default();
    if !names.nameservers.is_empty() {
        work.script(
            Phase::Bootcmd,
            "nameservers",
            &nameservers::command(&names.nameservers, ""),
            at,
        );
    }
    add_commands(node, agent, work, found);
    work.add_late_scripts(files);
    super::declared::add_step(node, agent, work, found);
    let (mut early, mut deferred) = (Vec::new(), Vec::new());
    for file in CreatedAccounts::of(users, groups).defer(unsealed_files(node, seal)) {
        let batch = if file.defer { &mut deferred } else { &mut early };
        batch.push(LateFile { file, keep_copy: false });
    }
    let mut stored = late_files::add(early, Phase::Bootcmd, "write_files", work, found);
    system::check_growth(growth, found);
    system::add(mounts.as_ref(), names, time, at, work, found);
    accounts::add(users, groups, ssh, at, work, found);
    packages::add(packages, apt, at, work, found);
    stored.extend(late_files::add(deferred, Phase::Files, "deferred_files", work, found));
    if let Some(message) = &commands.final_message {
        commands::add_final_message(message, work);
    }
    if !agent.is_present() {
        plan_shell::note_netplan(files, found);
    }

    if let Some(seal) = seal {
        seal.add_step(work);
    }
    let mut plan = work.complete(plan::plan(node, agent, request.fail_fast));
    // The host's services are up already.
    for step in &mut plan.steps {
        step.early = false;
    }
    stored.append(&mut work.files);
    stored.extend(super::secret_list::file(node));
    if let Agent::Present(installation) = agent {
        stored.push(super::implied::file(node, request, found));
        stored.extend(agent_files::support(installation, at));
    }
    if let Some(seal) = seal {
        seal.close(&mut plan, &mut stored, found);
    }
    with_runner(plan, stored, agent, at, found)
}

fn add_commands(node: &Node, agent: &Agent, work: &mut Work, found: &mut Diagnostics) {
    let commands = &node.commands;
    if let Some(bootcmd) = &commands.bootcmd
        && commands::add(bootcmd, "", node, agent, work, found).is_some()
    {
        let message = "a script runs `bootcmd` once, and not at each boot";
        found.warning(
            Code::Differs,
            &bootcmd.at,
            message,
            "ship a systemd unit for what has to repeat",
        );
    }
    if let Some(runcmd) = &commands.runcmd {
        commands::add(runcmd, "", node, agent, work, found);
    }
}

fn with_runner(
    plan: Plan,
    mut files: Vec<File>,
    agent: &Agent,
    at: &Location,
    found: &mut Diagnostics,
) -> Lowered {
    let mut as_shell = None;
    let run = match agent {
        Agent::None => {
            as_shell = found.take(PlanScript::new(&plan, Memory::None, at));
            files.extend(as_shell.as_ref().map(|script| script.file(at)));
            format!("sh {}\n", plan_shell::SCRIPT_PATH)
        }
        Agent::Present(agent) => {
            files.extend(agent_files::binary(agent, at));
            files.push(agent_files::plan(&plan, at));
            files.push(agent_files::unit_file(agent, Wait::ForNothing, at));
            // The daemon resumes the Plan if a step reboots the host, and reports.
            format!(
                "systemctl -q enable {UNIT_NAME}\nsh {LAUNCHER_PATH} apply --afresh\nlocal status=$?\n\
                systemctl --no-block restart {UNIT_NAME}\nreturn $status\n"
            )
        }
    };
    Lowered { body: Body::Script(Script { files, run }), steps: Steps { plan, as_shell } }
}

/// `key` is dotted, as `--skip` takes it.
fn refuse(key: &str, at: &Location, found: &mut Diagnostics) {
    found.push(Platform::Script.refusal(key, NEEDS_CLOUD_INIT, at));
}
