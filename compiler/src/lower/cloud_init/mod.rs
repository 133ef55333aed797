//! The targets that cloud-init boots. It applies most topics itself, from the keys as they were
//! written, so lowering only adds our files and commands to those.

pub mod commands;
pub mod hidden;

use super::agent_files::{self, Wait};
use super::deferral::CreatedAccounts;
use super::plan_shell::{self, Memory, PlanScript};
use super::work::Work;
use super::{Steps, declared, implied, plan, secret_list, unsealed_files};
use crate::model::agent::Agent;
use crate::model::template::{Placeholder, Template};
use crate::model::{File, Node};
use crate::request::{Request, Target};
use crate::seal::Seal;
use crate::shell;
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_protocol::plan::Action;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::ssh_key::SshKey;

pub enum UserData {
    Config(CloudConfig),
    /// A template that only cloud-init can render.
    Verbatim(String),
}

impl UserData {
    pub fn files(&self) -> &[File] {
        match self {
            Self::Config(config) => &config.files,
            Self::Verbatim(_) => &[],
        }
    }
}

pub struct CloudConfig {
    /// The whole of `write_files`.
    pub files: Vec<File>,
    /// In the order in which they are made.
    pub edits: Vec<Edit>,
    /// Those whose tokens go back to cloud-init's Jinja.
    pub placeholders: Vec<&'static Placeholder>,
}

/// A change to one of the author's lists.
pub enum Edit {
    Prepend {
        key: &'static str,
        entries: Vec<String>,
    },
    Append {
        key: &'static str,
        entry: String,
    },
    /// Runs the commands that are there in a subshell.
    Subshell {
        key: &'static str,
    },
    Remove {
        key: &'static str,
    },
}

/// Whether a template that we cannot render may go to the node as it is.
pub fn adds_nothing(node: &Node, agent: &Agent, request: &Request) -> bool {
    !agent.is_present() && request.skip.is_empty() && node.environment.prefixed().next().is_none()
}

