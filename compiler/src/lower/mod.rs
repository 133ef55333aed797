//! Turns a node into what its target has to deliver: files, units and a Plan. Lowering reads the
//! model's types and an image's data, and never YAML, the disk, the clock or the environment.
//!
//! Each target takes `Node` apart without `..`, so a new topic does not compile until every target
//! has said what it does with it.

mod agent_files;
pub mod built_before;
pub mod cloud_init;
mod commands;
pub mod declared;
pub mod deferral;
pub mod entries;
pub mod flatcar;
mod implied;
mod late_files;
mod nameservers;
mod plan;
pub mod plan_shell;
pub mod post_install;
pub mod script;
mod secret_list;
mod sshd;
pub mod work;

use crate::model::agent::Agent;
use crate::model::template::Template;
use crate::model::{File, Node, Platform};
use crate::request::{Request, Target};
use crate::seal::Seal;
use cloud_init::UserData;
use pilotlight_protocol::plan::Plan;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use plan_shell::PlanScript;
use post_install::PostInstall;

pub struct Lowered {
    pub body: Body,
    pub steps: Steps,
}

pub enum Body {
    CloudInit(UserData),
    /// User-data, and a script that puts it on a freshly installed disk.
    PostInstall(UserData, PostInstall),
    Flatcar(flatcar::Config),
    Script(script::Script),
}

/// What the node runs. The body carries it as a file: the Plan for the agent, or else the script.
/// With neither an agent nor a step, there is no such file.
pub struct Steps {
    pub plan: Plan,
    /// The same steps, for a node without the agent.
    pub as_shell: Option<PlanScript>,
}

pub fn lower(
    node: &Node,
    agent: &Agent,
    request: &Request,
    seal: Option<&Seal<'_>>,
    found: &mut Diagnostics,
) -> Option<Lowered> {
    let platform = request.target.platform();
    if let Some(file) = node.network_config.as_ref().filter(|_| request.target != Target::Nocloud) {
        let message =
            "only a NoCloud seed has a place for `network-config`, so this target leaves it out";
        found.warning(
            Code::Ignored,
            &file.at,
            message,
            "use --target nocloud, or ship a netplan file",
        );
    }
    if let Template::Unresolved { problem, .. } = &node.template
        && !(platform == Platform::CloudInit && cloud_init::adds_nothing(node, agent, request))
    {
        found.push(problem.clone());
        return None;
    }
    Some(match platform {
        Platform::CloudInit => {
            let (user_data, steps) = cloud_init::lower(node, agent, request, seal, found);
            let body = if request.target == Target::Installimage {
                let post_install = post_install::lower(agent, user_data.files(), &node.at);
                Body::PostInstall(user_data, post_install)
            } else {
                Body::CloudInit(user_data)
            };
            Lowered { body, steps }
        }
        Platform::Flatcar => flatcar::lower(node, agent, request, seal, found),
        Platform::Script => script::lower(node, agent, request, seal, found),
    })
}

/// The author's files that the target itself writes.
fn unsealed_files<'a>(
    node: &'a Node,
    seal: Option<&'a Seal<'_>>,
) -> impl Iterator<Item = &'a File> {
    node.files.iter().filter(move |file| seal.is_none_or(|seal| !seal.hides(file)))
}

impl Body {
    /// The files that the artefact itself holds.
    pub fn files(&self) -> &[File] {
        match self {
            Self::CloudInit(user_data) | Self::PostInstall(user_data, _) => user_data.files(),
            Self::Flatcar(config) => &config.files,
            Self::Script(script) => &script.files,
        }
    }
}
