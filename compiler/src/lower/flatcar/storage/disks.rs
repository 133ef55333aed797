//! `disk_setup` and `fs_setup`. cloud-init looks at a disk before it writes to it, and Ignition
//! cannot, so nearly all of this goes to the agent.

use crate::image::flatcar as image;
use crate::lower::flatcar::Lowering;
use crate::lower::flatcar::config::Filesystem;
use crate::lower::plan_shell::needs_agent;
use crate::lower::work::Phase;
use crate::model::device::is_partition;
use crate::model::disks::{Disks, no_device};
use crate::request::Provider;
use pilotlight_protocol::disk::{Formatting, Place, partition_path};
use pilotlight_protocol::plan::Action;
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::location::{Located, Location};

pub fn lower(disks: &Disks, lowering: &mut Lowering<'_>) {
    let Disks { partitionings, formattings, azure_resource_disk } = disks;
    if let Some(at) = azure_resource_disk {
        if matches!(lowering.request.provider, None | Some(Provider::Azure)) {
            let message = "on Azure, Flatcar formats the resource disk as ext4 by itself, without a label, and mounts it on /mnt/resource";
            lowering.found.note(Code::Differs, at, message);
        } else {
            lowering.found.push(no_device("ephemeral0.1", at));
        }
    }
    for Located { value: partitioning, at } in partitionings {
        let device = &partitioning.device;
        if lowering.agent.is_present() {
            let action = Action::Partition(partitioning.clone());
            lowering.work.action(Phase::Disks, format!("partition {device}"), "disk_setup", action);
        } else {
            lowering.found.push(needs_agent(&format!("partitioning {device}"), at));
        }
    }
    for Located { value: formatting, at } in formattings {
        if formatting.command.is_none()
            && !image::FILESYSTEMS.contains(&formatting.filesystem.as_str())
        {
            let message = "Flatcar cannot make this `filesystem`";
            lowering.found.error(Code::BadValue, at, message, "use ext4, xfs, btrfs, vfat or swap");
        } else if lowering.agent.is_present() {
            let name = format!("format {} as {}", formatting.device, formatting.filesystem);
            lowering.work.action(
                Phase::Disks,
                name,
                "fs_setup",
                Action::Format(formatting.clone()),
            );
        } else {
            let filesystem = for_ignition(formatting.clone(), at, lowering);
            lowering.config.filesystems.extend(lowering.found.take(filesystem));
        }
    }
}

/// Ignition can be trusted with a device that is named exactly: it wipes only when told to.
fn for_ignition(
    formatting: Formatting,
    at: &Location,
    lowering: &mut Lowering<'_>,
) -> Result<Filesystem, Diagnostic> {
    let Formatting { device, place, filesystem, label, overwrite, options, command, .. } =
        formatting;
    let device = match place {
        _ if command.is_some() || ["ext2", "ext3"].contains(&filesystem.as_str()) => {
            return Err(needs_agent(&format!("formatting {device} this way"), at));
        }
        Place::Any | Place::Auto => {
            return Err(needs_agent(
                &format!("choosing where on {device} to make a file system"),
                at,
            ));
        }
        Place::WholeDevice => {
            if !overwrite && !is_partition(&device) {
                let message = format!(
                    "if {device} has partitions, Ignition formats over them, as cloud-init would"
                );
                let fix =
                    "add --agent, which refuses a disk that holds data; or say `overwrite: true`";
                lowering.found.warning(Code::NeedsAgent, at, message, fix);
            }
            device
        }
        Place::Partition(number) => partition_path(&device, number),
    };
    if lowering.config.filesystems.iter().any(|other| other.device == device) {
        return Err(Diagnostic::error(
            Code::BadValue,
            at,
            format!("{device} is formatted twice"),
            "keep one of the two",
        ));
    }
    if !overwrite {
        let message = format!(
            "if {device} is missing or holds another file system, Ignition keeps the data and stops the boot"
        );
        lowering.found.note(Code::Differs, at, message);
    }
    Ok(Filesystem { device, format: filesystem, label, options, wipe: overwrite })
}
