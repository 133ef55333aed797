//! The installimage target: a post-install that makes bare metal boot like a cloud VM.

use super::agent_files::{self, LAUNCHER_PATH, UNIT_NAME, Wait};
use super::unpack;
use crate::node::File;
use crate::node::agent::{Agent, Delivery};
use crate::shell::without_comments;
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_source::location::Location;

pub const SEED_PATH: &str = "/var/lib/cloud/seed/nocloud/user-data";

/// The script knows its own copy by the second line.
const HEADER: &str = "#!/bin/bash\n# A post-install for installimage -x, written by pilotlight.\n# shellcheck disable=SC1003,SC2016\n";

/// The agent goes in before cloud-init does, so that it can report if that fails.
pub fn render(user_data: String, agent: &Agent, at: &Location) -> String {
    let mut files = vec![File::plain(NodePath::fixed(SEED_PATH), user_data, Mode::PRIVATE, at)];
    let mut commands = String::new();
    if let Agent::Present(agent) = agent {
        files.extend(agent_files::support(agent, at).chain(agent_files::binary(agent, at)));
        files.push(agent_files::unit_file(agent, Wait::ForProvisioning, at));
        commands += &format!("enable_unit {UNIT_NAME}\n");
        if !matches!(agent.delivery, Delivery::Download { .. }) {
            commands += &format!("sh {LAUNCHER_PATH} --version\n");
        }
    }
    let functions = without_comments(include_str!("shell/post-install.sh"));
    format!(
        "{HEADER}{}{functions}write_files() {{\n{}{commands}}}\nmain\n",
        unpack::FUNCTION,
        unpack::commands(&files)
    )
}
