//! `apt`. Only its sources are modelled; the rest takes cloud-init.

use super::problems::Problems;
use super::shape::Shape::{self, Dict, Distinct, Flag, List, Map, Text};
use super::shape::{FieldShapes, SOME_TEXTS, filled};
use pilotlight_source::fields::{Field, Fields};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::Yaml;

const MIRROR_FIELDS: FieldShapes = &[
    ("arches", SOME_TEXTS),
    ("uri", Text),
    ("search", SOME_TEXTS),
    ("search_dns", Flag),
    ("key", Text),
    ("keyid", Text),
    ("keyserver", Text),
];
const MIRRORS: Shape = filled(&List(&Map(MIRROR_FIELDS, &["arches"])));
const SOURCE_FIELDS: FieldShapes = &[
    ("source", Text),
    ("filename", Text),
    ("append", Flag),
    ("key", Text),
    ("keyid", Text),
    ("keyserver", Text),
];
const FIELDS: FieldShapes = &[
    ("sources", Dict(&filled(&Map(SOURCE_FIELDS, &[])))),
    ("primary", MIRRORS),
    ("security", MIRRORS),
    ("sources_list", Text),
    ("preserve_sources_list", Flag),
    ("disable_suites", Distinct(&SOME_TEXTS)),
    ("add_apt_repo_match", Text),
    ("debconf_selections", filled(&Dict(&Text))),
    ("conf", Text),
    ("proxy", Text),
    ("http_proxy", Text),
    ("https_proxy", Text),
    ("ftp_proxy", Text),
];
pub const SHAPE: Shape = filled(&Map(FIELDS, &[]));

#[derive(Default)]
pub struct Apt {
    pub sources: Vec<Source>,
    /// Where `preserve_sources_list: false` asks for the image's own list to be written anew.
    pub rewrites_sources_list: Option<Location>,
}

pub struct Source {
    pub name: String,
    /// The name of its files, without a directory or `.list`.
    pub stem: String,
    /// They may hold cloud-init's `$RELEASE`, `$KEY_FILE` and `$MIRROR`.
    pub lines: String,
    /// The author has asked for a file outside `/etc/apt/sources.list.d`.
    pub is_kept_elsewhere: bool,
    /// An armoured PGP key.
    pub key: Option<String>,
    /// Only cloud-init can fetch the key that this names.
    pub key_id: Option<String>,
    pub at: Location,
}

pub fn parse(top: &Fields<'_>, problems: &mut Problems) -> Apt {
    let mut apt = Apt::default();
    let Some(map) = top.get("apt").and_then(|value| problems.fields(value, "apt")) else {
        return apt;
    };
    let preserves = problems.flag(&map, "preserve_sources_list");
    apt.rewrites_sources_list = preserves.filter(|flag| !flag.value).map(|flag| flag.at);
    if let Some(sources) =
        map.get("sources").and_then(|value| problems.fields(value, "apt.sources"))
    {
        for source in sources.all() {
            apt.sources.extend(parse_source(source, problems));
        }
    }
    problems.finish(&map, FIELDS);
    apt
}

fn parse_source(source: Field<'_>, problems: &mut Problems) -> Option<Source> {
    let name = source.name();
    let map = problems.fields(source.value, &format!("apt.sources.{name}"))?;
    let mut text = |field| problems.text(&map, field).map(|text| text.value);
    let (filename, lines, key) = (text("filename"), text("source"), text("key"));
    problems.finish(&map, SOURCE_FIELDS);
    let filename = filename.as_deref().unwrap_or(name);
    Some(Source {
        name: name.to_owned(),
        stem: filename.rsplit('/').next().unwrap_or(filename).trim_end_matches(".list").to_owned(),
        is_kept_elsewhere: filename.starts_with('/')
            && !filename.starts_with("/etc/apt/sources.list.d/"),
        lines: lines.unwrap_or_default(),
        key,
        key_id: map.peek("keyid").and_then(Yaml::spelling).map(str::to_owned),
        at: source.value.at.clone(),
    })
}
