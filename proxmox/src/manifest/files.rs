//! `spec` of an ISO or a DiskImage.

use super::section::Section;
use crate::desired::{Checksum, File, Reference, Vm};
use crate::wire;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::yaml::Yaml;
use pilotlight_system::http;
use std::collections::HashSet;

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

/// A download needs a node, which is one of `nodes` or that of a VM.
pub fn warn_of_unused(files: &[(File, &Yaml)], vms: &[Vm], found: &mut Diagnostics) {
    let volumes: HashSet<&str> = vms.iter().flat_map(Vm::volumes).collect();
    let needed: HashSet<&Reference> = vms.iter().flat_map(|vm| &vm.depends_on).collect();
    for (file, root) in files {
        let is_used = volumes.contains(file.volume().as_str()) || needed.contains(&file.reference);
        if file.url.is_some() && file.nodes.is_empty() && !is_used {
            let message = format!("no VM names {}, so no node downloads it", file.reference);
            found.warning(Code::Unmanaged, &root.at, message, "give it `nodes`");
        }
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
