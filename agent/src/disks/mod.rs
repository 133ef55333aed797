//! Partitions and formats as cloud-init does, except that data goes only where the Plan says
//! `overwrite`, `remove` or `replace`.

mod probe;

use crate::attempt::Attempt;
use crate::error::Error;
use pilotlight_protocol::disk::{
    Formatting, Layout, Part, Partitioning, Place, Table, partition_path,
};
use pilotlight_protocol::plan::Invocation;
use probe::{Disk, Volume};

/// Partitions that hold no file system and are still not free: extended, BIOS boot and Microsoft reserved.
const STRUCTURAL_TYPES: &[&str] = &[
    "05",
    "0f",
    "85",
    "21686148-6449-6e6f-744e-656564454649",
    "e3c9e316-0b5c-4db8-817d-f92df00215ae",
];

pub fn partition(wanted: &Partitioning, attempt: &mut Attempt<'_>) -> Result<(), Error> {
    let disk = probe::disk(&wanted.device, attempt)?;
    let path = disk.whole.path.as_str();
    if disk.is_partition {
        return Err(Error::Refused(format!("{path} is a partition, and not a disk")));
    }
    let single = [Part { percent: 100, types: Vec::new() }];
    let (parts, matches) = match &wanted.layout {
        Layout::Remove => return wipe(&disk, attempt),
        Layout::Single => (single.as_slice(), !disk.partitions.is_empty()),
        Layout::Parts(parts) => {
            let fits = |(part, found): (&Part, &Volume)| {
                part.types.is_empty() || part.types.contains(&found.partition_type)
            };
            (
                parts.as_slice(),
                parts.len() == disk.partitions.len()
                    && parts.iter().zip(&disk.partitions).all(fits),
            )
        }
    };
    let is_used = !disk.partitions.is_empty() || disk.whole.content.is_some();
    if matches || (is_used && !wanted.overwrite) {
        attempt.say(&format!(
            "{path} {}, and is left as it is",
            if matches { "has this layout" } else { "is in use" }
        ));
        return Ok(());
    }
    if is_used {
        wipe(&disk, attempt)?;
    }
    let mut script = format!("label: {}\n", if wanted.table == Table::Gpt { "gpt" } else { "dos" });
    for (index, part) in parts.iter().enumerate() {
        let mebibytes = (disk.bytes >> 20) * u64::from(part.percent) / 100;
        let size = if index + 1 == parts.len() { String::new() } else { format!("{mebibytes}MiB") };
        script += &format!(",{size},{}\n", part.types.first().map_or("L", String::as_str));
    }
    attempt.say(&format!("+ sfdisk {path}\n{}", script.trim_end()));
    // A signature that turns up in a new partition is left for the format step to judge.
    let sfdisk = "printf %s \"$1\" | sfdisk --quiet --lock --wipe-partitions never \"$2\"";
    attempt.invoke(&Invocation::new("sh", ["-c", sfdisk, "sh", &script, path]), None)?;
    probe::settle(attempt);
    Ok(())
}

/// wipefs refuses a device that is mounted or otherwise held, and all are tried before any is wiped.
fn wipe(disk: &Disk, attempt: &mut Attempt<'_>) -> Result<(), Error> {
    probe::require_unused(&disk.whole.path)?;
    for volume in &disk.partitions {
        attempt.tool("wipefs", &["--all", &volume.path])?;
    }
    attempt.tool("wipefs", &["--all", "--force", &disk.whole.path])?;
    if !disk.partitions.is_empty() {
        attempt.tool("blockdev", &["--rereadpt", &disk.whole.path])?;
    }
    probe::settle(attempt);
    Ok(())
}

pub fn format(wanted: &Formatting, attempt: &mut Attempt<'_>) -> Result<(), Error> {
    let disk = probe::disk(&wanted.device, attempt)?;
    let path = match choose(wanted, &disk)? {
        Choice::Keep(path) => {
            attempt.say(&format!("{path} has this file system, and is left as it is"));
            return Ok(());
        }
        Choice::Format(path) => path,
    };
    probe::require_unused(path)?;
    if let Some(command) = &wanted.command {
        attempt.tool("sh", &["-c", command, "sh", path])?;
    } else {
        let (program, force, label_option) = match wanted.filesystem.as_str() {
            "swap" => ("mkswap".to_owned(), "-f", "-L"),
            "vfat" => ("mkfs.vfat".to_owned(), "-I", "-n"),
            name => {
                (format!("mkfs.{name}"), if name.starts_with("ext") { "-F" } else { "-f" }, "-L")
            }
        };
        let mut arguments = vec![force];
        arguments.extend(wanted.label.iter().flat_map(|label| [label_option, label]));
        arguments.extend(wanted.options.iter().map(String::as_str).chain([path]));
        attempt.tool(&program, &arguments)?;
    }
    probe::settle(attempt);
    Ok(())
}

