//! QEMU's command line. Every file in it is named relative to the VM's directory, so none needs escaping.

use super::disks::{self, Disks, OVERLAY};
use super::{Bus, Machine, kit};
use crate::limits::MIB;
use crate::trial::exchange;
use crate::{Error, Limits, host};
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

pub const TOOLS: host::Tools = &[
    ("qemu-system-x86_64", "qemu-system-x86"),
    ("qemu-img", "qemu-utils"),
    ("setpriv", "util-linux"),
];
pub const KIT: &str = "kit.iso";
pub const IGNITION: &str = "config.ign";
pub const CONSOLE: &str = "console";
/// Each port is a file of the exchange.
pub const PORTS: [&str; 5] = ["boots", "log", "asserted", "assert-status", "report"];
const UEFI_CODE: &str = "uefi-code";
const UEFI_VARIABLES: &str = "uefi-variables";
/// Where Debian, Fedora and Arch keep the firmware. Its variables are beside it, with `VARS` for `CODE`.
const UEFI_PATHS: [&str; 4] = [
    "/usr/share/OVMF/OVMF_CODE_4M.fd",
    "/usr/share/OVMF/OVMF_CODE.fd",
    "/usr/share/edk2/ovmf/OVMF_CODE.fd",
    "/usr/share/edk2/x64/OVMF_CODE.4m.fd",
];

pub fn has_kvm() -> bool {
    File::options().read(true).write(true).open("/dev/kvm").is_ok()
}

pub fn copy_uefi(disks: &Disks) -> Result<(), Error> {
    let Some(code) = UEFI_PATHS.iter().find(|path| Path::new(path).exists()) else {
        return Err(Error::Missing(
            "this image needs UEFI firmware\n  fix: on Debian or Ubuntu, apt-get install ovmf"
                .to_owned(),
        ));
    };
    for (from, to) in
        [(code.to_string(), UEFI_CODE), (code.replace("CODE", "VARS"), UEFI_VARIABLES)]
    {
        let copied = fs::read(&from).and_then(|bytes| fs::write(disks.path(to), bytes));
        copied.map_err(Error::doing(format!("copy {from}")))?;
    }
    Ok(())
}

/// It has the firmware and the Ignition config if they lie in the directory.
pub fn command(machine: &Machine, disks: &Disks, network: bool, limits: &Limits) -> Command {
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig", "KILL", "qemu-system-x86_64", "-nodefaults"]);
    command.current_dir(disks.directory());
    let mut add = |option: &str, value: &str| {
        command.args([option, value]);
    };
    // An emulated second processor gains little in a boot, and on a busy machine the two wait for each other.
    if has_kvm() {
        add("-accel", "kvm");
        add("-smp", "2");
    }
    add("-accel", "tcg");
    add("-machine", "q35");
    // Some distributions need more than QEMU's usual processor has.
    add("-cpu", "max");
    add("-m", &(limits.memory_bytes / MIB).to_string());
    add("-display", "none");
    // Some boot loaders hang without a screen.
    add("-device", "VGA");
    add("-serial", &format!("file:{CONSOLE}"));
    add("-device", "virtio-rng-pci");
    // So that cloud-init looks for no other datasource.
    add("-smbios", "type=1,serial=ds=nocloud");
    let restrict = if network { "off" } else { "on" };
    add("-netdev", &format!("user,id=outside,ipv6=off,restrict={restrict}"));
    add("-device", "virtio-net-pci,netdev=outside,romfile=");

    let device = match machine.bus {
        Bus::Virtio => "virtio-blk-pci",
        Bus::Scsi => {
            add("-device", "virtio-scsi-pci");
            "scsi-hd"
        }
    };
    add("-drive", &format!("file={OVERLAY},format=qcow2,if=none,id=root,cache=unsafe"));
    add("-device", &format!("{device},drive=root,bootindex=0"));
    for name in (0..machine.disks.len()).map(disks::blank_name) {
        add("-drive", &format!("file={name},format=raw,if=none,id={name},cache=unsafe"));
        add("-device", &format!("{device},drive={name},serial={name}"));
    }
    // It comes last, so that the other disks have the names that they would have without it.
    add("-drive", &format!("file={KIT},format=raw,if=none,id=kit,readonly=on"));
    add("-device", &format!("virtio-blk-pci,drive=kit,serial={}", kit::SERIAL));

    add("-device", "virtio-serial-pci");
    for port in PORTS {
        add("-chardev", &format!("file,id={port},path={}/{port}", exchange::NAME));
        add("-device", &format!("virtserialport,chardev={port},name=trial.{port}"));
    }
    if disks.path(UEFI_CODE).exists() {
        add("-drive", &format!("file={UEFI_CODE},if=pflash,format=raw,readonly=on"));
        add("-drive", &format!("file={UEFI_VARIABLES},if=pflash,format=raw"));
    }
    if disks.path(IGNITION).exists() {
        for owner in ["com.coreos", "org.flatcar-linux"] {
            add("-fw_cfg", &format!("name=opt/{owner}/config,file={IGNITION}"));
        }
    }
    command
}
