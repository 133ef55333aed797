//! `spec` of an ISO or a DiskImage.

use super::section::Section;
use crate::desired::{Checksum, File, Reference};
use crate::wire;
use pilotlight_system::http;

/// Each with the length of its digest in hex.
const ALGORITHMS: [(&str, usize); 6] =
    [("md5", 32), ("sha1", 40), ("sha224", 56), ("sha256", 64), ("sha384", 96), ("sha512", 128)];

pub fn read(spec: &Section<'_>, reference: Reference) -> File {
    spec.require(&["storage", "filename"]);
    let mut nodes = spec.words("nodes", wire::is_identifier, "pve1");
    nodes.extend(spec.identifier("node"));
    let is_url = |url: &str| http::authority(url).is_some();
    File {
        reference,
        nodes,
        storage: spec.identifier("storage").unwrap_or_default(),
        name: spec.text("filename").unwrap_or_default().to_owned(),
        url: spec.checked("url", is_url, "https://example.com/debian.qcow2"),
        checksum: checksum(&spec.child("checksum")),
    }
}

fn checksum(section: &Section<'_>) -> Option<Checksum> {
    if section.is_empty() {
        return None;
    }
    section.require(&["algorithm", "value"]);
    let algorithm = section.choice("algorithm", &ALGORITHMS.map(|(name, _)| name));
    let value = section.text("value")?;
    let (algorithm, length) = ALGORITHMS.into_iter().find(|(name, _)| Some(*name) == algorithm)?;
    if value.len() != length || !value.chars().all(|c| c.is_ascii_hexdigit()) {
        section.refuse(
            "value",
            &format!("is no {algorithm} digest"),
            format!("give {length} hex digits"),
        );
    }
    Some(Checksum { algorithm, value: value.to_ascii_lowercase() })
}
