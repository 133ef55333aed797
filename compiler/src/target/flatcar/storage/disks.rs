//! `disk_setup` and `fs_setup`. cloud-init looks at a disk before it writes to it, and Ignition
//! cannot, so nearly all of this goes to the agent.

use super::Device;
use crate::node::agent::Agent;
use crate::node::device::is_partition;
use crate::node::fields;
use crate::target::flatcar::config::Filesystem;
use crate::target::flatcar::{Lowering, Phase};
use crate::target::plan_shell::needs_agent;
use pilotlight_protocol::disk::{
    Formatting, Layout, Part, Partitioning, Place, Table, partition_path,
};
use pilotlight_protocol::plan::Action;
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Value, Yaml};

/// Each MBR code with its GPT type.
const TYPES: &[(&str, &str)] = &[
    ("83", "0fc63daf-8483-4772-8e79-3d69d8477de4"),
    ("82", "0657fd6d-a4ab-43c4-84e5-0933c84b4f4f"),
    ("8e", "e6d6d379-f507-44c2-a23c-238f2a3df928"),
    ("fd", "a19d880f-05fc-4d3b-a006-743f0f84911e"),
    ("ef", "c12a7328-f81f-11d2-ba4b-00a0c93ec93b"),
    ("07", "ebd0a0a2-b9e5-4433-87c0-68b6b72699c7"),
];
/// The file systems that Flatcar can make, with the longest label of each.
const FILESYSTEMS: &[(&str, usize)] = &[
    ("ext4", 16),
    ("xfs", 12),
    ("btrfs", 255),
    ("vfat", 11),
    ("swap", 15),
    ("ext3", 16),
    ("ext2", 16),
];

pub fn partition(lowering: &mut Lowering<'_>) -> Option<()> {
    for (name, definition) in
        fields::map(lowering.get("disk_setup")?, "disk_setup", lowering.found)?.iter()
    {
        let Some(partitioning) = partitioning(name, definition, lowering) else { continue };
        if matches!(lowering.agent, Agent::None) {
            lowering
                .found
                .push(needs_agent(&format!("partitioning {}", partitioning.device), &name.at));
        } else {
            lowering.work.action(
                Phase::Disks,
                format!("partition {}", partitioning.device),
                "disk_setup",
                Action::Partition(partitioning),
            );
        }
    }
    Some(())
}

fn partitioning(
    name: &Yaml,
    definition: &Yaml,
    lowering: &mut Lowering<'_>,
) -> Option<Partitioning> {
    let device = Device::resolve(name.spelling().unwrap_or_default(), &name.at, lowering)?;
    let found = &mut *lowering.found;
    let map = fields::map(definition, "disk_setup entry", found)?;
    fields::only(map, "disk_setup", &["table_type", "layout", "overwrite"], found);
    let table = match fields::text(map, "table_type", found) {
        Some("gpt") => Table::Gpt,
        Some("mbr") | None => Table::Mbr,
        Some(_) => {
            return refuse(&definition.at, "`table_type` is unknown", "use gpt or mbr", found);
        }
    };
    let layout = match map.get("layout").map(|layout| (&layout.value, &layout.at)) {
        None | Some((Value::Bool(false), _)) => {
            found.note(
                Code::Ignored,
                &name.at,
                "as in cloud-init, a disk without a `layout` is left alone",
            );
            return None;
        }
        Some((Value::Bool(true), _)) => Layout::Single,
        Some((Value::Text(word), _)) if word.eq_ignore_ascii_case("remove") => Layout::Remove,
        Some((Value::List(items), at)) => Layout::Parts(parts(items, table, at, found)?),
        Some((_, at)) => {
            return refuse(
                at,
                "this is no layout",
                "use true, remove, or a list of percentages",
                found,
            );
        }
    };
    let overwrite = fields::flag(map, "overwrite", found) == Some(true);
    Some(Partitioning { device: device.path, table, layout, overwrite })
}

