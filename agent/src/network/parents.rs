//! Puts VLANs on a link that no netplan file defines by its name.
//!
//! Defining that link would take it from whatever configures it now, and it would lose its
//! addresses. So netplan gets a definition that matches nothing, and networkd gets a drop-in for
//! the file that really manages the link.

use super::files::NewFile;
use super::snapshot::{Link, Snapshot};
use crate::error::{Error, IoContext};
use pilotlight_source::netplan::Network;
use serde_json::json;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

pub const STUB_NAME: &str = "00-pilotlight-parents.yaml";

pub fn stub(network: &Network) -> Option<NewFile> {
    let define = |parent: &str| {
        (parent.to_owned(), json!({"match": {"name": "pilotlight-none"}, "optional": true}))
    };
    let ethernets: BTreeMap<String, _> =
        network.undefined_parents().into_iter().map(define).collect();
    let content = format!(
        "# These only name the parents of VLANs. A drop-in in /etc/systemd/network attaches those.\n{:#}\n",
        json!({"network": {"version": 2, "ethernets": ethernets}})
    );
    (!ethernets.is_empty()).then(|| NewFile::private(Path::new("netplan").join(STUB_NAME), content))
}

pub fn attachments(network: &Network, now: &Snapshot) -> Result<Vec<NewFile>, Error> {
    let mut files = Vec::new();
    for parent in network.undefined_parents() {
        let link = now
            .link(parent)
            .ok_or_else(|| Error::Refused(format!("there is no link {parent} to put a VLAN on")))?;
        let own_name = format!("05-pilotlight-{parent}.network");
        let is_shared = |path: &Path| {
            !path.starts_with("/etc") && !path.starts_with("/run")
                || now.links.iter().any(|other| {
                    other.index != link.index && network_file(other).as_deref() == Some(path)
                })
        };
        let name = match network_file(link) {
            Some(path) if !is_shared(&path) => {
                path.file_name().unwrap_or_default().to_string_lossy().into_owned()
            }
            active => {
                let unmanaged = || {
                    Ok("[Link]\nRequiredForOnline=no\n\n[Network]\nKeepConfiguration=yes\n"
                        .to_owned())
                };
                let settings = active.map_or_else(unmanaged, |path| settings_of(&path))?;
                files.push(NewFile::networkd(
                    &own_name,
                    format!("[Match]\nName={parent}\n\n{settings}"),
                ));
                own_name
            }
        };
        let vlans: String =
            network.vlans_on(parent).map(|vlan| format!("VLAN={}\n", vlan.id)).collect();
        files.push(NewFile::networkd(
            &format!("{name}.d/60-pilotlight-vlans.conf"),
            format!("[Network]\n{vlans}"),
        ));
    }
    Ok(files)
}

/// The file with which networkd manages the link, if it does.
fn network_file(link: &Link) -> Option<PathBuf> {
    let state = fs::read_to_string(format!("/run/systemd/netif/links/{}", link.index)).ok()?;
    state
        .lines()
        .find_map(|line| line.strip_prefix("NETWORK_FILE="))
        .map(|path| path.trim_matches('"').into())
}

/// A file that serves many links, with its drop-ins and without its `[Match]`.
fn settings_of(path: &Path) -> Result<String, Error> {
    let directory =
        format!("systemd/network/{}.d", path.file_name().unwrap_or_default().to_string_lossy());
    let mut settings = String::new();
    for path in std::iter::once(path.to_owned())
        .chain(super::files::effective(&directory, "conf").into_values())
    {
        let mut in_match = false;
        for line in fs::read_to_string(&path).context("read", &path)?.lines() {
            if line.trim_start().starts_with('[') {
                in_match = line.trim() == "[Match]";
            }
            if !in_match {
                settings.push_str(line);
                settings.push('\n');
            }
        }
    }
    Ok(settings)
}
