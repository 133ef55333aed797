//! What Flatcar gets nothing for: its image has it already, or it is refused by name.

use super::Lowering;
use crate::image::flatcar as image;
use crate::model::growth::{Grows, Growth};
use crate::model::packages::Packages;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Located;

/// Why a field is refused, by the start of its dotted name.
const REASONS: &[(&str, &str)] = &[
    (
        "users.ssh_import_id",
        "Flatcar cannot fetch keys by name; list them in `ssh_authorized_keys`",
    ),
    ("users.coreos_ssh_import", "list the keys in `ssh_authorized_keys`"),
    ("users.ssh_redirect_user", "Flatcar gives the cloud's keys to core alone"),
    ("users.doas", "Flatcar has no doas"),
    ("users.snapuser", "Flatcar has no snap"),
    ("ntp.", "Flatcar's time client depends on the platform"),
    ("resolv_conf.", "systemd-resolved has no such setting"),
    ("ssh_keys.", "only rsa, ecdsa and ed25519 key pairs are"),
];

pub fn refuse_fields(unmodelled: &[Located<String>], lowering: &mut Lowering<'_>) {
    for Located { value: key, at } in unmodelled {
        let reason = REASONS.iter().find(|(start, _)| key.starts_with(start));
        lowering.refuse(key, reason.map_or("Ignition cannot set it", |(_, reason)| reason), at);
    }
}

/// The table of keys has a note for the switches that update packages.
pub fn check_packages(packages: &Packages, found: &mut Diagnostics) {
    let Some(at) = &packages.at else { return };
    let (mut present, mut absent) = (Vec::new(), Vec::new());
    for package in &packages.list {
        if package.is_snap {
            absent.push(format!("the snap {}", package.name));
        } else if image::PACKAGES.contains(&package.name.as_str()) {
            present.push(package.name.clone());
        } else {
            absent.push(package.name.clone());
        }
    }
    if !present.is_empty() {
        found.note(
            Code::AlreadyTrue,
            at,
            format!("Flatcar's image provides {}", present.join(", ")),
        );
    }
    if !absent.is_empty() {
        let message =
            format!("Flatcar has no package manager, and its image lacks {}", absent.join(", "));
        found.error(
            Code::Unsupported,
            at,
            message,
            "run them as containers or sysexts, and pass --skip packages",
        );
    }
}

pub fn check_growth(Growth { growpart, resize_rootfs }: &Growth, lowering: &mut Lowering<'_>) {
    let reason = "Flatcar always grows its root partition, and only that, to fill the disk";
    for (key, asked) in [("growpart", growpart), ("resize_rootfs", resize_rootfs)] {
        match asked {
            Some(Located { value: Grows::Root, at }) => {
                lowering.found.note(Code::AlreadyTrue, at, reason)
            }
            Some(Located { at, .. }) => lowering.refuse(key, reason, at),
            None => {}
        }
    }
}