pub fn lower(
    node: &Node,
    agent: &Agent,
    request: &Request,
    seal: Option<&Seal<'_>>,
    found: &mut Diagnostics,
) -> (UserData, Steps) {
    let Node {
        at,
        files,
        template,
        commands,
        users,
        groups,
        ssh,
        names,
        own,
        // The Plan has it.
        environment: _,
        // A seed has it, beside the user-data.
        network_config: _,
        // cloud-init applies these by itself.
        passwords: _,
        disks: _,
        growth: _,
        mounts: _,
        swap: _,
        packages: _,
        apt: _,
        time: _,
        system: _,
        certificates: _,
        power: _,
        coreos: _,
        unmodelled: _,
    } = node;
    let mut steps = Steps { plan: plan::plan(node, agent, request.fail_fast), as_shell: None };
    let placeholders = match template {
        Template::Rendered(placeholders) => placeholders.clone(),
        Template::Unresolved { text, problem } => {
            let message = format!("this template is passed on unchecked: {}", problem.message);
            found.warning(Code::Template, at, message, problem.fix.clone().unwrap_or_default());
            return (UserData::Verbatim(text.clone()), steps);
        }
    };

    let mut edits = vec![Edit::Remove { key: crate::model::own::KEY }];
    let bootcmd =
        commands::watch_or_leave(commands.bootcmd.as_ref(), node, agent, &mut edits, found);
    let mut own_files = Vec::from_iter(add_root_keys(&ssh.root_keys, at, &mut edits));
    own_files.extend(secret_list::file(node));
    match agent {
        Agent::None => {
            let secrets = commands::take_secrets(&mut steps.plan, &node.environment);
            let runcmd =
                commands::watch_or_leave(commands.runcmd.as_ref(), node, agent, &mut edits, found);
            let mut work = Work::default();
            for step in plan::late_script_steps(files) {
                if let Action::Run(run) = &step.action {
                    let words = [&run.program].into_iter().chain(&run.arguments);
                    commands::add_last(&shell::join(words.map(String::as_str)), &mut edits);
                }
            }
            if declared::add_step(node, agent, &mut work, found) {
                let checks = format!("sh {}", Work::script_path(declared::STEP_NAME));
                commands::add_last(&checks, &mut edits);
                own_files.extend(work.files);
            }
            if !steps.plan.steps.is_empty() {
                steps.as_shell = found.take(PlanScript::new(&steps.plan, Memory::None, at));
                own_files.extend(steps.as_shell.as_ref().map(|script| script.file(at)));
            }
            let has_commands = commands.runcmd.is_some() || !own.checks.is_empty();
            commands::add_plan(&steps.plan, runcmd, has_commands, &mut edits);
            if !secrets.is_empty() {
                edits.push(Edit::Prepend { key: "runcmd", entries: secrets });
            }
            plan_shell::note_netplan(files, found);
        }
        Agent::Present(installation) => {
            // As a step, the author's runcmd has a log in the Report, and survives a script's reboot.
            let mut work = Work::default();
            if let Some(runcmd) = &commands.runcmd {
                super::commands::add(runcmd, "", node, agent, &mut work, found);
                edits.push(Edit::Remove { key: "runcmd" });
            }
            work.add_late_scripts(files);
            if let Some(seal) = seal {
                seal.add_step(&mut work);
            }
            steps.plan = work.complete(steps.plan);
            own_files.extend(agent_files::support(installation, at));
            own_files.extend(work.files);
            if let Some(seal) = seal {
                seal.close(&mut steps.plan, &mut own_files, found);
            }
            own_files.push(agent_files::unit_file(installation, Wait::ForProvisioning, at));
            // The post-install has put the binary there itself.
            if request.target != Target::Installimage {
                own_files.extend(agent_files::binary(installation, at));
            }
            own_files.push(agent_files::plan(&steps.plan, at));
            own_files.push(implied::file(node, request, found));
            commands::add_agent(&mut edits);
        }
    }
    if !names.nameservers.is_empty() {
        commands::add_nameservers(&names.nameservers, bootcmd, &mut edits);
        check_resolv_conf(files, found);
    }

    // Ours come first: cloud-init gives up on the list at the first entry that fails.
    let files = own_files.iter().chain(unsealed_files(node, seal));
    let files = CreatedAccounts::of(users, groups).defer(files);
    check_late_files(&files, found);
    hidden::restore(node, !files.is_empty(), &mut edits);
    (UserData::Config(CloudConfig { files, edits, placeholders }), steps)
}

/// cloud-init 25.1 strips the options from a key that it installs for root, which would lift the
/// key's restrictions. So such keys go into the file that this returns.
fn add_root_keys(keys: &[SshKey], at: &Location, edits: &mut Vec<Edit>) -> Option<File> {
    let (mut plain, mut restricted) = (Vec::new(), String::new());
    for key in keys {
        if key.has_options {
            restricted += &format!("\n{}", key.line);
        } else {
            plain.push(key.line.clone());
        }
    }
    if !plain.is_empty() {
        edits.push(Edit::Prepend { key: "ssh_authorized_keys", entries: plain });
    }
    if restricted.is_empty() {
        return None;
    }
    let path = NodePath::fixed("/root/.ssh/authorized_keys");
    Some(File {
        append: true,
        defer: true,
        ..File::plain(path, restricted + "\n", Mode::PRIVATE, at)
    })
}

fn check_resolv_conf(files: &[File], found: &mut Diagnostics) {
    if let Some(file) =
        files.iter().find(|file| file.path.as_str() == "/etc/resolv.conf" && !file.append)
    {
        let message = "this file replaces what `nameservers` puts in /etc/resolv.conf";
        found.warning(Code::PathConflict, &file.at, message, "keep one of the two");
    }
}

fn check_late_files(files: &[File], found: &mut Diagnostics) {
    for File { path, owner, defer, at, .. } in files {
        if *defer && !owner.is_root() && path.is_within("/etc/apt") {
            let message =
                format!("{path} belongs to {owner}, so it is written only after apt has run");
            found.warning(Code::LateFile, at, message, "give it the owner root:root");
        }
    }
}
