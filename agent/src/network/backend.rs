//! What brings a configuration to life: netplan or, where there is none, systemd-networkd.

use super::files::NewFile;
use super::parents;
use crate::attempt::Attempt;
use crate::error::{Error, IoContext};
use pilotlight_protocol::plan::{Invocation, STEP_PATH};
use pilotlight_source::netplan::Network;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Backend {
    Netplan,
    Networkd,
}

impl Backend {
    pub fn of_this_node() -> Self {
        if STEP_PATH.split(':').any(|directory| Path::new(directory).join("netplan").exists()) {
            Self::Netplan
        } else {
            Self::Networkd
        }
    }

    /// Validates `documents`, which are all the netplan files there will be, and changes nothing.
    /// Returns the further files that this backend needs.
    pub fn prepare(
        self,
        network: &Network,
        documents: &[&NewFile],
        attempt: &mut Attempt<'_>,
    ) -> Result<Vec<NewFile>, Error> {
        match self {
            Self::Netplan => {
                let stub = parents::stub(network);
                validate(documents.iter().copied().chain(&stub), attempt)?;
                Ok(Vec::from_iter(stub))
            }
            Self::Networkd => {
                let mut problems: Vec<String> = network
                    .untranslatable
                    .iter()
                    .map(|problem| format!("{}: {}", problem.at, problem.message))
                    .collect();
                let members = network
                    .devices
                    .iter()
                    .filter_map(|device| device.group())
                    .flat_map(|group| &group.members);
                problems.extend(
                    members
                        .filter(|member| network.device(member).is_none())
                        .map(|member| format!("the member {member} is not defined")),
                );
                if attempt.ask("systemctl", &["is-active", "systemd-networkd"]).is_err() {
                    problems.push("systemd-networkd is not running".to_owned());
                }
                if !problems.is_empty() {
                    return Err(Error::Refused(format!(
                        "this node has no netplan, and {}",
                        problems.join("; ")
                    )));
                }
                Ok(network
                    .networkd_files()
                    .into_iter()
                    .map(|(name, text)| NewFile::networkd(&name, text))
                    .collect())
            }
        }
    }

    pub fn reload(self, attempt: &mut Attempt<'_>) -> Result<(), Error> {
        let (program, verb) = match self {
            Self::Netplan => ("netplan", "apply"),
            Self::Networkd => ("networkctl", "reload"),
        };
        attempt
            .tool(program, &[verb])
            .map_err(|error| Error::Refused(format!("`{program} {verb}` {error}")))
    }
}

fn validate<'a>(
    files: impl Iterator<Item = &'a NewFile>,
    attempt: &mut Attempt<'_>,
) -> Result<(), Error> {
    let root = tempfile::tempdir_in("/run").context("make a directory in", "/run")?;
    for file in files {
        file.content.write(&root.path().join("etc").join(&file.relative))?;
    }
    let (root, mut said) = (root.path().to_string_lossy(), Vec::new());
    let generate = Invocation::new("sh", ["-c", "netplan generate --root-dir \"$0\" 2>&1", &root]);
    attempt.invoke(&generate, Some(&mut said)).map_err(|error| {
        // netplan also quotes the offending line, which may hold a Wi-Fi password or a private key.
        let said = String::from_utf8_lossy(&said).replace(root.as_ref(), "");
        let complaint = said.lines().find(|line| {
            line.to_ascii_lowercase().contains("error") || line.contains("Invalid YAML")
        });
        Error::Refused(format!(
            "netplan refuses the files: {}",
            complaint.map_or(error.to_string(), str::to_owned)
        ))
    })
}
