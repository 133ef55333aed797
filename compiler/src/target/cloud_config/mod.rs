//! The cloud-config target: user-data for cloud-init.

mod commands;
mod write_files;

use super::plan_shell;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::node::{File, Node, plan};
use crate::request::{AgentSource, Request};
use pilotlight_shared::file::{Mode, NodePath};
use pilotlight_shared::plan::PLAN_PATH;
use pilotlight_shared::yaml::{Charset, Mapping, Value, Yaml};

pub fn assemble(node: &Node, request: &Request, found: &mut Diagnostics) -> Yaml {
    let mut config = settings(node);
    let mut own_files = Vec::from_iter(add_root_keys(node, &mut config, found));
    commands::add_nameservers(node, &mut config, found);

    let plan = plan::plan(node, request.fail_fast);
    let runner = match request.agent.as_ref().unwrap_or(&AgentSource::None) {
        AgentSource::None if plan.steps.is_empty() => None,
        AgentSource::None => {
            let path = NodePath::fixed(plan_shell::SCRIPT_PATH);
            own_files.push(File::plain(
                path,
                plan_shell::render(&plan),
                Mode::PRIVATE_EXECUTABLE,
                &node.at,
            ));
            Some(format!("sh {}", plan_shell::SCRIPT_PATH))
        }
        AgentSource::Baked => {
            let json = serde_json::to_string_pretty(&plan).unwrap_or_default() + "\n";
            own_files.push(File::plain(NodePath::fixed(PLAN_PATH), json, Mode::PRIVATE, &node.at));
            Some("PATH=\"$PATH:/opt/bin\" pilotlight-agent apply".to_owned())
        }
    };
    if let Some(file) = node.files.iter().find(|file| file.path.is_within("/etc/netplan")) {
        let message = "netplan files are written but not applied; they take effect at the next boot, \
            or when a script runs `netplan apply`";
        found.note(Code::NetplanNotApplied, &file.at, message);
    }

    // Ours come first: cloud-init gives up on the list at the first entry that fails.
    let entries = write_files::entries(own_files.iter().chain(&node.files), node, found);
    if !entries.is_empty() {
        config.set("write_files", Yaml::new(entries, &node.at));
    }
    commands::add_plan(&plan, runner, node, &mut config, found);
    Yaml::new(config, &node.at)
}

/// cloud-init hands user-data with `MIME-Version:` near its start to Python's mail parser, which
/// passes ASCII alone unharmed.
pub fn user_data(config: &Yaml) -> Result<String, Diagnostic> {
    let text = write(config, Charset::Utf8)?;
    let mark = b"mime-version:";
    let is_mail = text
        .as_bytes()
        .windows(mark.len())
        .take(4096)
        .any(|window| window.eq_ignore_ascii_case(mark));
    if is_mail { write(config, Charset::Ascii) } else { Ok(text) }
}

pub fn write(config: &Yaml, charset: Charset) -> Result<String, Diagnostic> {
    Ok(format!("#cloud-config\n{}", super::write_yaml(config, charset)?))
}

/// The defaults under the author's keys. A key with nothing in it is left out, since cloud-init's
/// schema refuses those; `users: []` is the exception, as it switches the default user off.
fn settings(node: &Node) -> Mapping {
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
