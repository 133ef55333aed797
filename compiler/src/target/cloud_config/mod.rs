//! The cloud-config target: user-data for cloud-init.

mod commands;
mod user_data;
mod write_files;

pub use user_data::UserData;
pub use write_files::with_deferral;

use super::agent_files::{self, Wait};
use super::plan_shell::{self, Memory};
use super::work::Work;
use crate::node::agent::Agent;
use crate::node::{File, Node, keys, plan};
use crate::request::{Request, Target};
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, suggest};
use pilotlight_source::yaml::{Mapping, Value, Yaml};

fn assemble(node: &Node, agent: &Agent, request: &Request, found: &mut Diagnostics) -> Yaml {
    for (key, _) in node.settings.iter() {
        let name = key.spelling().unwrap_or_default();
        if !keys::CLOUD_INIT.contains(&name) {
            found.warning(
                Code::UnknownKey,
                &key.at,
                format!("cloud-init has no key `{name}`"),
                suggest(name, keys::CLOUD_INIT),
            );
        }
    }
    let mut config = settings(node);
    let mut own_files = Vec::from_iter(add_root_keys(node, &mut config, found));
    let plan = plan::plan(node, agent, request.fail_fast);
    match agent {
        Agent::None => {
            let runner =
                (!plan.steps.is_empty()).then(|| format!("sh {}", plan_shell::SCRIPT_PATH));
            own_files.extend(
                runner
                    .as_ref()
                    .and_then(|_| found.take(plan_shell::file(&plan, Memory::None, &node.at))),
            );
            commands::add_plan(&plan, runner, node, &mut config, found);
            plan_shell::note_netplan(node, found);
        }
        Agent::Present(agent) => {
            // As a step, the author's runcmd has a log in the Report, and survives a script's reboot.
            let mut work = Work::default();
            if let Some(list) = config.remove("runcmd") {
                super::commands::add("runcmd", &list, "", |_, _, _| (), &mut work, found);
            }
            own_files.extend(agent_files::support(agent, &node.at));
            own_files.push(agent_files::unit_file(agent, Wait::ForProvisioning, &node.at));
            // The post-install has put the binary there itself.
            own_files.extend(
                agent_files::binary(agent, &node.at)
                    .filter(|_| request.target != Target::Installimage),
            );
            own_files.push(agent_files::plan(&work.complete(plan), &node.at));
            own_files.extend(work.files);
            commands::add_agent(node, &mut config, found);
        }
    }
    commands::add_nameservers(node, &mut config, found);

    // Ours come first: cloud-init gives up on the list at the first entry that fails.
    let entries = write_files::entries(own_files.iter().chain(&node.files), node, found);
    if !entries.is_empty() {
        config.set("write_files", Yaml::new(entries, &node.at));
    }
    Yaml::new(config, &node.at)
}

/// The defaults under the author's keys. A key with nothing in it is left out, since cloud-init's
/// schema refuses those; `users: []` is the exception, as it switches the default user off.
pub fn settings(node: &Node) -> Mapping {
    let mut config = node.defaults.clone();
    for (key, value) in node.settings.iter() {
        let mut value = value.clone();
        if let (Value::List(own), Some(Value::List(implied))) =
            (&mut value.value, config.value_of(key).map(|implied| &mut implied.value))
        {
            own.append(implied);
        }
        config.insert(key.clone(), value);
    }
    config.retain(|key, value| {
        key.as_str() == Some("users")
            || !(value.is_null() || value.as_list().is_some_and(<[Yaml]>::is_empty))
    });
    config
}

/// cloud-init 25.1 strips the options from a key that it installs for root, which would lift the
/// key's restrictions. So such keys go into the file that this returns.
fn add_root_keys(node: &Node, config: &mut Mapping, found: &mut Diagnostics) -> Option<File> {
    let lines = |has_options: bool| {
        node.root_keys
            .iter()
            .filter(move |key| key.has_options == has_options)
            .map(|key| key.line.as_str())
    };
    let plain = lines(false).map(|line| Yaml::new(line, &node.at)).collect();
    prepend(config, "ssh_authorized_keys", plain, found);
    let restricted: String = lines(true).map(|line| format!("\n{line}")).collect();
    let path = NodePath::fixed("/root/.ssh/authorized_keys");
    let file = File::plain(path, format!("{restricted}\n"), Mode::PRIVATE, &node.at);
    (!restricted.is_empty()).then_some(File { append: true, defer: true, ..file })
}

/// Puts `items` before the author's own in the list at `key`.
fn prepend(config: &mut Mapping, key: &str, mut items: Vec<Yaml>, found: &mut Diagnostics) {
    let Some(at) = items.first().map(|item| item.at.clone()) else { return };
    match config.remove(key) {
        Some(Yaml { value: Value::List(own), .. }) => items.extend(own),
        Some(other) => found.push(Diagnostic::wrong_type(&other, key, "a list")),
        None => {}
    }
    config.set(key, Yaml::new(items, &at));
}
