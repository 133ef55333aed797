//! `mounts` and `mount_default_fields`.

use super::device::{Aliases, Source};
use super::problems::Problems;
use super::shape::Shape::{self, Either, Length, List, Nothing, Text};
use super::shape::{TEXTS, filled};
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::{Located, Location};
use pilotlight_source::yaml::Yaml;

const FSTAB_FIELDS: usize = 6;
pub const SHAPE: Shape = filled(&List(&Length(1, FSTAB_FIELDS, &TEXTS)));
pub const DEFAULT_FIELDS: Shape =
    Length(FSTAB_FIELDS, FSTAB_FIELDS, &List(&Either(&[Text, Nothing])));

const FORM: &str =
    "give [device, mount point, type, options, dump, pass], with the options in quotes";

pub enum Entry {
    Mount(Mount),
    /// A device without a mount point, which only keeps cloud-init from mounting it by default.
    Removal(Location),
}

/// One line of fstab, with its defaults filled in.
pub struct Mount {
    /// The first field as it was written.
    pub what: String,
    pub source: Source,
    pub point: String,
    pub filesystem: String,
    pub options: String,
    pub dump: String,
    pub pass: String,
    /// The author wrote `pass`, and did not leave it to the default.
    pub states_pass: bool,
    pub at: Location,
}

impl Mount {
    /// The mount point as a path. fstab writes a space in it as `\040`.
    pub fn unescaped_point(&self) -> String {
        self.point.replace("\\040", " ")
    }
}

pub fn parse(
    top: &Fields<'_>,
    aliases: &Aliases,
    problems: &mut Problems,
) -> Option<Located<Vec<Entry>>> {
    let defaults = problems.list(top, "mount_default_fields");
    let list = top.get("mounts")?;
    let mut entries = Vec::new();
    for entry in fields::list(list, "mounts", &mut problems.refused) {
        entries.extend(parse_entry(entry, defaults, aliases, problems));
    }
    Some(Located::new(entries, &list.at))
}

fn parse_entry(
    entry: &Yaml,
    defaults: &[Yaml],
    aliases: &Aliases,
    problems: &mut Problems,
) -> Option<Entry> {
    let at = entry.at.clone();
    let Some(items) = entry.as_list() else {
        problems.lost.push(Diagnostic::wrong_type(entry, "mounts entry", "a list"));
        return None;
    };
    // This is what an unquoted `defaults,nofail` comes to, since YAML splits it at the comma.
    if items.len() > FSTAB_FIELDS {
        let message = format!("this mount has {} fields, and fstab has six", items.len());
        problems.fatal.error(Code::BadValue, &at, message, FORM);
        return None;
    }
    let mut field = |index: usize| {
        let value = [items, defaults]
            .into_iter()
            .filter_map(|list| list.get(index))
            .find(|value| !value.is_null())?;
        problems.line_of(value, "mount field")
    };
    let [what, point, filesystem, options, dump, pass] = [0, 1, 2, 3, 4, 5].map(&mut field);
    let (Some(what), Some(point)) = (what, point) else {
        if items.first().is_none_or(Yaml::is_null) {
            problems.lost.error(Code::BadValue, &at, "this mount has no device", FORM);
            return None;
        }
        return Some(Entry::Removal(at));
    };
    for number in [&dump, &pass].into_iter().flatten() {
        if number.value.split_whitespace().any(|word| word.parse::<i32>().is_err()) {
            let message = "`dump` and `pass` are numbers, so `mount` would skip this line of fstab";
            problems.fatal_in(&number.value).error(Code::BadValue, &number.at, message, FORM);
        }
    }
    let or = |field: Option<Located<String>>, default: &str| {
        field.map_or_else(|| default.to_owned(), |field| field.value)
    };
    Some(Entry::Mount(Mount {
        source: aliases.resolve(&what.value),
        what: what.value,
        point: point.value,
        filesystem: or(filesystem, "auto"),
        options: or(options, "defaults,nofail"),
        dump: or(dump, "0"),
        states_pass: pass.is_some(),
        pass: or(pass, "2"),
        at,
    }))
}

/// For the loader of config directories. Lists add up across layers, so the way to be rid of a
/// default mount is an empty list, or one's own entry for its mount point.
pub fn replaces_default(settings: &Fields<'_>, point: &str) -> bool {
    let problems = &mut Problems::default();
    let Some(entries) = parse(settings, &Aliases::parse(settings, problems), problems) else {
        return false;
    };
    let is_for_point = |entry: &Entry| matches!(entry, Entry::Mount(mount) if mount.point == point);
    entries.value.is_empty() || entries.value.iter().any(is_for_point)
}
