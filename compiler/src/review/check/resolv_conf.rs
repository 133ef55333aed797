//! `manage_resolv_conf`, whose module cloud-init runs on neither Debian nor Ubuntu.

use super::image_hints::{Family, family};
use crate::model::Node;
use crate::model::document::Settings;
use pilotlight_source::diagnostic::{Code, Diagnostics};

pub fn check(node: &Node, settings: &Settings, found: &mut Diagnostics) {
    let Some(resolver) = &node.names.resolver else { return };
    let family = family(node, settings);
    if family == Family::Other {
        return;
    }
    let message = "on Debian and Ubuntu, cloud-init ignores `manage_resolv_conf`";
    let fix = "set the nameservers in the network config, or in a config directory's `nameservers`";
    found.finding(family == Family::Debian, Code::ResolvConfIgnored, &resolver.at, message, fix);
}
