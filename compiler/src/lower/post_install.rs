//! What the installimage target puts on the disk besides the user-data.

use super::agent_files::{self, LAUNCHER_PATH, UNIT_NAME, Wait};
use crate::model::File;
use crate::model::agent::{Agent, Delivery};
use pilotlight_protocol::plan::{CA_PATH, SETTINGS_PATH};
use pilotlight_source::location::Location;

#[derive(Default)]
pub struct PostInstall {
    pub files: Vec<File>,
    /// Lines of shell that run once the files are there.
    pub commands: String,
}

/// The agent goes in before cloud-init does, so that it can report if that fails.
pub fn lower(agent: &Agent, of_user_data: &[File], at: &Location) -> PostInstall {
    let Agent::Present(agent) = agent else { return PostInstall::default() };
    // The settings have to be the user-data's own, since those may have a ticket.
    let is_support =
        |file: &&File| [SETTINGS_PATH, CA_PATH, LAUNCHER_PATH].contains(&file.path.as_str());
    let mut files: Vec<File> = of_user_data.iter().filter(is_support).cloned().collect();
    files.extend(agent_files::binary(agent, at));
    files.push(agent_files::unit_file(agent, Wait::ForProvisioning, at));
    let mut commands = format!("enable_unit {UNIT_NAME}\n");
    if !matches!(agent.delivery, Delivery::Download { .. }) {
        commands += &format!("sh {LAUNCHER_PATH} --version\n");
    }
    PostInstall { files, commands }
}
