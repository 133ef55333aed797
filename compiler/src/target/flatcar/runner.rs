//! The Plan, and the two units that run it at each boot.

use super::config::Unit;
use super::{Lowering, Phase};
use crate::node::agent::Agent;
use crate::node::plan;
use crate::target::agent_files::{self, Wait};
use crate::target::plan_shell::{self, Memory};
use pilotlight_protocol::plan::MAIN_UNIT;

const EARLY_UNIT: &str = "pilotlight-early.service";

pub fn lower(lowering: &mut Lowering<'_>) {
    let at = &lowering.node.at;
    let plan = lowering.work.complete(plan::plan(
        lowering.node,
        lowering.agent,
        lowering.request.fail_fast,
    ));
    let needs_metadata = lowering.work.has(Phase::Fill);

    let (early, main) = match lowering.agent {
        Agent::None if plan.steps.is_empty() => return,
        Agent::None => {
            lowering.work.files.extend(lowering.found.take(plan_shell::file(
                &plan,
                Memory::Markers,
                at,
            )));
            (format!("{} early", plan_shell::SCRIPT_PATH), plan_shell::SCRIPT_PATH.to_owned())
        }
        Agent::Present(agent) => {
            lowering.work.files.push(agent_files::plan(&plan, at));
            lowering
                .work
                .files
                .extend(agent_files::support(agent, at).chain(agent_files::binary(agent, at)));
            let daemon = Unit::new(
                agent_files::UNIT_NAME,
                Some(agent_files::unit(agent, Wait::ForProvisioning)),
                at,
            );
            lowering.config.units.push(Unit { enabled: true, ..daemon });
            (
                format!("{} apply --early", agent_files::LAUNCHER_PATH),
                format!("{} apply", agent_files::LAUNCHER_PATH),
            )
        }
    };
    // The metadata unit is absent on some platforms, so it is wanted and not required.
    let before = if needs_metadata {
        "network-online.target coreos-metadata.service"
    } else {
        "network-online.target"
    };
    let mut add = |name: &str, description: &str, after: &str, script: &str| {
        // Daemons that a step starts outlive the unit, as they do cloud-final.
        let contents = format!(
            "[Unit]\nDescription={description}\nWants={before}\nAfter={before} {after}\n\n\
            [Service]\nType=oneshot\nRemainAfterExit=yes\nKillMode=process\nTasksMax=infinity\n\
            StandardOutput=journal+console\nExecStart=/bin/sh {script}\n\n[Install]\nWantedBy=multi-user.target\n"
        );
        lowering.config.units.push(Unit { enabled: true, ..Unit::new(name, Some(contents), at) });
    };
    if plan.steps.iter().any(|step| step.early) {
        add(EARLY_UNIT, "pilotlight early steps", "systemd-tmpfiles-setup.service", &early);
    }
    add(MAIN_UNIT, "pilotlight steps", &format!("{EARLY_UNIT} multi-user.target"), &main);
}
