//! What cloud-init takes a text for, by its start.

pub const HEADER: &str = "#cloud-config";
pub const JINJA_HEADER: &str = "## template: jinja";
pub const BOOTHOOK_HEADER: &str = "#cloud-boothook";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    CloudConfig,
    Template,
    Script,
    Boothook,
    Archive,
    Mime,
    Include,
    PartHandler,
    JsonPatch,
    Unknown,
}

/// Of two that begin alike, the longer comes first.
const STARTS: &[(&str, Kind)] = &[
    ("#cloud-config-archive", Kind::Archive),
    ("#cloud-config-jsonp", Kind::JsonPatch),
    (HEADER, Kind::CloudConfig),
    (JINJA_HEADER, Kind::Template),
    ("#!", Kind::Script),
    (BOOTHOOK_HEADER, Kind::Boothook),
    ("#include", Kind::Include),
    ("#part-handler", Kind::PartHandler),
    ("content-type:", Kind::Mime),
    ("content-transfer-encoding:", Kind::Mime),
    ("mime-version:", Kind::Mime),
    ("from nobody ", Kind::Mime),
];

pub fn kind(text: &str) -> Kind {
    let start = format!("{:.32}", text.trim_start()).to_lowercase();
    STARTS.iter().find(|(own, _)| start.starts_with(own)).map_or(Kind::Unknown, |(_, kind)| *kind)
}

/// What follows a template's header.
pub fn without_jinja_header(text: &str) -> &str {
    if kind(text) == Kind::Template {
        text.trim_start().split_once('\n').unwrap_or_default().1
    } else {
        text
    }
}
