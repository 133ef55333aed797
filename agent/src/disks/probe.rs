//! Looks at a disk itself, and not at udev's memory of it.

use crate::attempt::Attempt;
use crate::error::{Error, IoContext};
use pilotlight_protocol::disk::partition_path;
use pilotlight_system::process::Ending;
use std::fs::{self, File};
use std::io::{Seek, SeekFrom};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

/// A cloud may attach a data disk a little after the boot has begun.
const ARRIVAL_SECONDS: u32 = 30;
const BLKID_FOUND_NOTHING: i32 = 2;

pub struct Disk {
    pub whole: Volume,
    pub partitions: Vec<Volume>,
    pub bytes: u64,
    pub is_partition: bool,
}

pub struct Volume {
    pub path: String,
    /// The type of its file system, RAID, LVM or other signature.
    pub content: Option<String>,
    pub label: Option<String>,
    /// A lowercase GUID, or two hex digits.
    pub partition_type: String,
}

/// There is nothing to wait for where udev doesn't run.
pub fn settle(attempt: &mut Attempt<'_>) {
    let _ = attempt.ask("udevadm", &["settle"]);
}

pub fn disk(device: &str, attempt: &mut Attempt<'_>) -> Result<Disk, Error> {
    settle(attempt);
    for _ in (0..ARRIVAL_SECONDS).take_while(|_| !Path::new(device).exists()) {
        std::thread::sleep(Duration::from_secs(1));
    }
    let real = fs::canonicalize(device).context("find", device)?;
    // blkid answers alike for a blank device and for one that it cannot read.
    let mut file = File::open(&real).context("open", &real)?;
    if !file.metadata().context("inspect", &real)?.file_type().is_block_device() {
        return Err(Error::Refused(format!("{device} is no block device")));
    }
    std::io::Read::read_exact(&mut file, &mut [0; 4096]).context("read", &real)?;
    let bytes = file.seek(SeekFrom::End(0)).context("measure", &real)?;

    let path = real.to_string_lossy().into_owned();
    let name = real.file_name().unwrap_or_default();
    let is_partition = Path::new("/sys/class/block").join(name).join("partition").exists();
    let (whole, has_table) = volume(path.clone(), attempt)?;
    let mut partitions = Vec::new();
    if has_table && !is_partition {
        let table: serde_json::Value =
            serde_json::from_str(&attempt.ask("sfdisk", &["--json", &path])?)?;
        for entry in table
            .pointer("/partitiontable/partitions")
            .and_then(|list| list.as_array())
            .into_iter()
            .flatten()
        {
            let text =
                |key: &str| entry.get(key).and_then(|value| value.as_str()).unwrap_or_default();
            let number = text("node")
                .rsplit(|c: char| !c.is_ascii_digit())
                .next()
                .and_then(|number| number.parse().ok());
            let partition = partition_path(&path, number.unwrap_or(0));
            File::open(&partition).context("open", &partition)?;
            let partition_type = format!("{:0>2}", text("type").to_ascii_lowercase());
            partitions.push(Volume { partition_type, ..volume(partition, attempt)?.0 });
        }
    }
    Ok(Disk { whole, partitions, bytes, is_partition })
}

/// Also tells whether it has a partition table.
fn volume(path: String, attempt: &mut Attempt<'_>) -> Result<(Volume, bool), Error> {
    let mut tag = |name: &str| match attempt
        .ask("blkid", &["--probe", "--match-tag", name, "--output", "value", &path])
    {
        Ok(value) => {
            Ok(Some(value.trim_end_matches('\n').to_owned()).filter(|value| !value.is_empty()))
        }
        Err(Error::Ended(Ending::Exited(BLKID_FOUND_NOTHING))) => Ok(None),
        Err(error) => Err(error),
    };
    let (content, label, table) = (tag("TYPE")?, tag("LABEL")?, tag("PTTYPE")?);
    Ok((Volume { path, content, label, partition_type: String::new() }, table.is_some()))
}

/// Linux refuses an exclusive open of a device that is mounted or held, or that has such a partition.
pub fn require_unused(path: &str) -> Result<(), Error> {
    File::options()
        .read(true)
        .custom_flags(nix::libc::O_EXCL)
        .open(path)
        .map(drop)
        .context("take over", path)
}
