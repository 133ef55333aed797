//! `disk_setup` and `fs_setup`. When one of their entries fails, cloud-init logs that and goes on.

use super::device::{Aliases, Device, Source, is_partition};
use super::files::parse_path;
use super::partition_types;
use super::problems::Problems;
use super::shape::Shape::{
    self, Dict, Either, Flag, Length, List, Map, Text, UnlistedNumber, Whole, Word,
};
use super::shape::{FieldShapes, TEXT_OR_TEXTS};
use super::template::is_placeholder;
use pilotlight_protocol::disk::{Formatting, Layout, Part, Partitioning, Place, Table};
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::fields::{self, Field, Fields};
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::{Value, Yaml};

const PART: Shape = Either(&[Whole, Length(2, 2, &List(&Either(&[Whole, Text])))]);
const DISK_FIELDS: FieldShapes = &[
    ("table_type", Word(&["mbr", "gpt"])),
    ("overwrite", Flag),
    ("layout", Either(&[Flag, Word(&["remove"]), List(&PART)])),
];
pub const DISK_SETUP: Shape = Dict(&Map(DISK_FIELDS, &[]));

const PARTITION_NUMBER: Shape = UnlistedNumber("name the partition in `device`, and remove this");
const FS_FIELDS: FieldShapes = &[
    ("device", Text),
    ("filesystem", Text),
    ("label", Text),
    ("partition", Either(&[Word(&["auto", "any", "none"]), PARTITION_NUMBER])),
    ("overwrite", Flag),
    ("replace_fs", Text),
    ("extra_opts", TEXT_OR_TEXTS),
    ("cmd", TEXT_OR_TEXTS),
];
pub const FS_SETUP: Shape = List(&Map(FS_FIELDS, &[]));

/// The longest label of each file system, in bytes.
const LABEL_LENGTHS: &[(&str, usize)] = &[
    ("ext4", 16),
    ("xfs", 12),
    ("btrfs", 255),
    ("vfat", 11),
    ("swap", 15),
    ("ext3", 16),
    ("ext2", 16),
];

/// Only the entries that could be carried out without cloud-init.
pub struct Disks {
    pub partitionings: Vec<Located<Partitioning>>,
    pub formattings: Vec<Located<Formatting>>,
    /// The entry that turns the NTFS of Azure's temporary disk into ext4.
    pub azure_resource_disk: Option<Location>,
}

pub fn parse(top: &Fields<'_>, aliases: &Aliases, problems: &mut Problems) -> Disks {
    let mut disks =
        Disks { partitionings: Vec::new(), formattings: Vec::new(), azure_resource_disk: None };
    if let Some(map) = top.get("disk_setup").and_then(|value| problems.fields(value, "disk_setup"))
    {
        for disk in map.all() {
            if let Some(partitioning) = parse_partitioning(disk, aliases, problems) {
                disks.partitionings.push(Located::new(partitioning, &disk.key.at));
            }
        }
    }
    for entry in problems.list(top, "fs_setup") {
        match parse_formatting(entry, aliases, problems) {
            Some(Entry::Device(formatting)) => {
                disks.formattings.push(Located::new(formatting, &entry.at));
            }
            Some(Entry::AzureResourceDisk) => disks.azure_resource_disk = Some(entry.at.clone()),
            None => {}
        }
    }
    disks
}

pub fn no_device(name: &str, at: &Location) -> Diagnostic {
    let message = format!(
        "`{name:.80}` names no device; only cloud-init's datasources know names such as ephemeral0"
    );
    let fix = "give a path under /dev, or map the name in `device_aliases`";
    Diagnostic::error(Code::BadValue, at, message, fix)
}

fn resolve(
    name: &str,
    at: &Location,
    aliases: &Aliases,
    problems: &mut Problems,
) -> Option<Device> {
    let Source::Device(device) = aliases.resolve(name) else {
        problems.converted.push(no_device(name, at));
        return None;
    };
    problems.converted.take(parse_path(&device.path, at))?;
    Some(device)
}

fn parse_partitioning(
    disk: Field<'_>,
    aliases: &Aliases,
    problems: &mut Problems,
) -> Option<Partitioning> {
    let map = problems.fields(disk.value, "disk_setup")?;
    let (table, layout) = (problems.text(&map, "table_type"), map.get("layout"));
    let overwrite = problems.is_set(&map, "overwrite");
    problems.finish(&map, DISK_FIELDS);

    let table = match table {
        Some(Located { value, .. }) if value == "gpt" => Table::Gpt,
        Some(Located { value, at }) if value != "mbr" => {
            problems.lost_in(&value).error(
                Code::BadValue,
                &at,
                "`table_type` is unknown",
                "use gpt or mbr",
            );
            return None;
        }
        _ => Table::Mbr,
    };
    let device = resolve(disk.name(), &disk.key.at, aliases, problems)?;
    let Some(layout) = layout.filter(|layout| layout.value != Value::Bool(false)) else {
        let message = "as in cloud-init, a disk without a `layout` is left alone";
        problems.converted.note(Code::Ignored, &disk.key.at, message);
        return None;
    };
    let layout = parse_layout(layout, table, problems)?;
    Some(Partitioning { device: device.path, table, layout, overwrite })
}

