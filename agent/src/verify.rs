//! Drift: how the managed files differ from what they were when the Plan finished.

use crate::error::Error;
use crate::record;
use crate::store::{Store, Stored};
use pilotlight_protocol::file::NodePath;
use pilotlight_protocol::versioned::Versioned;
use pilotlight_system::digest::sha256_of;
use pilotlight_system::stdout::print;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    version: u32,
    instance_id: String,
    /// `None` for a file that was missing even then.
    files: Vec<(NodePath, Option<Fingerprint>)>,
}

impl Versioned for Baseline {
    const NAME: &'static str = "record of the files";
    const VERSION: u32 = 1;
}

impl Stored for Baseline {
    const FILE: &'static str = "files.json";
}

#[derive(Serialize, Deserialize)]
struct Fingerprint {
    sha256: String,
    mode: u32,
    owner: (u32, u32),
}

fn fingerprint(path: &NodePath) -> Option<Fingerprint> {
    let metadata = fs::metadata(path).ok().filter(|metadata| metadata.is_file())?;
    let sha256 = File::open(path).and_then(sha256_of).ok()?;
    Some(Fingerprint {
        sha256,
        mode: metadata.mode() & 0o7777,
        owner: (metadata.uid(), metadata.gid()),
    })
}

/// Only the first call for a Plan records anything.
pub fn record_once(paths: &[NodePath], store: &Store) -> Result<(), Error> {
    if store.path(Baseline::FILE).exists() {
        return Ok(());
    }
    let files = paths.iter().map(|path| (path.clone(), fingerprint(path))).collect();
    store.save(&Baseline {
        version: Baseline::VERSION,
        instance_id: record::instance_id(store),
        files,
    })
}

pub fn verify(store: &Store) -> Result<bool, Error> {
    let baseline = store
        .load::<Baseline>()?
        .filter(|baseline| baseline.instance_id == record::instance_id(store));
    let baseline =
        baseline.ok_or_else(|| Error::Refused("no Plan has finished on this node".to_owned()))?;
    let drift = |(path, then): &(NodePath, Option<Fingerprint>)| {
        let changes = match (then, fingerprint(path)) {
            (None, _) => vec!["was never in place".to_owned()],
            (Some(_), None) => vec!["missing".to_owned()],
            (Some(then), Some(now)) => {
                let content = (then.sha256 != now.sha256).then(|| "content changed".to_owned());
                let mode = (then.mode != now.mode)
                    .then(|| format!("mode {:04o}, was {:04o}", now.mode, then.mode));
                let owner = (then.owner != now.owner).then(|| {
                    format!(
                        "owner {}:{}, was {}:{}",
                        now.owner.0, now.owner.1, then.owner.0, then.owner.1
                    )
                });
                [content, mode, owner].into_iter().flatten().collect()
            }
        };
        (!changes.is_empty()).then(|| format!("{path}: {}\n", changes.join("; ")))
    };
    let drifted: String = baseline.files.iter().filter_map(drift).collect();
    print(&if drifted.is_empty() {
        format!("{} files, none changed\n", baseline.files.len())
    } else {
        drifted.clone()
    })?;
    Ok(drifted.is_empty())
}
