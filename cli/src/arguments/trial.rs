//! The arguments that shape the run of `try`.

use clap::{Args, ValueEnum};
use pilotlight_guest::Machine;
use pilotlight_system::duration;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Args)]
pub struct Trial {
    /// Boot this cloud image, in qcow2 or raw format, under QEMU; that needs no root [default: a Debian container]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["shell", "seal"])]
    image: Option<PathBuf>,
    /// Give the VM a blank disk of this size, such as 10G; repeat it for more
    #[arg(long = "disk", value_name = "SIZE", requires = "image", value_parser = disk_size)]
    disks: Vec<u64>,
    /// How the VM's disks are attached
    #[arg(long, value_enum, default_value = "virtio", requires = "image")]
    disk_bus: Bus,
    /// The VM's firmware [default: bios, if the image has a boot sector]
    #[arg(long, value_enum, requires = "image")]
    firmware: Option<Firmware>,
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

#[derive(Clone, Copy, ValueEnum)]
enum Bus {
    /// The first blank disk is /dev/vdb
    Virtio,
    /// The first blank disk is /dev/sdb
    Scsi,
}

#[derive(Clone, Copy, ValueEnum)]
enum Firmware {
    Bios,
    Uefi,
}

fn disk_size(text: &str) -> Result<u64, &'static str> {
    pilotlight_guest::parse_size(text).ok_or("give a size of at least 16M, such as 512M or 10G")
}

impl From<Trial> for pilotlight_guest::Trial {
    fn from(arguments: Trial) -> Self {
        let Trial {
            image,
            disks,
            disk_bus,
            firmware,
            assertions,
            reboot,
            shell,
            network,
            timeout,
            strict,
            json,
            verbose,
        } = arguments;
        let bus = match disk_bus {
            Bus::Virtio => pilotlight_guest::Bus::Virtio,
            Bus::Scsi => pilotlight_guest::Bus::Scsi,
        };
        let firmware = firmware.map(|firmware| match firmware {
            Firmware::Bios => pilotlight_guest::Firmware::Bios,
            Firmware::Uefi => pilotlight_guest::Firmware::Uefi,
        });
        Self {
            machine: image.map(|image| Machine { image, disks, bus, firmware }),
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
