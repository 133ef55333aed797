//! What the operator asked `pve` to do.

use crate::fingerprint::Fingerprint;
use std::path::PathBuf;
use std::time::Duration;

pub enum Command {
    Plan(Plan),
    Apply(Apply),
    Adopt(Adopt),
}

/// How to reach the cluster. At most one of `ca_file`, `fingerprint` and `insecure` is set.
pub struct Access {
    /// Without one, a cluster's `config.yaml` says it.
    pub url: Option<String>,
    /// Trust only this authority.
    pub ca_file: Option<PathBuf>,
    /// Trust only this certificate.
    pub fingerprint: Option<Fingerprint>,
    /// Trust any certificate.
    pub insecure: bool,
    /// The SOPS file with the SSH keys and passwords.
    pub secrets: Option<PathBuf>,
    /// The most requests under way at once. At least 1.
    pub concurrency: u8,
    /// Print each request's method, path and status.
    pub verbose: bool,
}

pub struct Manifests {
    /// Manifest files, directories of them, or a `resources.yaml`.
    pub paths: Vec<PathBuf>,
    pub access: Access,
    /// Treat warnings and anomalies as errors.
    pub strict: bool,
    pub take_over: TakeOver,
}

/// Which live VMs may be managed although they lack the `proxops` tag.
pub enum TakeOver {
    None,
    All,
    Only(Vec<u32>),
}

impl TakeOver {
    pub(crate) fn includes(&self, vmid: u32) -> bool {
        match self {
            Self::None => false,
            Self::All => true,
            Self::Only(vmids) => vmids.contains(&vmid),
        }
    }
}

pub struct Plan {
    pub manifests: Manifests,
    pub json: bool,
    /// End in `Outcome::Drift` if there is anything to change.
    pub detailed_exit_code: bool,
}

pub struct Apply {
    pub manifests: Manifests,
    /// How long to wait for one task or lock.
    pub timeout: Duration,
    /// Where a VM reports if its config does not say so.
    pub report_url: Option<String>,
    pub report_ca: Option<PathBuf>,
}

pub struct Adopt {
    /// A directory with a cluster's `config.yaml`.
    pub cluster: Option<PathBuf>,
    pub access: Access,
    /// Without any, all that the token can see.
    pub vmids: Vec<u32>,
    /// Add the SSH keys that the SOPS file lacks to it.
    pub adopt_secrets: bool,
    /// The directory for the manifests. Without it, they go to stdout.
    pub output: Option<PathBuf>,
}
