//! Boots guests under systemd-nspawn, and asserts the outcome on the node.

mod config_directory;
mod failures;
mod flatcar;
mod user_data_forms;

use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::Project;

const STATUS: (&str, &str) = ("status", "pilotlight-agent status");
const REPORT: (&str, &str) = ("report", "pilotlight-agent status --json");
const REPOSITORY: (&str, &str) =
    ("sources.list.d/local.list", "deb [trusted=yes] file:/srv/repo ./\n");
const SCRIPT: &str = "permissions: 0755\nruncmd: true\n";

/// A guest seeded with the project's user-data, with the agent only if that asks for one.
fn guest_for(project: &Project, arguments: &[&str]) -> Guest {
    let guest = Guest::container();
    if arguments.contains(&"baked") {
        guest.bake_agent("/usr/bin");
    }
    guest.seed(project.build(arguments).bytes());
    guest
}
