//! The values that no log or Report of this node may show.

use crate::store::Store;
use pilotlight_protocol::check::Probe;
use pilotlight_protocol::entries::BOOTCMD_SCRIPT;
use pilotlight_protocol::file::NodePath;
use pilotlight_protocol::plan::{Action, Plan};
use pilotlight_system::redact::Secrets;
use std::fs::File;
use std::io::Read;

/// A longer file is a program or an archive, and no script that somebody typed a password into.
const SCRIPT_BYTES: u64 = 256 * 1024;
const MOST_FILES: usize = 64;

pub fn of_node(store: &Store) -> Secrets {
    let plan = store.plan().ok().flatten();
    of_plan(plan.as_ref(), store)
}

/// Those that the compiler has listed, those of its variables, and those that stand in its commands and scripts.
pub fn of_plan(plan: Option<&Plan>, store: &Store) -> Secrets {
    let mut secrets = Secrets::default();
    if let Ok(Some(list)) = store.secrets() {
        secrets.add_list(&list);
    }
    learn_from_file(BOOTCMD_SCRIPT, &mut secrets);
    let Some(plan) = plan else { return secrets };
    for (name, value) in &plan.environment {
        secrets.add_variable(name, value);
    }
    for step in &plan.steps {
        if let Action::Run(run) = &step.action
            && let Some(script) = run.arguments.last()
        {
            learn_from_file(script, &mut secrets);
        }
    }
    // A command may read its variables from such a file.
    let has_variables =
        |path: &&NodePath| path.name().contains("env") || path.is_within("/etc/default");
    for path in plan.files.iter().filter(has_variables).take(MOST_FILES) {
        learn_from_file(path.as_str(), &mut secrets);
    }
    for check in &plan.checks {
        if let Probe::Run(text) | Probe::Http(text) = &check.probe {
            secrets.learn_from(text);
        }
    }
    secrets
}

fn learn_from_file(path: &str, secrets: &mut Secrets) {
    let mut text = String::new();
    let is_file = std::fs::metadata(path).is_ok_and(|file| file.is_file());
    if is_file
        && File::open(path)
            .and_then(|file| file.take(SCRIPT_BYTES).read_to_string(&mut text))
            .is_ok()
    {
        secrets.learn_from(&text);
    }
}
