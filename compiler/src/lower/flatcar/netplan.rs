//! Flatcar has no netplan. The agent translates netplan files for networkd there.

use super::Lowering;
use crate::model::File;
use crate::model::template::has_token;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::netplan::Network;
use pilotlight_source::{text, yaml};

pub fn check(lowering: &mut Lowering<'_>) {
    for file in lowering.authors_files.iter().filter(|file| file.is_netplan()) {
        let is_known_now =
            file.execution.generator.is_none() && !file.append && !has_token(&file.content);
        if !lowering.agent.is_present() {
            let message = "this file is written but never applied, as Flatcar has no netplan";
            let fix = "add --agent, which translates it for networkd";
            lowering.found.warning(Code::NetplanNotApplied, &file.at, message, fix);
        } else if is_known_now {
            check_translation(file, lowering.found);
        }
    }
}

/// Refuses now what the agent would refuse on the node.
fn check_translation(file: &File, found: &mut Diagnostics) {
    let at = if file.inline {
        Location::new(format!("{} ({})", file.at, file.path))
    } else {
        file.at.clone()
    };
    let Some(text) = found.take(text::decode(&file.content, &at)) else { return };
    let Some(document) = found.take(yaml::read(&text, &at)) else { return };
    for problem in Network::read([document.root]).untranslatable {
        let fix = "write a systemd-networkd file for this link instead";
        found.error(Code::Unsupported, &problem.at, problem.message, fix);
    }
}
