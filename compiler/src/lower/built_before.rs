//! User-data that `build` wrote is an input too. It has our files and commands already, so it must not
//! get them a second time.

use super::agent_files::{LAUNCHER_PATH, UNIT_PATH};
use super::cloud_init::UserData;
use super::plan_shell::SCRIPT_PATH;
use super::work::Work;
use super::{Body, Lowered, declared};
use crate::model::agent::Agent;
use crate::model::{Document, File, Node};
use pilotlight_protocol::file::OWN_DIRECTORY;
use pilotlight_protocol::secrets::SECRETS_PATH;
use pilotlight_source::fields;

pub struct BuiltBefore {
    own_files: Vec<File>,
    pub has_agent: bool,
}

/// Takes our files out of the document, if it has our list of secrets, or its `runcmd` starts one of
/// them as ours does.
pub fn take(document: &mut Document) -> Option<BuiltBefore> {
    let commands = document.settings.get("runcmd").map(fields::one_or_many).unwrap_or_default();
    let starts = |path: &str| {
        let command = format!("sh {path} ");
        commands.iter().any(|entry| entry.as_str().is_some_and(|text| text.contains(&command)))
            && document.files.iter().any(|file| file.path.as_str() == path)
    };
    let has_agent = starts(LAUNCHER_PATH);
    let has_secrets = document.files.iter().any(|file| file.path.as_str() == SECRETS_PATH);
    if !(has_agent
        || has_secrets
        || starts(SCRIPT_PATH)
        || starts(Work::script_path(declared::STEP_NAME).as_str()))
    {
        return None;
    }
    let own_files = document
        .files
        .extract_if(.., |file| {
            file.path.is_within(OWN_DIRECTORY) || (has_agent && file.path.as_str() == UNIT_PATH)
        })
        .collect();
    Some(BuiltBefore { own_files, has_agent })
}

impl BuiltBefore {
    /// Unless this build adds the agent, the user-data comes out as it went in.
    pub fn put_back(self, node: &Node, agent: &Agent, lowered: &mut Lowered) {
        let (Body::CloudInit(UserData::Config(config))
        | Body::PostInstall(UserData::Config(config), _)) = &mut lowered.body
        else {
            return;
        };
        if !agent.is_present() {
            config.edits.clear();
            config.files.clone_from(&node.files);
            lowered.steps.plan.steps.clear();
            lowered.steps.as_shell = None;
        }
        config.files.splice(..0, self.own_files);
    }
}
