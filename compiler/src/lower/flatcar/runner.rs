//! The Plan, and the two units that run it at each boot.

use super::config::Unit;
use super::{Lowering, services};
use crate::lower::agent_files::{self, Wait};
use crate::lower::plan_shell::{self, Memory, PlanScript};
use crate::lower::work::Phase;
use crate::lower::{Steps, implied, plan, secret_list};
use crate::model::Node;
use crate::model::agent::Agent;
use pilotlight_protocol::plan::MAIN_UNIT;

const EARLY_UNIT: &str = "pilotlight-early.service";

pub fn lower(node: &Node, lowering: &mut Lowering<'_>) -> Steps {
    let at = lowering.at;
    let own = plan::plan(node, lowering.agent, lowering.request.fail_fast);
    if let Some(seal) = lowering.seal {
        seal.add_step(&mut lowering.work);
    }
    let mut steps = Steps { plan: lowering.work.complete(own), as_shell: None };

    lowering.work.files.extend(secret_list::file(node));

    let (early, main) = match lowering.agent {
        Agent::None if steps.plan.steps.is_empty() => return steps,
        Agent::None => {
            steps.as_shell = lowering.found.take(PlanScript::new(&steps.plan, Memory::Markers, at));
            lowering.work.files.extend(steps.as_shell.as_ref().map(|script| script.file(at)));
            (format!("{} early", plan_shell::SCRIPT_PATH), plan_shell::SCRIPT_PATH.to_owned())
        }
        Agent::Present(agent) => {
            lowering.work.files.extend(agent_files::support(agent, at));
            if let Some(seal) = lowering.seal {
                seal.close(&mut steps.plan, &mut lowering.work.files, lowering.found);
            }
            lowering.work.files.push(agent_files::plan(&steps.plan, at));
            lowering.work.files.push(implied::file(node, lowering.request, lowering.found));
            lowering.work.files.extend(agent_files::binary(agent, at));
            let contents = agent_files::unit(agent, Wait::ForProvisioning);
            lowering.config.units.push(Unit {
                enabled: true,
                ..Unit::new(agent_files::UNIT_NAME, Some(contents), at)
            });
            let apply = format!("{} apply", agent_files::LAUNCHER_PATH);
            (format!("{apply} --early"), apply)
        }
    };
    if steps.plan.steps.iter().any(|step| step.early) {
        let mut after = "systemd-tmpfiles-setup.service".to_owned();
        let mut waiting = std::mem::take(&mut lowering.waiting_services);
        // Without sealing, the author's services would find every file there.
        if node.files.iter().any(|file| lowering.is_sealed(file)) {
            for (unit, service) in services::of_author(node) {
                if service.can_wait && !services::is_named_in_bootcmd(&unit, node) {
                    waiting.insert(unit);
                }
            }
        }
        for unit in waiting {
            after += &format!("\nBefore={unit}");
        }
        add_unit(EARLY_UNIT, "pilotlight early steps", &after, &early, lowering);
    }
    add_unit(
        MAIN_UNIT,
        "pilotlight steps",
        &format!("{EARLY_UNIT} multi-user.target"),
        &main,
        lowering,
    );
    steps
}

fn add_unit(name: &str, description: &str, after: &str, script: &str, lowering: &mut Lowering<'_>) {
    // The metadata unit is absent on some platforms, so it is wanted and not required.
    let wanted = if lowering.work.has(Phase::Fill) {
        "network-online.target coreos-metadata.service"
    } else {
        "network-online.target"
    };
    // Daemons that a step starts outlive the unit, as they do cloud-final.
    let contents = format!(
        "[Unit]\nDescription={description}\nWants={wanted}\nAfter={wanted} {after}\n\n\
        [Service]\nType=oneshot\nRemainAfterExit=yes\nKillMode=process\nTasksMax=infinity\n\
        StandardOutput=journal+console\nExecStart=/bin/sh {script}\n\n[Install]\nWantedBy=multi-user.target\n"
    );
    lowering
        .config
        .units
        .push(Unit { enabled: true, ..Unit::new(name, Some(contents), lowering.at) });
}
