//! How a node came to be, for `check` and `explain`. A build leaves out what would cost it time.

use super::own::Edition;
use pilotlight_source::diagnostic::Diagnostic;
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::{Mapping, Yaml};
use std::collections::{BTreeMap, HashMap};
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
    pub edition: Edition,
    /// Each module that was used, with the place that asked for it.
    pub chosen_modules: Vec<Located<String>>,
    pub has_skipped_scripts: bool,
    /// The values of a cloud-config that got a secret's stand-in.
    pub stand_ins: Vec<Location>,
    /// The name of each variable whose secret went into a file, with that file's place.
    pub secrets_in_files: Vec<Located<String>>,
    /// The name of each secret variable that was filled into a cloud-config, with the place of that value,
    /// or of the file that it is part of.
    pub filled_secrets: Vec<Located<String>>,
    /// The credentials in the build's own environment, which envsubst and local scripts can see. Only for
    /// sealing, and for the index.
    pub outside_secrets: BTreeMap<String, String>,
    /// In a sealed build, the default revision, whichever one the build has.
    pub digest: String,
    pub machine: Option<MachineHistory>,
}

/// What an inventory says of a node.
#[derive(Clone, Default)]
pub struct MachineHistory {
    /// Its own entry and those of its groups, each with a label such as `group prod`.
    pub entries: Vec<Located<String>>,
    /// Each option that it has, such as `target`, as it was written.
    pub options: BTreeMap<&'static str, Located<String>>,
    /// What it is known by, and how it boots. None of this is in its artefact.
    pub identity: BTreeMap<&'static str, String>,
}