#[derive(Debug, PartialEq, Eq)]
enum Choice<'a> {
    Keep(&'a str),
    Format(&'a str),
}

fn choose<'a>(wanted: &Formatting, disk: &'a Disk) -> Result<Choice<'a>, Error> {
    let holds = |volume: &Volume, filesystem: &str| volume.content.as_deref() == Some(filesystem);
    let matches = |volume: &&Volume| {
        holds(volume, &wanted.filesystem)
            && (wanted.place == Place::Any || volume.label == wanted.label)
    };
    let mut volumes = std::iter::once(&disk.whole).chain(&disk.partitions);
    let exact = match wanted.place {
        Place::WholeDevice => &disk.whole,
        Place::Partition(number) => {
            let path = partition_path(&disk.whole.path, number);
            volumes
                .find(|volume| volume.path == path)
                .ok_or_else(|| Error::Refused(format!("{path} does not exist")))?
        }
        Place::Any | Place::Auto => {
            let is_replaceable = |volume: &&Volume| {
                wanted.place == Place::Any
                    && wanted.replace.as_deref().is_some_and(|old| holds(volume, old))
            };
            let is_free = |volume: &&Volume| {
                volume.content.is_none()
                    && !STRUCTURAL_TYPES.contains(&volume.partition_type.as_str())
            };
            let blank_disk =
                Some(&disk.whole).filter(|whole| disk.partitions.is_empty() && is_free(whole));
            let place = volumes
                .clone()
                .find(is_replaceable)
                .or_else(|| disk.partitions.iter().find(is_free))
                .or(blank_disk);
            return match (volumes.find(matches), place) {
                (Some(found), _) => Ok(Choice::Keep(&found.path)),
                (None, Some(place)) => Ok(Choice::Format(&place.path)),
                (None, None) => Err(Error::Refused(format!(
                    "{} has no empty place for {}; its data is kept",
                    disk.whole.path, wanted.filesystem
                ))),
            };
        }
    };
    let has_partitions = wanted.place == Place::WholeDevice && !disk.partitions.is_empty();
    match exact.content.as_deref().or(has_partitions.then_some("partitions")) {
        _ if wanted.overwrite => Ok(Choice::Format(&exact.path)),
        None => Ok(Choice::Format(&exact.path)),
        Some(_) if matches(&exact) => Ok(Choice::Keep(&exact.path)),
        Some(content) => Err(Error::Refused(format!(
            "{} holds other data ({content}), which is kept; `overwrite: true` would format it",
            exact.path
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The disk's own content and then each partition's, as `type:label`.
    fn decide(place: Place, overwrite: bool, contents: &[&str]) -> String {
        let mut volumes = contents.iter().enumerate().map(|(index, content)| Volume {
            path: if index == 0 { "sdb".to_owned() } else { format!("sdb{index}") },
            content: content.split(':').next().filter(|kind| !kind.is_empty()).map(str::to_owned),
            label: content.split(':').nth(1).map(str::to_owned),
            partition_type: String::new(),
        });
        let disk = Disk {
            whole: volumes.next().unwrap(),
            partitions: volumes.collect(),
            bytes: 0,
            is_partition: false,
        };
        let (device, filesystem, label) =
            ("sdb".to_owned(), "ext4".to_owned(), Some("data".to_owned()));
        let wanted = Formatting {
            device,
            place,
            filesystem,
            label,
            overwrite,
            replace: Some("ntfs".to_owned()),
            options: Vec::new(),
            command: None,
        };
        choose(&wanted, &disk)
            .map_or("refuse".to_owned(), |choice| format!("{choice:?}").replace('"', ""))
    }

    #[test]
    fn data_goes_only_on_explicit_request() {
        let cases: &[(Place, bool, &[&str], &str)] = &[
            (Place::Any, false, &[""], "Format(sdb)"),
            (Place::Any, true, &["ext4:old"], "Keep(sdb)"),
            (Place::Any, true, &["xfs"], "refuse"),
            (Place::Any, false, &["", "xfs"], "refuse"),
            (Place::Any, false, &["", "xfs", ""], "Format(sdb2)"),
            (Place::Any, false, &["", "", "ext4"], "Keep(sdb2)"),
            (Place::Any, false, &["", "ntfs"], "Format(sdb1)"),
            (Place::Auto, false, &["", "ntfs"], "refuse"),
            (Place::Auto, false, &["", "ext4:old", ""], "Format(sdb2)"),
            (Place::Partition(1), false, &["", "ext4:data"], "Keep(sdb1)"),
            (Place::Partition(1), false, &["", "ext4:old"], "refuse"),
            (Place::Partition(1), true, &["", "ext4:data"], "Format(sdb1)"),
            (Place::Partition(2), true, &["", ""], "refuse"),
            (Place::WholeDevice, false, &["", ""], "refuse"),
            (Place::WholeDevice, true, &["", "xfs"], "Format(sdb)"),
        ];
        for (place, overwrite, contents, expected) in cases {
            assert_eq!(
                decide(*place, *overwrite, contents),
                *expected,
                "{place:?} {overwrite} {contents:?}"
            );
        }
    }
}
