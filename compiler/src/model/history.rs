//! How a node came to be, for `check` and `explain`.  A build leaves out what would cost it time.

use pilotlight_source::diagnostic::Diagnostic;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Yaml};
use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct History {
    /// What each layer said in cloud-config's terms, strongest first.
    pub settings: Vec<Mapping>,
    /// Each `write_files` list as it was written.
    pub file_lists: Vec<Yaml>,
    /// The files that an earlier layer's file replaced, by their path on the node.
    pub shadowed: HashMap<String, Vec<Location>>,
    /// What cloud-init's merge of a message's parts loses, with the severity that `check` gives it.
    pub merge_losses: Vec<Diagnostic>,
    /// Some part of a message could not be looked at, and may hold anything.
    pub has_unread_parts: bool,
    /// The files that envsubst fills in, by their path, with each reference kept whose value is not
    /// known or has several lines.
    pub templates: HashMap<String, Vec<u8>>,
    pub nameservers: HashMap<IpAddr, Location>,
    /// The name of the module that each file belongs to.
    pub modules: HashMap<Arc<str>, String>,
}
