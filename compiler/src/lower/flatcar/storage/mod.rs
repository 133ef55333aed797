//! Disks, file systems, mounts and swap.

mod disks;
mod mounts;
mod swap;

use super::Lowering;
use crate::model::Node;
use crate::model::disks::Disks;
use crate::model::mounts::Entry;
use crate::model::swap::Swap;
use pilotlight_protocol::file::NodePath;
use pilotlight_source::location::Located;

/// Returns the mount points.
pub fn lower(
    disks: &Disks,
    mounts: Option<&Located<Vec<Entry>>>,
    swap: Option<&Swap>,
    node: &Node,
    lowering: &mut Lowering<'_>,
) -> Vec<NodePath> {
    disks::lower(disks, lowering);
    let mount_points =
        mounts.map(|mounts| mounts::lower(mounts, node, lowering)).unwrap_or_default();
    if let Some(swap) = swap {
        swap::lower(swap, lowering);
    }
    mount_points
}
