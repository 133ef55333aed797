//! The Plan, and the two units that run it at each boot.

use super::config::Unit;
use super::{Lowering, Phase};
use crate::node::agent::Agent;
use crate::node::plan;
use crate::target::agent_files;
use crate::target::plan_shell::{self, Memory};

const EARLY_UNIT: &str = "pilotlight-early.service";
const MAIN_UNIT: &str = "pilotlight-main.service";

pub fn lower(lowering: &mut Lowering<'_>) {
    let at = &lowering.node.at;
    let mut plan = plan::plan(lowering.node, lowering.request.fail_fast);
    let mut steps = std::mem::take(&mut lowering.steps);
    steps.extend(plan.steps.into_iter().map(|step| (Phase::Scripts, step)));
    steps.sort_by_key(|(phase, _)| *phase);
    let needs_metadata = steps.iter().any(|(phase, _)| *phase == Phase::Fill);
    plan.steps = steps.into_iter().map(|(_, step)| step).collect();

    let (early, main) = match lowering.agent {
        Agent::None if plan.steps.is_empty() => return,
        Agent::None => {
            lowering.generated.extend(lowering.found.take(plan_shell::file(
                &plan,
                Memory::Markers,
                at,
            )));
            (format!("{} early", plan_shell::SCRIPT_PATH), plan_shell::SCRIPT_PATH.to_owned())
        }
        agent => {
            lowering
                .generated
                .extend([agent_files::plan(&plan, at), agent_files::launcher(agent, at)]);
            lowering.generated.extend(agent_files::binary(agent, at));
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
