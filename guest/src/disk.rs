//! The file system that takes all that a guest writes. Its size is the guest's limit.
//!
//! It lives in a file with no name, and is mounted only in a mount namespace that we hold open. The
//! kernel therefore frees the mount, the loop device and the space however this program ends.

use crate::{Error, host};
use nix::sys::statvfs::{fstatvfs, statvfs};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

/// Not /tmp, which may be in memory.
const STORAGE: &str = "/var/tmp";
/// Where the commands in the namespace see the disk.
pub const MOUNT_POINT: &str = "/run/pilotlight-guest";
/// A disk with less than this free counts as full.
const LARGEST_MARGIN_BYTES: u64 = 64 << 20;

pub struct Disk {
    directory: Held,
    namespace: Held,
    bytes: u64,
}

impl Disk {
    pub fn new(bytes: u64) -> Result<Self, Error> {
        let making = || Error::doing(format!("make the guest's disk in {STORAGE}"));
        let file = tempfile::tempfile_in(STORAGE).map_err(making())?;
        file.set_len(bytes).map_err(making())?;
        let file = Held::new(file);

        let mut command =
            host::script_in(&["--mount"], "make-disk", include_str!("shell/make-disk.sh"));
        command.arg(&file.path).arg(MOUNT_POINT).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut script = command.spawn().map_err(making())?;
        let disk = Self::take_over(&mut script, bytes);
        // This closes the script's input, which lets it end.
        let output = script.wait_with_output().map_err(making())?;
        if !output.status.success() {
            return Err(Error::Missing(format!(
                "cannot limit what the guest writes, as its disk could not be mounted:\n{}\n  \
                fix: run this where root can mount ext4 on a loop device; `modprobe loop` may be enough",
                String::from_utf8_lossy(&output.stderr).trim_end()
            )));
        }
        disk.map_err(making())
    }

    /// The script prints one byte once the disk is mounted and is its working directory.
    fn take_over(script: &mut Child, bytes: u64) -> io::Result<Self> {
        if let Some(stdout) = &mut script.stdout {
            stdout.read_exact(&mut [0])?;
        }
        Ok(Self {
            directory: Held::new(File::open(format!("/proc/{}/cwd", script.id()))?),
            namespace: Held::new(File::open(format!("/proc/{}/ns/mnt", script.id()))?),
            bytes,
        })
    }

    /// The way to the disk from outside the namespace.
    pub fn directory(&self) -> &Path {
        &self.directory.path
    }

    pub fn namespace(&self) -> &Path {
        &self.namespace.path
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Nearly full counts, since a program whose write fails often removes its file at once.
    pub fn is_full(&self) -> bool {
        let Ok(usage) = fstatvfs(&self.directory.file) else { return false };
        let margin = (self.bytes / 8).min(LARGEST_MARGIN_BYTES);
        let free = widen(usage.blocks_available()).saturating_mul(widen(usage.fragment_size()));
        free < margin || usage.files_available() == 0
    }
}

pub fn free_on_this_machine() -> Option<u64> {
    let usage = statvfs(STORAGE).ok()?;
    widen(usage.blocks_available()).checked_mul(widen(usage.fragment_size()))
}

/// The width of these numbers differs between platforms.
fn widen(number: impl Into<u64>) -> u64 {
    number.into()
}

/// An open file, with a path that also works in the programs that we start.
struct Held {
    file: File,
    path: PathBuf,
}

impl Held {
    fn new(file: File) -> Self {
        let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into();
        Self { file, path }
    }
}
