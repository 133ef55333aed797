//! The arguments of `pilotlight pve`.

use super::Accept;
use clap::{Args, Subcommand};
use pilotlight_proxmox::{Fingerprint, options};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Subcommand)]
pub enum Pve {
    /// Show what apply would change, and what would follow from it
    #[command(
        after_help = "Example:\n  pilotlight pve plan vms.yaml --url https://pve.example:8006 --ca-file pve-root-ca.pem"
    )]
    Plan(Plan),
    /// Make the VMs match their manifests; nothing is ever deleted
    #[command(after_help = "Example:\n  pilotlight pve apply clusters/prod --wait")]
    Apply(Apply),
    /// Write manifests from the live VMs
    #[command(
        after_help = "Example:\n  pilotlight pve adopt -o fleet --url https://pve.example:8006"
    )]
    Adopt(Adopt),
}

#[derive(Args)]
struct Access {
    /// Such as https://pve.example:8006; the token comes from PVE_API_TOKEN [default: as the cluster's config.yaml says]
    #[arg(long)]
    url: Option<String>,
    /// Trust only this authority, such as a copy of /etc/pve/pve-root-ca.pem
    #[arg(long, value_name = "FILE", group = "trust")]
    ca_file: Option<PathBuf>,
    /// Trust only the certificate with this SHA-256 fingerprint
    #[arg(long, value_name = "SHA256", group = "trust")]
    fingerprint: Option<Fingerprint>,
    /// Trust any certificate, which lets anyone on the path take the token
    #[arg(long, group = "trust")]
    insecure: bool,
    /// An age-encrypted SOPS file with cloud-init.ssh-keys and cloud-init.passwords
    #[arg(long, value_name = "FILE")]
    secrets: Option<PathBuf>,
    /// The most requests under way at once
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u8).range(1..=64))]
    concurrency: u8,
    /// Print each request's method, path and status
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Args)]
struct Manifests {
    /// Manifest files, directories of them, a resources.yaml, or a ProxOps repository or its clusters/NAME
    #[arg(required = true, value_name = "MANIFEST")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    access: Access,
    /// Treat anomalies, and warnings about a manifest or a config, as errors
    #[arg(long)]
    strict: bool,
    /// Manage live VMs that lack the proxops tag: these ones, or without a value all
    #[arg(long, value_name = "VMID,...", num_args = 0.., require_equals = true, value_delimiter = ',')]
    take_over: Option<Vec<u32>>,
}

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    manifests: Manifests,
    /// Print the plan as JSON
    #[arg(long)]
    json: bool,
    /// Exit 3 if there is anything to change
    #[arg(long)]
    detailed_exit_code: bool,
}

#[derive(Args)]
pub struct Apply {
    #[command(flatten)]
    manifests: Manifests,
    /// How long to wait for one task or lock, and for the verdicts, such as 90s or 10m
    #[arg(long, value_name = "T", default_value = "30m", value_parser = pilotlight_system::duration::parse)]
    timeout: Duration,
    /// Wait until each VM that was started has reported, and exit 0 only if all have succeeded
    #[arg(long)]
    wait: bool,
    /// Let this verdict pass too
    #[arg(long, value_name = "VERDICT", requires = "wait")]
    accept: Option<Accept>,
    /// The control plane of VMs whose config names none. Its admin token comes from $PILOTLIGHT_ADMIN_TOKEN
    #[arg(long, value_name = "URL", requires = "wait")]
    report_url: Option<String>,
    /// The certificate of its private authority
    #[arg(long, value_name = "FILE", requires = "report_url")]
    report_ca: Option<PathBuf>,
}

/// What `apply --wait` asks of the VMs.
pub struct Wait {
    pub timeout: Duration,
    pub accept: Option<Accept>,
}

impl Pve {
    pub fn wait(&self) -> Option<Wait> {
        let Self::Apply(apply) = self else { return None };
        apply.wait.then_some(Wait { timeout: apply.timeout, accept: apply.accept })
    }
}

#[derive(Args)]
pub struct Adopt {
    /// A ProxOps clusters/NAME, whose config.yaml takes the place of --url and --secrets
    cluster: Option<PathBuf>,
    #[command(flatten)]
    access: Access,
    /// Only these VMs [default: all that the token can see]
    #[arg(long = "vmid", value_name = "VMID,...", value_delimiter = ',')]
    vmids: Vec<u32>,
    /// Add the SSH keys that the SOPS file lacks to it
    #[arg(long)]
    adopt_secrets: bool,
    /// Write vm/NAME.yaml and templatevm/NAME.yaml here, and not to stdout
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl From<Pve> for options::Command {
    fn from(command: Pve) -> Self {
        match command {
            Pve::Plan(plan) => Self::Plan(options::Plan {
                manifests: plan.manifests.into(),
                json: plan.json,
                detailed_exit_code: plan.detailed_exit_code,
            }),
            Pve::Apply(apply) => Self::Apply(options::Apply {
                manifests: apply.manifests.into(),
                timeout: apply.timeout,
                report_url: apply.report_url,
                report_ca: apply.report_ca,
            }),
            Pve::Adopt(adopt) => Self::Adopt(options::Adopt {
                cluster: adopt.cluster,
                access: adopt.access.into(),
                vmids: adopt.vmids,
                adopt_secrets: adopt.adopt_secrets,
                output: adopt.output,
            }),
        }
    }
}

impl From<Manifests> for options::Manifests {
    fn from(manifests: Manifests) -> Self {
        let take_over = match manifests.take_over {
            None => options::TakeOver::None,
            Some(vmids) if vmids.is_empty() => options::TakeOver::All,
            Some(vmids) => options::TakeOver::Only(vmids),
        };
        Self {
            paths: manifests.paths,
            access: manifests.access.into(),
            strict: manifests.strict,
            take_over,
        }
    }
}

impl From<Access> for options::Access {
    fn from(access: Access) -> Self {
        Self {
            url: access.url,
            ca_file: access.ca_file,
            fingerprint: access.fingerprint,
            insecure: access.insecure,
            secrets: access.secrets,
            concurrency: access.concurrency,
            verbose: access.verbose,
        }
    }
}
