//! The arguments that shape the run of `try`.

use clap::Args;
use pilotlight_system::duration;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Args)]
pub struct Trial {
    /// A script to run in the guest, as root, after each boot; the trial fails unless it exits 0
    #[arg(long = "assert", value_name = "SCRIPT")]
    assertions: Option<PathBuf>,
    /// Boot a second time, to see what a reboot keeps and repeats
    #[arg(long)]
    reboot: bool,
    /// Open a shell in the guest after the last boot
    #[arg(long)]
    shell: bool,
    /// Let the guest reach the networks that this machine can reach
    #[arg(long)]
    network: bool,
    /// How long provisioning may take, such as 90s or 10m
    #[arg(long, value_name = "T", default_value = "10m", value_parser = duration::parse)]
    timeout: Duration,
    /// Fail the trial if the node is `degraded`
    #[arg(long)]
    strict: bool,
    /// Print the last Report as JSON
    #[arg(long)]
    json: bool,
    /// Stream all output, and not only the steps
    #[arg(short, long)]
    verbose: bool,
}

impl From<Trial> for pilotlight_guest::Trial {
    fn from(arguments: Trial) -> Self {
        let Trial { assertions, reboot, shell, network, timeout, strict, json, verbose } =
            arguments;
        Self {
            assertions,
            reboot,
            shell,
            network,
            timeout,
            strict,
            json,
            verbose,
            secrets: Default::default(),
            control_plane: None,
        }
    }
}