fn parse_layout(layout: &Yaml, table: Table, problems: &mut Problems) -> Option<Layout> {
    let items = match &layout.value {
        Value::Bool(true) => return Some(Layout::Single),
        Value::Text(word) if word.eq_ignore_ascii_case("remove") => return Some(Layout::Remove),
        Value::List(items) => items,
        _ => {
            let (message, fix) =
                ("this is no layout", "use true, remove, or a list of percentages");
            problems.converted.error(Code::BadValue, &layout.at, message, fix);
            return None;
        }
    };
    let parts: Vec<Part> = items.iter().filter_map(|item| parse_part(item, table)).collect();
    // The last partition takes whatever is left.
    let before_last: usize = parts.iter().rev().skip(1).map(|part| usize::from(part.percent)).sum();
    let fits = before_last < 100 && (table == Table::Gpt || parts.len() <= 4);
    if parts.is_empty() || parts.len() < items.len() || !fits {
        let message = "this layout is invalid, or does not fit the disk";
        let fix = "list whole percentages, or [percentage, type] pairs with a type such as 82 or 83; MBR takes four at most";
        problems.converted.error(Code::BadValue, &layout.at, message, fix);
        return None;
    }
    Some(Layout::Parts(parts))
}

fn parse_part(item: &Yaml, table: Table) -> Option<Part> {
    let (percent, types) = match item.as_list() {
        Some([percent, kind]) => (percent, partition_types::of(kind.spelling()?, table)?),
        _ => (item, Vec::new()),
    };
    let percent: u8 = percent.spelling()?.parse().ok()?;
    (1..=100).contains(&percent).then_some(Part { percent, types })
}

/// Of `fs_setup`.
enum Entry {
    Device(Formatting),
    AzureResourceDisk,
}

fn parse_formatting(entry: &Yaml, aliases: &Aliases, problems: &mut Problems) -> Option<Entry> {
    let map = problems.fields(entry, "fs_setup")?;
    let mut text = |name| problems.text(&map, name).map(|text| text.value);
    let (device, filesystem) =
        (text("device").unwrap_or_default(), text("filesystem").unwrap_or_default());
    let replace = text("replace_fs").filter(|name| fields::truth(name).is_none());
    let label = problems.line(&map, "label").map(|label| label.value);
    let overwrite = problems.is_set(&map, "overwrite");
    let options =
        problems.lines(&map, "extra_opts").into_iter().map(|option| option.value).collect();
    let command = parse_command(&map, &filesystem, label.as_deref(), problems);
    let partition = map.entry("partition").map(|field| field.value);
    problems.finish(&map, FS_FIELDS);

    if let Some((_, longest)) = LABEL_LENGTHS.iter().find(|(name, _)| *name == filesystem)
        && label.as_ref().is_some_and(|label| label.len() > *longest && !is_placeholder(label))
    {
        let message = format!("a label of {filesystem} has at most {longest} bytes");
        problems.converted.error(Code::BadValue, &entry.at, message.clone(), "shorten it");
        // The others cut the label short, so that a mount by label finds nothing.
        let is_refused = ["xfs", "vfat", "btrfs"].contains(&filesystem.as_str());
        problems.advice.finding(is_refused, Code::BadValue, &entry.at, message, "shorten it");
        return None;
    }
    let is_resource_disk = device == "ephemeral0.1"
        && matches!(aliases.resolve(&device), Source::CloudName)
        && replace.as_deref() == Some("ntfs");
    if is_resource_disk && filesystem == "ext4" && command.is_none() {
        return Some(Entry::AzureResourceDisk);
    }
    let device = resolve(&device, &entry.at, aliases, problems)?;
    let place = parse_place(&device, partition, &entry.at, problems)?;
    Some(Entry::Device(Formatting {
        device: device.path,
        place,
        filesystem,
        label,
        overwrite,
        replace,
        options,
        command,
    }))
}

fn parse_place(
    device: &Device,
    partition: Option<&Yaml>,
    at: &Location,
    problems: &mut Problems,
) -> Option<Place> {
    let word = partition.map_or("any", |value| value.spelling().unwrap_or("none"));
    let place = match (device.partition, word.to_ascii_lowercase().as_str(), word.parse()) {
        (Some(number), ..) | (None, _, Ok(number @ 1..)) => Place::Partition(number),
        (None, "any", _) => Place::Any,
        (None, "auto", _) => Place::Auto,
        (None, "none" | "", _) => Place::WholeDevice,
        _ => {
            let fix = "use any, auto, none or a number from 1";
            problems.converted.error(Code::BadValue, at, "`partition` is unknown", fix);
            return None;
        }
    };
    if matches!(place, Place::Partition(_)) && is_partition(&device.path) {
        let message = "this device is a partition, and has none of its own";
        problems.converted.error(
            Code::BadValue,
            at,
            message,
            "name the disk, or use `partition: none`",
        );
        return None;
    }
    Some(place)
}

/// `cmd` is a shell line with Python's `%(name)s` fields.
fn parse_command(
    map: &Fields<'_>,
    filesystem: &str,
    label: Option<&str>,
    problems: &mut Problems,
) -> Option<String> {
    map.get("cmd")?;
    let words: Vec<String> =
        problems.lines(map, "cmd").into_iter().map(|word| word.value).collect();
    let fill = |part: &str| {
        part.replace("%(device)s", "$1")
            .replace("%(filesystem)s", filesystem)
            .replace("%(label)s", label.unwrap_or_default())
    };
    Some(words.join(" ").split("%%").map(fill).collect::<Vec<_>>().join("%"))
}
