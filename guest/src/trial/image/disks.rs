//! The VM's disks, in a directory that goes when the trial does. The image itself is only read.

use super::{Firmware, Machine};
use crate::{Error, host};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

pub const OVERLAY: &str = "root.qcow2";
/// A cloud's disk is larger than its image, and the image grows into it.
const MORE_ROOM: &str = "+16G";

pub struct Disks {
    directory: PathBuf,
    /// Removes the directory once its input ends, so also if we are killed.
    remover: Child,
}

impl Disks {
    pub fn new(machine: &Machine) -> Result<Self, Error> {
        let image = &machine.image;
        let reading = || Error::doing(format!("read {}", image.display()));
        let mut magic = Vec::new();
        File::open(image)
            .and_then(|file| file.take(4).read_to_end(&mut magic))
            .map_err(reading())?;
        let format = if magic == b"QFI\xfb" { "qcow2" } else { "raw" };
        let image = fs::canonicalize(image).map_err(reading())?;

        let directory = tempfile::Builder::new().prefix("pilotlight-vm-").tempdir_in("/var/tmp");
        let directory = directory.map_err(Error::doing("make a directory in /var/tmp"))?;
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        fs::set_permissions(&directory, private).map_err(Error::doing("protect the VM's files"))?;
        let mut remover = host::surviving_script("remove-vm", "cat; rm -rf -- \"$1\"");
        let remover = remover.arg(directory.path()).spawn().map_err(Error::doing("start bash"))?;
        let disks = Self { directory: directory.keep(), remover };

        let create = ["create", "-q", "-f", "qcow2", "-F", format, "-b"];
        disks.run(Command::new("qemu-img").args(create).arg(image).arg(OVERLAY))?;
        disks.run(Command::new("qemu-img").args(["resize", "-q", OVERLAY, MORE_ROOM]))?;
        for (index, bytes) in machine.disks.iter().enumerate() {
            let file = File::create(disks.path(&blank_name(index)));
            file.and_then(|file| file.set_len(*bytes))
                .map_err(Error::doing("make a blank disk"))?;
        }
        Ok(disks)
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// An image that has no code in its first sector can only be meant for UEFI.
    pub fn firmware_of(&self, image: &Path) -> Result<Firmware, Error> {
        let copy =
            ["dd", "-f", "qcow2", "bs=512", "count=1", &format!("if={OVERLAY}"), "of=sector"];
        self.run(Command::new("qemu-img").args(copy))?;
        let sector = fs::read(self.path("sector")).map_err(Error::doing("read the image"))?;
        if !sector.ends_with(&[0x55, 0xaa]) {
            return Err(Error::Failed(format!(
                "{} is no bootable disk in qcow2 or raw format\n  fix: unpack it if it is compressed, or convert it with `qemu-img convert -O qcow2`",
                image.display()
            )));
        }
        let has_code = sector.iter().take(440).any(|byte| *byte != 0);
        Ok(if has_code { Firmware::Bios } else { Firmware::Uefi })
    }

    /// What the VM has written, to its disks, its console and its ports.
    pub fn used_bytes(&self) -> u64 {
        used_bytes(&self.directory)
    }

    fn run(&self, command: &mut Command) -> Result<(), Error> {
        let output = command.current_dir(&self.directory).output();
        let output = output.map_err(Error::doing("start qemu-img"))?;
        if output.status.success() {
            return Ok(());
        }
        Err(Error::Failed(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
    }
}

pub fn blank_name(index: usize) -> String {
    format!("disk{}", index + 1)
}

fn used_bytes(directory: &Path) -> u64 {
    let mut bytes = 0;
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        match entry.metadata() {
            Ok(metadata) if metadata.is_dir() => bytes += used_bytes(&entry.path()),
            Ok(metadata) => bytes += metadata.blocks() * 512,
            Err(_) => {}
        }
    }
    bytes
}

impl Drop for Disks {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.remover.wait();
    }
}
