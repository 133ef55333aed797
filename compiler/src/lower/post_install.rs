//! What the installimage target puts on the disk besides the user-data.

use super::agent_files::{self, LAUNCHER_PATH, UNIT_NAME, Wait};
use crate::model::File;
use crate::model::agent::{Agent, Delivery};
use pilotlight_source::location::Location;

#[derive(Default)]
pub struct PostInstall {
    pub files: Vec<File>,
    /// Lines of shell that run once the files are there.
    pub commands: String,
}

/// The agent goes in before cloud-init does, so that it can report if that fails.
pub fn lower(agent: &Agent, at: &Location) -> PostInstall {
    let Agent::Present(agent) = agent else { return PostInstall::default() };
    let mut files = agent_files::support(agent, at);
    files.extend(agent_files::binary(agent, at));
    files.push(agent_files::unit_file(agent, Wait::ForProvisioning, at));
    let mut commands = format!("enable_unit {UNIT_NAME}\n");
    if !matches!(agent.delivery, Delivery::Download { .. }) {
        commands += &format!("sh {LAUNCHER_PATH} --version\n");
    }
    PostInstall { files, commands }
}