fn parts(
    items: &[Yaml],
    table: Table,
    at: &Location,
    found: &mut Diagnostics,
) -> Option<Vec<Part>> {
    let part = |item: &Yaml| {
        let (percent, types) = match item.as_list() {
            Some([percent, kind]) => (percent, partition_types(kind.spelling()?, table)?),
            _ => (item, Vec::new()),
        };
        Some(Part {
            percent: percent
                .spelling()?
                .parse()
                .ok()
                .filter(|percent| (1..=100).contains(percent))?,
            types,
        })
    };
    let parts: Option<Vec<Part>> = items.iter().map(part).collect();
    let fits = |parts: &Vec<Part>| {
        let before_last: usize =
            parts.iter().rev().skip(1).map(|part| usize::from(part.percent)).sum();
        !parts.is_empty() && before_last < 100 && (table == Table::Gpt || parts.len() <= 4)
    };
    let fix = "list whole percentages, or [percentage, type] pairs with a type such as 82 or 83; MBR takes four at most";
    parts
        .filter(fits)
        .or_else(|| refuse(at, "this layout is invalid, or does not fit the disk", fix, found))
}

fn partition_types(written: &str, table: Table) -> Option<Vec<String>> {
    let written = written.to_ascii_lowercase();
    let code = format!(
        "{:0>2}",
        written.strip_suffix("00").filter(|code| code.len() == 2).unwrap_or(&written)
    );
    let is_hex = written.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    match (TYPES.iter().find(|(mbr, gpt)| *mbr == code || *gpt == written), table) {
        (Some((mbr, gpt)), Table::Gpt) => Some(vec![(*gpt).to_owned(), (*mbr).to_owned()]),
        (Some((mbr, gpt)), Table::Mbr) => Some(vec![(*mbr).to_owned(), (*gpt).to_owned()]),
        (None, Table::Gpt) => (is_hex && written.len() == 36).then(|| vec![written]),
        (None, Table::Mbr) => (is_hex && code.len() == 2).then(|| vec![code]),
    }
}

pub fn format(lowering: &mut Lowering<'_>) -> Option<()> {
    for entry in fields::list(lowering.get("fs_setup")?, "fs_setup", lowering.found) {
        let Some(formatting) = formatting(entry, lowering) else { continue };
        if matches!(lowering.agent, Agent::None) {
            let filesystem = for_ignition(formatting, &entry.at, lowering);
            lowering.config.filesystems.extend(lowering.found.take(filesystem));
        } else {
            let name = format!("format {} as {}", formatting.device, formatting.filesystem);
            lowering.work.action(Phase::Disks, name, "fs_setup", Action::Format(formatting));
        }
    }
    Some(())
}

/// Ignition can be trusted with a device that is named exactly: it wipes only when told to.
fn for_ignition(
    formatting: Formatting,
    at: &Location,
    lowering: &mut Lowering<'_>,
) -> Result<Filesystem, Diagnostic> {
    let Formatting { device, place, filesystem, label, overwrite, options, command, .. } =
        formatting;
    let device = match place {
        _ if command.is_some() || ["ext2", "ext3"].contains(&filesystem.as_str()) => {
            return Err(needs_agent(&format!("formatting {device} this way"), at));
        }
        Place::Any | Place::Auto => {
            return Err(needs_agent(
                &format!("choosing where on {device} to make a file system"),
                at,
            ));
        }
        Place::WholeDevice => {
            if !overwrite && !is_partition(&device) {
                let message = format!(
                    "if {device} has partitions, Ignition formats over them, as cloud-init would"
                );
                let fix =
                    "add --agent, which refuses a disk that holds data; or say `overwrite: true`";
                lowering.found.warning(Code::NeedsAgent, at, message, fix);
            }
            device
        }
        Place::Partition(number) => partition_path(&device, number),
    };
    if lowering.config.filesystems.iter().any(|other| other.device == device) {
        return Err(Diagnostic::error(
            Code::BadValue,
            at,
            format!("{device} is formatted twice"),
            "keep one of the two",
        ));
    }
    if !overwrite {
        let message = format!(
            "if {device} is missing or holds another file system, Ignition keeps the data and stops the boot"
        );
        lowering.found.note(Code::Differs, at, message);
    }
    Ok(Filesystem { device, format: filesystem, label, options, wipe: overwrite })
}

