//! What cloud-init takes a text for, by its start.

pub const HEADER: &str = "#cloud-config";
pub const JINJA_HEADER: &str = "## template: jinja";

/// The first two start like `HEADER`, so they are looked for before it.
const OTHER_STARTS: &[&str] = &[
    "#cloud-config-archive",
    "#cloud-config-jsonp",
    "#include",
    "#cloud-boothook",
    "#part-handler",
    "content-type:",
    "mime-version:",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    CloudConfig,
    Template,
    Script,
    /// Something else that it knows.
    Other,
    Unknown,
}

pub fn kind(text: &str) -> Kind {
    let start = format!("{:.32}", text.trim_start()).to_lowercase();
    if OTHER_STARTS.iter().any(|other| start.starts_with(other)) {
        Kind::Other
    } else if start.starts_with(HEADER) {
        Kind::CloudConfig
    } else if start.starts_with(JINJA_HEADER) {
        Kind::Template
    } else if start.starts_with("#!") {
        Kind::Script
    } else {
        Kind::Unknown
    }
}
