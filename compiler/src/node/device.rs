//! Block devices, as cloud-config names them.

const LETTERED: [&str; 4] = ["sd", "vd", "hd", "xvd"];
const NUMBERED: [&str; 3] = ["nvme", "mmcblk", "sr"];

/// Splits `sdb.1` into the disk and the partition's number.
pub fn split_partition(name: &str) -> (&str, Option<u32>) {
    // A name under /dev/disk may have dots of its own.
    let dotted = name.rsplit_once('.').filter(|_| !name.starts_with("/dev/disk/"));
    dotted
        .and_then(|(disk, number)| Some((disk, Some(number.parse().ok()?))))
        .unwrap_or((name, None))
}

/// The path of a short name such as `sdb`.
pub fn expand(name: &str) -> Option<String> {
    let has_prefix = LETTERED.iter().chain(&NUMBERED).any(|prefix| name.starts_with(prefix));
    (has_prefix && name.chars().all(|c| c.is_ascii_alphanumeric())).then(|| format!("/dev/{name}"))
}

/// Whether the path is a partition's for certain.
pub fn is_partition(path: &str) -> bool {
    let stem = path.trim_end_matches(|c: char| c.is_ascii_digit());
    let name = stem.strip_prefix("/dev/").unwrap_or(stem);
    let starts = |prefix: &&str| name.starts_with(prefix);
    stem.len() < path.len()
        && (name.ends_with("-part")
            || LETTERED.iter().any(starts)
            || NUMBERED.iter().any(starts) && name.ends_with('p'))
}
