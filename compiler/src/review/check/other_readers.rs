//! User-data that is meant for another program than cloud-init. Nothing is wrong with it for that, but we
//! cannot check it.

use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::files::SourceFile;

/// How its first line starts, and who reads it.
const READERS: &[(&str, &str)] = &[
    ("<powershell>", "Windows"),
    ("<script>", "Windows"),
    ("#ps1", "Windows"),
    ("rem cmd", "Windows"),
    ("[settings", "Bottlerocket"),
    ("apiVersion: node.eks.aws/", "EKS's nodeadm"),
];

/// Returns whether the file is of this kind.
pub fn check(file: &SourceFile, found: &mut Diagnostics) -> bool {
    let text = file.text().unwrap_or_default();
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && *line != "---");
    let first = first.unwrap_or_default();
    let Some((_, reader)) = READERS.iter().find(|(start, _)| first.starts_with(start)) else {
        return false;
    };
    let message = format!("this is user-data for {reader}, which we do not check");
    let fix = "check it with that system's own tools; cloud-init would pass over it";
    found.warning(Code::Unchecked, &file.at, message, fix);
    true
}