fn formatting(entry: &Yaml, lowering: &mut Lowering<'_>) -> Option<Formatting> {
    let map = fields::map(entry, "fs_setup entry", lowering.found)?;
    let known = [
        "device",
        "filesystem",
        "label",
        "partition",
        "overwrite",
        "replace_fs",
        "extra_opts",
        "cmd",
    ];
    fields::only(map, "fs_setup", &known, lowering.found);
    let device = Device::resolve(
        fields::text(map, "device", lowering.found).unwrap_or_default(),
        &entry.at,
        lowering,
    )?;
    let found = &mut *lowering.found;
    let place = match (
        device.partition,
        map.entry("partition")
            .map(|(_, value)| value.spelling().unwrap_or("none").to_ascii_lowercase())
            .as_deref(),
    ) {
        (Some(number), _) => Place::Partition(number),
        (None, None | Some("any")) => Place::Any,
        (None, Some("auto")) => Place::Auto,
        (None, Some("none" | "")) => Place::WholeDevice,
        (None, Some(number)) => match number.parse() {
            Ok(number @ 1..) => Place::Partition(number),
            _ => {
                return refuse(
                    &entry.at,
                    "`partition` is unknown",
                    "use any, auto, none or a number from 1",
                    found,
                );
            }
        },
    };
    if matches!(place, Place::Partition(_)) && is_partition(&device.path) {
        let fix = "name the disk, or use `partition: none`";
        return refuse(
            &entry.at,
            "this device is a partition, and has none of its own",
            fix,
            found,
        );
    }
    let filesystem = fields::text(map, "filesystem", found).unwrap_or_default();
    let label = map
        .get("label")
        .and_then(|label| fields::line(label, "label", found))
        .filter(|label| !label.is_empty());
    let command = command(map, filesystem, label, found);
    match FILESYSTEMS.iter().find(|(name, _)| *name == filesystem) {
        Some((_, longest)) if label.is_some_and(|label| label.len() > *longest) => {
            return refuse(
                &entry.at,
                &format!("a label of {filesystem} has at most {longest} bytes"),
                "shorten it",
                found,
            );
        }
        None if command.is_none() => {
            return refuse(
                &entry.at,
                "Flatcar cannot make this `filesystem`",
                "use ext4, xfs, btrfs, vfat or swap",
                found,
            );
        }
        _ => {}
    }
    let options = map
        .get("extra_opts")
        .map(|options| fields::lines(options, "extra_opts", found))
        .unwrap_or_default();
    Some(Formatting {
        device: device.path,
        place,
        filesystem: filesystem.to_owned(),
        label: label.map(str::to_owned),
        overwrite: fields::flag(map, "overwrite", found) == Some(true),
        replace: fields::text(map, "replace_fs", found)
            .filter(|name| fields::truth(name).is_none())
            .map(str::to_owned),
        options: options.into_iter().map(str::to_owned).collect(),
        command,
    })
}

/// `cmd` is a shell line with Python's `%(name)s` fields.
fn command(
    map: &Mapping,
    filesystem: &str,
    label: Option<&str>,
    found: &mut Diagnostics,
) -> Option<String> {
    let line = fields::lines(map.get("cmd")?, "cmd", found).join(" ");
    let fill = |part: &str| {
        part.replace("%(device)s", "$1")
            .replace("%(filesystem)s", filesystem)
            .replace("%(label)s", label.unwrap_or_default())
    };
    Some(line.split("%%").map(fill).collect::<Vec<_>>().join("%"))
}

fn refuse<T>(at: &Location, message: &str, fix: &str, found: &mut Diagnostics) -> Option<T> {
    found.error(Code::BadValue, at, message, fix);
    None
}
