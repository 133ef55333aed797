//! Has Proxmox fetch the ISOs and disk images that a node lacks. No file is replaced or deleted.

use crate::api::{ApiError, Cause, Client};
use crate::backoff::Backoff;
use crate::desired::{Desired, File, Reference};
use crate::diff::Refusal;
use crate::limits;
use crate::live::Storages;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::time::Duration;

pub struct Download {
    pub file: File,
    pub node: String,
    /// Why it cannot be done.
    pub refusal: Option<Refusal>,
}

/// Each file, on each node that is to have it. One without a URL counts only where a VM depends on
/// it, since a VM that has it as a drive looks for it by itself.
pub fn wanted(desired: &Desired) -> Vec<Download> {
    let mut users: BTreeMap<&str, BTreeSet<&String>> = BTreeMap::new();
    let mut dependents: HashMap<&Reference, BTreeSet<&String>> = HashMap::new();
    for vm in &desired.vms {
        for volume in vm.volumes() {
            users.entry(volume).or_default().insert(&vm.node);
        }
        for first in &vm.depends_on {
            dependents.entry(first).or_default().insert(&vm.node);
        }
    }
    let mut downloads = Vec::new();
    for file in &desired.files {
        let mut nodes: BTreeSet<&String> = BTreeSet::new();
        if file.url.is_some() {
            nodes.extend(users.get(file.volume().as_str()).into_iter().flatten());
            nodes.extend(&file.nodes);
        }
        if let Some(dependents) = dependents.get(&file.reference) {
            for node in dependents {
                if file.nodes.is_empty() || file.nodes.contains(node) {
                    nodes.insert(node);
                } else {
                    nodes.extend(&file.nodes);
                }
            }
        }
        for node in nodes {
            downloads.push(Download { file: file.clone(), node: node.clone(), refusal: None });
        }
    }
    downloads
}

/// Drops the downloads whose files are there already. Adds the volumes of the others to `storages`,
/// so that the VMs that use them can be planned before the download.
pub fn plan(downloads: &mut Vec<Download>, storages: &mut Storages) {
    let mut on_shared_storage = BTreeSet::new();
    downloads.retain_mut(|Download { file, node, refusal }| {
        if storages.holds(node, &file.volume()) {
            return false;
        }
        if refusal.is_none() {
            *refusal = storages.need(node, &file.storage, file.content()).and(check(file)).err();
        }
        if refusal.is_some() {
            return true;
        }
        storages.volumes.insert((node.clone(), file.volume()));
        !storages.shared.contains(&file.storage) || on_shared_storage.insert(file.volume())
    });
}

fn check(file: &File) -> Result<(), Refusal> {
    if file.url.is_none() {
        return Err(format!("{} is not there; upload it, or give it a `url`", file.volume()));
    }
    let extensions: &[&str] =
        if file.content() == "iso" { &[".iso", ".img"] } else { &[".qcow2", ".raw", ".vmdk"] };
    if !file.name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
        return Err(
            "Proxmox would rename it; use only letters, digits, `.`, `_` and `-` in `filename`"
                .to_owned(),
        );
    }
    if !extensions.iter().any(|extension| file.name.to_ascii_lowercase().ends_with(extension)) {
        return Err(format!(
            "`filename` has to end in one of {}, as its format is",
            extensions.join(", ")
        ));
    }
    Ok(())
}

impl Download {
    /// Without a password or a query, which may be secret.
    fn shown_url(&self) -> String {
        let url = self.file.url.as_deref().unwrap_or_default();
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        // Either the password holds such a character or the query holds the `@`, and we can't tell.
        if login.contains(['/', '?', '#']) {
            return format!("{scheme}://…");
        }
        format!("{scheme}://{}", rest.split(['?', '#']).next().unwrap_or_default())
    }

    pub fn action(&self) -> String {
        let check = match &self.file.checksum {
            Some(checksum) => format!("and check its {}", checksum.algorithm),
            None => "with no checksum".to_owned(),
        };
        format!("download {} from {}, {check}", self.file.volume(), self.shown_url())
    }

    pub fn as_json(&self) -> Value {
        json!({
            "kind": self.file.reference.kind.name(),
            "name": self.file.reference.name,
            "node": self.node,
            "volume": self.file.volume(),
            "url": self.shown_url(),
            "has_checksum": self.file.checksum.is_some(),
            "error": self.refusal,
        })
    }

    pub fn perform(&self, client: &Client, timeout: Duration) -> Result<(), String> {
        let (file, node) = (&self.file, &self.node);
        let url = file.url.clone().unwrap_or_default();
        let mut form = vec![
            ("content", file.content().to_owned()),
            ("filename", file.name.clone()),
            ("url", url.clone()),
        ];
        if let Some(checksum) = &file.checksum {
            form.push(("checksum", checksum.value.clone()));
            form.push(("checksum-algorithm", checksum.algorithm.to_owned()));
        }
        let path = format!("/nodes/{node}/storage/{}/download-url", file.storage);
        let (mut attempts, mut backoff) = (0, Backoff::new(timeout));
        loop {
            let Err(ApiError { cause, message }) = client.write("POST", &path, &form, timeout)
            else {
                return Ok(());
            };
            attempts += 1;
            let message = message.replace(&url, &self.shown_url());
            if cause == Cause::Forbidden {
                return Err(format!(
                    "{message}; a download needs Datastore.AllocateTemplate on the storage, and Sys.AccessNetwork on the node"
                ));
            }
            // The answer to an earlier attempt was lost, and that attempt may have brought the file.
            let listing = || client.volumes(node, &file.storage, file.content());
            if (cause == Cause::AnswerLost || attempts > 1)
                && listing().is_ok_and(|volumes| volumes.contains(&file.volume()))
            {
                return Ok(());
            }
            let is_temporary = matches!(cause, Cause::AnswerLost | Cause::Locked);
            if !is_temporary || attempts >= limits::ATTEMPTS || !backoff.pause() {
                return Err(message);
            }
        }
    }
}

impl fmt::Display for Download {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (on {})", self.file.reference.name, self.node)
    }
}
