//! Flatcar has no netplan. The agent translates netplan files for networkd there.

use super::Lowering;
use crate::node::agent::Agent;
use pilotlight_source::diagnostic::Code;
use pilotlight_source::netplan::Network;
use pilotlight_source::text;
use pilotlight_source::yaml;

/// Refuses now what the agent would refuse on the node.
pub fn check(lowering: &mut Lowering<'_>) {
    let found = &mut *lowering.found;
    for file in lowering.node.files.iter().filter(|file| file.is_netplan()) {
        if matches!(lowering.agent, Agent::None) {
            let message = "this file is written but never applied, as Flatcar has no netplan";
            found.warning(
                Code::NetplanNotApplied,
                &file.at,
                message,
                "add --agent, which translates it for networkd",
            );
        } else if file.execution.generator.is_none()
            && !file.append
            && !super::placeholders::has_token(&file.content)
        {
            let at = if file.inline {
                pilotlight_source::location::Location::new(format!("{} ({})", file.at, file.path))
            } else {
                file.at.clone()
            };
            let document = found
                .take(text::decode(&file.content, &at))
                .and_then(|text| found.take(yaml::read(&text, &at)));
            for problem in document
                .map(|document| Network::read([document.root]).untranslatable)
                .unwrap_or_default()
            {
                found.error(
                    Code::Unsupported,
                    &problem.at,
                    problem.message,
                    "write a systemd-networkd file for this link instead",
                );
            }
        }
    }
}
