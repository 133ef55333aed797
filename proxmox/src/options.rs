//! The arguments of `pilotlight pve`.

use crate::fingerprint::Fingerprint;
use clap::{Args, Subcommand};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Subcommand)]
pub enum Command {
    /// Show what apply would change, and what would follow from it
    Plan(Plan),
    /// Make the VMs match their manifests; nothing is ever deleted
    Apply(Apply),
    /// Write manifests from the live VMs
    Adopt(Adopt),
}

#[derive(Args)]
pub struct Access {
    /// Such as https://pve.example:8006; the token comes from PVE_API_TOKEN
    #[arg(long)]
    pub(crate) url: String,
    /// Trust only this authority, such as a copy of /etc/pve/pve-root-ca.pem
    #[arg(long, value_name = "FILE", group = "trust")]
    pub(crate) ca_file: Option<PathBuf>,
    /// Trust only the certificate with this SHA-256 fingerprint
    #[arg(long, value_name = "SHA256", group = "trust")]
    pub(crate) fingerprint: Option<Fingerprint>,
    /// Trust any certificate, which lets anyone on the path take the token
    #[arg(long, group = "trust")]
    pub(crate) insecure: bool,
    /// An age-encrypted SOPS file with cloud-init.ssh-keys and cloud-init.passwords
    #[arg(long, value_name = "FILE")]
    pub(crate) secrets: Option<PathBuf>,
    /// The most requests under way at once
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u8).range(1..=64))]
    pub(crate) concurrency: u8,
    /// Print each request's method, path and status
    #[arg(short, long)]
    pub(crate) verbose: bool,
}

#[derive(Args)]
pub struct Manifests {
    /// Manifest files, directories of them, or a resources.yaml
    #[arg(required = true, value_name = "MANIFEST")]
    pub(crate) paths: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) access: Access,
    /// Treat warnings and anomalies as errors
    #[arg(long)]
    pub(crate) strict: bool,
    /// Manage live VMs that lack the proxops tag: these ones, or without a value all
    #[arg(long, value_name = "VMID,...", num_args = 0.., require_equals = true, value_delimiter = ',')]
    take_over: Option<Vec<u32>>,
}

impl Manifests {
    pub(crate) fn takes_over(&self, vmid: u32) -> bool {
        self.take_over.as_ref().is_some_and(|named| named.is_empty() || named.contains(&vmid))
    }
}

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    pub(crate) manifests: Manifests,
    /// Print the plan as JSON
    #[arg(long)]
    pub(crate) json: bool,
    /// Exit 3 if there is anything to change
    #[arg(long)]
    pub(crate) detailed_exit_code: bool,
}

#[derive(Args)]
pub struct Apply {
    #[command(flatten)]
    pub(crate) manifests: Manifests,
    /// How long to wait for one task or lock, such as 90s or 10m
    #[arg(long, value_name = "T", default_value = "30m", value_parser = pilotlight_system::duration::parse)]
    pub(crate) timeout: Duration,
}

#[derive(Args)]
pub struct Adopt {
    #[command(flatten)]
    pub(crate) access: Access,
    /// Only these VMs [default: all that the token can see]
    #[arg(long = "vmid", value_name = "VMID,...", value_delimiter = ',')]
    pub(crate) vmids: Vec<u32>,
    /// Add the SSH keys that the SOPS file lacks to it
    #[arg(long, requires = "secrets")]
    pub(crate) adopt_secrets: bool,
    /// Write vm/NAME.yaml and templatevm/NAME.yaml here, and not to stdout
    #[arg(short, long, value_name = "DIR")]
    pub(crate) output: Option<PathBuf>,
}
