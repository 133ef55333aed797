//! Takes user-data apart as cloud-init does: a MIME message or an archive has many parts, and anything
//! else is one.

use super::{archive, mime, start_of};
use crate::input::{Kind, kind};
use crate::limits;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::files::{Disk, SourceFile};
use pilotlight_source::location::Location;

pub struct Part {
    pub role: Role,
    /// A place in its bytes is `within` its location.
    pub file: SourceFile,
    pub filename: Option<String>,
    pub merge_type: Option<String>,
}

/// What cloud-init does with a part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Known(Kind),
    /// A script for this directory of `/var/lib/cloud/scripts`.
    Repeated(Frequency),
    /// It goes only to the instance with this index, of those that were launched together.
    ForLaunchIndex,
    /// With its content type.
    Unhandled(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frequency {
    Once,
    EachBoot,
    EachInstance,
}

impl Role {
    /// For a plain text or a script, the first line counts for more than the type.
    pub fn of(content_type: &str, bytes: &[u8]) -> Self {
        let by_start = kind(&start_of(bytes));
        let is_vague =
            ["text/plain", "text/x-not-multipart", "text/x-shellscript"].contains(&content_type);
        if is_vague && ![Kind::Unknown, Kind::Mime].contains(&by_start) {
            return Self::Known(by_start);
        }
        match content_type {
            "text/cloud-config" => Self::Known(Kind::CloudConfig),
            "text/jinja2" => Self::Known(Kind::Template),
            "text/x-shellscript" => Self::Known(Kind::Script),
            "text/cloud-boothook" => Self::Known(Kind::Boothook),
            "text/cloud-config-archive" => Self::Known(Kind::Archive),
            "text/x-include-url" | "text/x-include-once-url" => Self::Known(Kind::Include),
            "text/part-handler" => Self::Known(Kind::PartHandler),
            "text/cloud-config-jsonp" => Self::Known(Kind::JsonPatch),
            "text/x-shellscript-per-once" => Self::Repeated(Frequency::Once),
            "text/x-shellscript-per-boot" => Self::Repeated(Frequency::EachBoot),
            "text/x-shellscript-per-instance" => Self::Repeated(Frequency::EachInstance),
            other => Self::Unhandled(other.to_owned()),
        }
    }
}

impl Part {
    pub fn text(&self, found: &mut Diagnostics) -> Option<String> {
        let text = self.file.text().map_err(|mut error| {
            error.at = self.file.at.within(&error.at);
            error
        });
        found.take(text)
    }
}

/// Collects parts, within the limits.
pub struct Parts<'a> {
    list: Vec<Part>,
    budget: Disk,
    pub found: &'a mut Diagnostics,
}

impl Parts<'_> {
    /// `None` once a limit is passed.
    pub fn add(&mut self, part: Part) -> Option<()> {
        self.found.take(self.budget.charge(part.file.bytes.len(), &part.file.at))?;
        if self.list.len() == limits::PARTS {
            let message = format!("this user-data has over {} parts", limits::PARTS);
            let whole = Location::new(part.file.at.file.clone());
            self.found.error(Code::Limit, &whole, message, "join some of them");
            return None;
        }
        self.list.push(part);
        Some(())
    }

    /// The same for a part that may be an archive. cloud-init does not open one within another.
    pub fn open(&mut self, part: Part) -> Option<()> {
        if part.role == Role::Known(Kind::Archive) {
            archive::add_entries(&part, self)
        } else {
            self.add(part)
        }
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }
}

/// `None` if the parts cannot be told apart.
pub fn split(file: &SourceFile, found: &mut Diagnostics) -> Option<Vec<Part>> {
    let mut parts = Parts { list: Vec::new(), budget: Disk::default(), found };
    let start = start_of(&file.bytes);
    if kind(&start) == Kind::Mime || mime::lacks_its_headers(&start) {
        mime::add_parts(file, &mut parts)?;
    } else {
        let role = Role::Known(kind(&start));
        parts.open(Part { role, file: file.clone(), filename: None, merge_type: None })?;
    }
    Some(parts.list)
}
